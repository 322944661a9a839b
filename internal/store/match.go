package store

import (
	"database/sql"
	"iter"
)

// A Match is the events that a trigger has so far, of several that it needs.
type Match struct {
	// Scope stands for the trigger and its filters.
	Scope []byte
	// First is the event that began it.
	First int64
	Until int64
	Data  []byte
}

// InsertMatch stores a match under the key of each event that it waits for.
func (o *Ops) InsertMatch(m Match, keys [][]byte) {
	for _, key := range keys {
		o.add(`INSERT INTO matches (key, first, scope, until, data) VALUES (?, ?, ?, ?, ?)`, key, m.First, m.Scope, m.Until, m.Data)
	}
}

// DeleteMatch removes a match from under all its keys.
func (o *Ops) DeleteMatch(scope []byte, first int64) {
	o.add(`DELETE FROM matches WHERE scope = ? AND first = ?`, scope, first)
}

// DeleteMatches removes all of a scope.
func (o *Ops) DeleteMatches(scope []byte) { o.add(`DELETE FROM matches WHERE scope = ?`, scope) }

// ForgetMatches removes some matches that have expired.
func (o *Ops) ForgetMatches(now int64, most int) {
	o.add(`DELETE FROM matches WHERE (key, first) IN (SELECT key, first FROM matches WHERE until <= ? LIMIT ?)`, now, int64(most))
}

// Matches yields the live matches under a key that began after an event, oldest first.
func (r *Reader) Matches(key []byte, after, now int64) iter.Seq2[Match, error] {
	return paged(r, func(rows *sql.Rows) (m Match, err error) {
		err = rows.Scan(&m.Scope, &m.First, &m.Until, &m.Data)
		return m, err
	}, func(last Match) []any { return []any{key, last.First, now} },
		`SELECT scope, first, until, data FROM matches WHERE key = ? AND first > ? AND until > ? ORDER BY first`, key, after, now)
}

// HoldEvent records that an event met a trigger's filter and started no run:
// it is part of a match or, with no scope, was nested too deep.
func (o *Ops) HoldEvent(event int64, trigger string, scope []byte, first int64) {
	o.add(`INSERT INTO event_holds (event, owner, scope, first) VALUES (?, ?, ?, ?)`, event, trigger, scope, first)
}

// ReleaseEvent undoes HoldEvent.
func (o *Ops) ReleaseEvent(event int64, trigger string) {
	o.add(`DELETE FROM event_holds WHERE event = ? AND owner = ?`, event, trigger)
}

// An EventHold is what HoldEvent recorded. Until is 0 once the match has gone.
type EventHold struct {
	Trigger string
	TooDeep bool
	Until   int64
}

// EventHolds returns those of an event.
func (r *Reader) EventHolds(event int64) ([]EventHold, error) {
	return all(r, func(rows *sql.Rows) (h EventHold, err error) {
		err = rows.Scan(&h.Trigger, &h.TooDeep, &h.Until)
		return h, err
	}, `SELECT owner, first = 0, coalesce((SELECT until FROM matches WHERE scope = h.scope AND first = h.first LIMIT 1), 0)
		FROM event_holds h WHERE event = ? ORDER BY owner`, event)
}
