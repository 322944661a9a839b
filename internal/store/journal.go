package store

import (
	"database/sql"
	"iter"
	"math"
)

// EventSince returns the number of the event with a source and id that has come since a time, or ErrNotFound.
func (r *Reader) EventSince(org int64, source, id string, since int64) (int64, error) {
	return one(r, scanValue[int64], `SELECT id FROM events
		WHERE org = ? AND source = ? AND event_id = ? AND received_at >= ? ORDER BY id DESC LIMIT 1`, org, source, id, since)
}

// EventsBelow returns the numbers of an org's events below a number, newest first.
func (r *Reader) EventsBelow(org, below int64, most int) ([]int64, error) {
	return all(r, scanValue[int64], `SELECT id FROM events WHERE org = ? AND id < ? ORDER BY id DESC LIMIT ?`, org, below, int64(most))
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
