package store

import "database/sql"

// A Failure is the last of a trigger or a sink, which a shared store keeps so
// that every node can show it.
type Failure struct {
	Org              int64
	Subject, Message string
	At, RetryAt      int64
}

// PutFailure stores a failure, unless a later one is there.
func (o *Ops) PutFailure(f Failure) {
	o.Order(f.Org)
	o.add(`INSERT INTO failures (org, subject, message, at, retry_at) VALUES (?, ?, ?, ?, ?) ON CONFLICT (org, subject)
		DO UPDATE SET message = excluded.message, at = excluded.at, retry_at = excluded.retry_at WHERE failures.at <= excluded.at`,
		f.Org, f.Subject, f.Message, f.At, f.RetryAt)
}

// DeleteFailure forgets that of a subject.
func (o *Ops) DeleteFailure(org int64, subject string) {
	o.add(`DELETE FROM failures WHERE org = ? AND subject = ?`, org, subject)
}

// Failures returns an org's: that of one subject, or with none all.
func (r *Reader) Failures(org int64, subject string) ([]Failure, error) {
	query, args := `SELECT org, subject, message, at, retry_at FROM failures WHERE org = ?`, []any{org}
	if subject != "" {
		query, args = query+` AND subject = ?`, append(args, subject)
	}
	return all(r, func(rows *sql.Rows) (f Failure, err error) {
		err = rows.Scan(&f.Org, &f.Subject, &f.Message, &f.At, &f.RetryAt)
		return f, err
	}, query, args...)
}
