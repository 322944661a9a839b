package store

import (
	"database/sql"
	"iter"
	"math"
)

// An Outgoing is a lifecycle event, as JSON, that a sink has yet to accept.
type Outgoing struct {
	ID    int64
	Event []byte
}

// PostOutgoing queues a lifecycle event.
func (o *Ops) PostOutgoing(org int64, event []byte) {
	o.Order(org)
	o.add(`INSERT INTO outbox (org, event) VALUES (?, ?)`, org, event)
}

// DeleteOutgoing removes an org's lifecycle events after one number, and up to another.
func (o *Ops) DeleteOutgoing(org, after, upTo int64) {
	o.add(`DELETE FROM outbox WHERE org = ? AND id > ? AND id <= ?`, org, after, upTo)
}

// Outgoing returns an org's oldest queued lifecycle events after a number.
func (r *Reader) Outgoing(org, after int64, most int) ([]Outgoing, error) {
	return all(r, func(rows *sql.Rows) (o Outgoing, err error) {
		err = rows.Scan(&o.ID, &o.Event)
		return o, err
	}, `SELECT id, event FROM outbox WHERE org = ? AND id > ? ORDER BY id LIMIT ?`, org, after, int64(most))
}

// OutgoingOrgs returns the orgs that have queued lifecycle events, reading one entry of the index for each.
func (r *Reader) OutgoingOrgs() ([]int64, error) {
	return all(r, scanValue[int64], `WITH RECURSIVE queued (org) AS (
			SELECT min(org) FROM outbox UNION ALL
			SELECT (SELECT min(org) FROM outbox WHERE org > queued.org) FROM queued WHERE org IS NOT NULL
		) SELECT org FROM queued WHERE org IS NOT NULL`)
}

// An OutgoingSize is the length of one queued lifecycle event.
type OutgoingSize struct{ ID, Bytes int64 }

// OutgoingSizes yields those of an org, newest first.
func (r *Reader) OutgoingSizes(org int64) iter.Seq2[OutgoingSize, error] {
	return paged(r, func(rows *sql.Rows) (s OutgoingSize, err error) {
		err = rows.Scan(&s.ID, &s.Bytes)
		return s, err
	}, func(last OutgoingSize) []any { return []any{org, last.ID} },
		`SELECT id, length(event) FROM outbox WHERE org = ? AND id < ? ORDER BY id DESC`, org, int64(math.MaxInt64))
}

// CountOutgoing counts an org's queued lifecycle events.
func (r *Reader) CountOutgoing(org int64) (int64, error) {
	return one(r, scanValue[int64], `SELECT count(*) FROM outbox WHERE org = ?`, org)
}
