package store

import (
	"database/sql"
	"iter"
)

// A Limit is a named limit's settings and an operator's pauses, as JSON.
type Limit struct {
	Org          int64
	Name         string
	Spec, Pauses []byte
}

// PutLimit stores a named limit.
func (o *Ops) PutLimit(l Limit) {
	o.add(`INSERT INTO named_limits (org, name, spec, pauses) VALUES (?, ?, ?, ?)
		ON CONFLICT (org, name) DO UPDATE SET spec = excluded.spec, pauses = excluded.pauses`, l.Org, l.Name, l.Spec, l.Pauses)
}

// DeleteLimit removes a named limit.
func (o *Ops) DeleteLimit(org int64, name string) {
	o.add(`DELETE FROM named_limits WHERE org = ? AND name = ?`, org, name)
}

// Limits yields those of some orgs, deleted or not, or with nil of all.
func (r *Reader) Limits(orgs []int64) iter.Seq2[Limit, error] {
	query, args := among(`SELECT org, name, spec, pauses FROM named_limits`, "org", orgs)
	return each(r, func(rows *sql.Rows) (l Limit, err error) {
		err = rows.Scan(&l.Org, &l.Name, &l.Spec, &l.Pauses)
		return l, err
	}, query, args...)
}
