package store

import (
	"database/sql"
	"iter"
)

// A Plan is the definition of a custom plan, as JSON.
type Plan struct {
	Name string
	Spec []byte
}

// PutPlan stores a custom plan.
func (o *Ops) PutPlan(p Plan) {
	o.add(`INSERT INTO plans (name, spec) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET spec = excluded.spec`, p.Name, p.Spec)
}

// DeletePlan removes a custom plan.
func (o *Ops) DeletePlan(name string) { o.add(`DELETE FROM plans WHERE name = ?`, name) }

// Plans yields the custom plans.
func (r *Reader) Plans() iter.Seq2[Plan, error] {
	return each(r, func(rows *sql.Rows) (p Plan, err error) {
		err = rows.Scan(&p.Name, &p.Spec)
		return p, err
	}, `SELECT name, spec FROM plans`)
}

// An Org is an org's settings as JSON, and its sealed sink.
type Org struct {
	ID         int64
	Name       string
	Spec, Sink []byte
	Deleted    bool
}

// PutOrg stores an org.
func (o *Ops) PutOrg(org Org) {
	o.add(`INSERT INTO orgs (id, name, spec, sink, deleted) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET spec = excluded.spec, sink = excluded.sink, deleted = excluded.deleted`,
		org.ID, org.Name, org.Spec, org.Sink, org.Deleted)
}

// DeleteCredentials removes all of an org's tokens and secrets.
func (o *Ops) DeleteCredentials(org int64) {
	o.add(`DELETE FROM tokens WHERE org = ?`, org)
	o.add(`DELETE FROM secrets WHERE org = ?`, org)
}

// Orgs yields some orgs, deleted or not, or with nil all.
func (r *Reader) Orgs(orgs []int64) iter.Seq2[Org, error] {
	query, args := among(`SELECT id, name, spec, sink, deleted FROM orgs`, "id", orgs)
	return each(r, func(rows *sql.Rows) (o Org, err error) {
		err = rows.Scan(&o.ID, &o.Name, &o.Spec, &o.Sink, &o.Deleted)
		return o, err
	}, query, args...)
}

// HasWorkflows reports whether any workflow belongs to an org.
func (r *Reader) HasWorkflows(org int64) (bool, error) {
	return one(r, scanValue[bool], `SELECT EXISTS (SELECT 1 FROM workflows WHERE org = ?)`, org)
}

// A Token is what is kept of one: its hash, never its text.
type Token struct {
	Org        int64
	Name, Role string
	Hash       []byte
	CreatedAt  int64
}

// InsertToken stores a token.
func (o *Ops) InsertToken(t Token) {
	o.add(`INSERT INTO tokens (org, name, role, hash, created_at) VALUES (?, ?, ?, ?, ?)`, t.Org, t.Name, t.Role, t.Hash, t.CreatedAt)
}

// DeleteToken removes a token.
func (o *Ops) DeleteToken(org int64, name string) {
	o.add(`DELETE FROM tokens WHERE org = ? AND name = ?`, org, name)
}

// Tokens yields those of some orgs, deleted or not, or with nil of all.
func (r *Reader) Tokens(orgs []int64) iter.Seq2[Token, error] {
	query, args := among(`SELECT org, name, role, hash, created_at FROM tokens`, "org", orgs)
	return each(r, func(rows *sql.Rows) (t Token, err error) {
		err = rows.Scan(&t.Org, &t.Name, &t.Role, &t.Hash, &t.CreatedAt)
		return t, err
	}, query, args...)
}

// A Secret is a sealed JSON value.
type Secret struct {
	Org       int64
	Name      string
	Sealed    []byte
	UpdatedAt int64
}

// PutSecret stores a secret.
func (o *Ops) PutSecret(s Secret) {
	o.add(`INSERT INTO secrets (org, name, sealed, updated_at) VALUES (?, ?, ?, ?)
		ON CONFLICT (org, name) DO UPDATE SET sealed = excluded.sealed, updated_at = excluded.updated_at`, s.Org, s.Name, s.Sealed, s.UpdatedAt)
}

// DeleteSecret removes a secret.
func (o *Ops) DeleteSecret(org int64, name string) {
	o.add(`DELETE FROM secrets WHERE org = ? AND name = ?`, org, name)
}

// Secrets yields those of some orgs, deleted or not, or with nil of all.
func (r *Reader) Secrets(orgs []int64) iter.Seq2[Secret, error] {
	query, args := among(`SELECT org, name, sealed, updated_at FROM secrets`, "org", orgs)
	return each(r, func(rows *sql.Rows) (s Secret, err error) {
		err = rows.Scan(&s.Org, &s.Name, &s.Sealed, &s.UpdatedAt)
		return s, err
	}, query, args...)
}

// A Change is one entry of the audit log. Before and After are JSON, or nil.
type Change struct {
	ID, Org, At                    int64
	Actor, Action, Subject, Detail string
	Before, After                  []byte
}

// LogChange adds to the audit log, which numbers the entry.
func (o *Ops) LogChange(c Change) {
	o.add(`INSERT INTO audit (org, at, actor, action, subject, detail, was, became) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		c.Org, c.At, c.Actor, c.Action, c.Subject, c.Detail, c.Before, c.After)
}

// Changes returns the entries numbered below an id, newest first. Org 0 picks all.
func (r *Reader) Changes(org, below int64, most int) ([]Change, error) {
	where, args := `id < ?`, []any{below}
	if org != 0 {
		where, args = where+` AND org = ?`, append(args, org)
	}
	return all(r, func(rows *sql.Rows) (c Change, err error) {
		err = rows.Scan(&c.ID, &c.Org, &c.At, &c.Actor, &c.Action, &c.Subject, &c.Detail, &c.Before, &c.After)
		return c, err
	}, `SELECT id, org, at, actor, action, subject, detail, was, became FROM audit WHERE `+where+` ORDER BY id DESC LIMIT ?`, append(args, int64(most))...)
}
