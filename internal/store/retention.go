package store

import (
	"database/sql"
	"time"

	"github.com/weir/weir/client"
)

// An Aged is one record that retention has looked at.
type Aged[Key any] struct {
	Key Key
	// Spent says that nothing needs it any more.
	Spent bool
}

func scanAged(rows *sql.Rows) (a Aged[int64], err error) {
	err = rows.Scan(&a.Key, &a.Spent)
	return a, err
}

// An Expiry picks an org's runs that ended in one way before a time.
type Expiry struct {
	Org    int64
	Status Status
	Before time.Time
}

// spentRun leaves a child to its live parent, and its last run to a schedule,
// which counts from that run's end. One that a node has in memory may be about to be retried.
const spentRun = `ended_at < ? AND owner IS NULL
	AND (parent = 0 OR NOT EXISTS (SELECT 1 FROM runs p WHERE p.id = runs.parent AND p.status < 4))
	AND id NOT IN (SELECT last_run FROM triggers t WHERE t.org = ? AND t.id LIKE 'after:%')`

// AgedRuns returns the runs after a number that are old enough to have expired, oldest first.
func (r *Reader) AgedRuns(x Expiry, after int64, most int) ([]Aged[int64], error) {
	return all(r, scanAged, `SELECT id, `+spentRun+` FROM runs WHERE org = ? AND status = ? AND id > ? AND id < ? ORDER BY id LIMIT ?`,
		x.Before.UnixMicro(), x.Org, x.Org, int64(x.Status), after, FirstID(x.Before), int64(most))
}

// RemoveRuns removes those from one number to another that are still spent when
// it commits, so a run that has been retried meanwhile stays. What they have in
// other tables may be large, and is left as remains.
func (o *Ops) RemoveRuns(x Expiry, first, last int64, now time.Time) {
	const picked = ` FROM runs WHERE org = ? AND status = ? AND id BETWEEN ? AND ? AND ` + spentRun
	args := []any{x.Org, int64(x.Status), first, last, x.Before.UnixMicro(), x.Org}
	o.add(`INSERT INTO remains (run, at) SELECT id, CAST(? AS BIGINT)`+picked+`
		AND (records > 0 OR EXISTS (SELECT 1 FROM approvals WHERE run = runs.id)) ON CONFLICT DO NOTHING`, append([]any{now.UnixMicro()}, args...)...)
	o.add(`DELETE`+picked, args...)
}

// requireRun fails the commit of a retry if retention has removed its run since that was read.
// Only a retry changes the standing of an ended run, though it may end again before it is stored.
func (o *Ops) requireRun(r *Run, before Standing) {
	if before.Status.Ended() {
		o.Require(`UPDATE runs SET ended_at = ended_at WHERE id = ? RETURNING id`, r.ID)
	}
}

// OldestBurst returns when the oldest of an org's debounced bursts began, or 0.
func (r *Reader) OldestBurst(org int64) (int64, error) {
	return one(r, scanValue[int64], `SELECT coalesce(min(since), 0) FROM bursts WHERE org = ?`, org)
}

// Remains returns the runs after a number that were removed and left records.
// They are spent if that was before a time.
func (r *Reader) Remains(before time.Time, after int64, most int) ([]Aged[int64], error) {
	return all(r, scanAged, `SELECT run, at < ? FROM remains WHERE run > ? ORDER BY run LIMIT ?`, before.UnixMicro(), after, int64(most))
}

// A Piece is the size of one of a run's blobs or pieces of history.
type Piece struct{ N, Bytes int64 }

// Pieces returns the first of them that a removed run has left.
func (r *Reader) Pieces(run int64, most int) ([]Piece, error) {
	return all(r, func(rows *sql.Rows) (p Piece, err error) {
		err = rows.Scan(&p.N, &p.Bytes)
		return p, err
	}, `SELECT n, length(data) FROM blobs WHERE run = ?`+runIsGone+` UNION ALL SELECT n, length(data) FROM history WHERE run = ?`+runIsGone+` ORDER BY n LIMIT ?`,
		run, run, run, run, int64(most))
}

// runIsGone guards against a retry on another node between the two statements of RemoveRuns.
const runIsGone = ` AND NOT EXISTS (SELECT 1 FROM runs WHERE id = ?)`

// RemovePieces removes those of a removed run up to a number.
func (o *Ops) RemovePieces(run, upTo int64) {
	o.add(`DELETE FROM blobs WHERE run = ? AND n <= ?`, run, upTo)
	o.add(`DELETE FROM history WHERE run = ? AND n <= ?`, run, upTo)
}

// RemoveRemains removes all else of a run whose pieces have gone.
func (o *Ops) RemoveRemains(run int64) {
	o.add(`DELETE FROM approvals WHERE run = ?`+runIsGone, run, run)
	o.add(`DELETE FROM deferred_answers WHERE run = ?`+runIsGone, run, run)
	o.add(`DELETE FROM remains WHERE run = ?`, run)
}

// AgedLetters returns the letters after a number. Those to a removed run are spent, since nobody will read them.
func (r *Reader) AgedLetters(after int64, most int) ([]Aged[int64], error) {
	return all(r, scanAged, `SELECT id, NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = inbox.run)
		AND NOT EXISTS (SELECT 1 FROM staged WHERE first_run <= inbox.run) FROM inbox WHERE id > ? ORDER BY id LIMIT ?`, after, int64(most))
}

// largestBatch bounds how many runs one key has started. Their numbers are consecutive.
const largestBatch = client.MaxBatch

// AgedKeys returns the idempotency keys after one. A key is spent if it is from before a time, and none of its runs is left.
func (r *Reader) AgedKeys(before time.Time, after StartKey, most int) ([]Aged[StartKey], error) {
	return all(r, func(rows *sql.Rows) (a Aged[StartKey], err error) {
		err = rows.Scan(&a.Key.Family, &a.Key.Key, &a.Spent)
		return a, err
	}, `SELECT family, key, first_run < ? AND NOT EXISTS (SELECT 1 FROM runs WHERE id >= k.first_run AND id < k.first_run + ? AND runs.family + 0 = k.family)
		FROM start_keys k WHERE (family, key) > (?, ?) ORDER BY family, key LIMIT ?`, FirstID(before), int64(largestBatch), after.Family, after.Key, int64(most))
}

// RemoveStartKey forgets a key.
func (o *Ops) RemoveStartKey(k StartKey) {
	o.add(`DELETE FROM start_keys WHERE family = ? AND key = ?`, k.Family, k.Key)
}

// An AgedEvent is an entry of the log that has outlived its retention.
type AgedEvent struct {
	ID, Bytes int64
	// Audible says that it is filed under a topic, so that a listen task could find it.
	Audible bool
}

// AgedEvents returns an org's events after a number that came before a time, oldest first.
func (r *Reader) AgedEvents(org int64, before time.Time, after int64, most int) ([]AgedEvent, error) {
	return all(r, func(rows *sql.Rows) (e AgedEvent, err error) {
		err = rows.Scan(&e.ID, &e.Bytes, &e.Audible)
		return e, err
	}, `SELECT id, length(data), EXISTS (SELECT 1 FROM event_topics WHERE event = events.id)
		FROM events WHERE org = ? AND id > ? AND id < ? ORDER BY id LIMIT ?`, org, after, FirstID(before), int64(most))
}

// HasHad reports whether a run has consumed an event, or was started by it.
func (r *Reader) HasHad(run, event int64) (bool, error) {
	return one(r, scanValue[bool], `SELECT EXISTS (SELECT 1 FROM event_runs WHERE event = ? AND run = ? AND outcome <> ?)`, event, run, int64(Offered))
}

// RemoveEvent removes an event with all that is recorded about it.
func (o *Ops) RemoveEvent(id int64) {
	o.add(`DELETE FROM events WHERE id = ?`, id)
	o.add(`DELETE FROM event_topics WHERE event = ?`, id)
	o.add(`DELETE FROM event_runs WHERE event = ?`, id)
	o.add(`DELETE FROM event_holds WHERE event = ?`, id)
}

// AgedDeliveries returns the times, after one, of hooks' deliveries that came before another.
func (r *Reader) AgedDeliveries(before time.Time, after int64, most int) ([]Aged[int64], error) {
	return all(r, scanAged, `SELECT at, true FROM deliveries WHERE at > ? AND at < ? ORDER BY at LIMIT ?`, after, before.UnixMicro(), int64(most))
}

// RemoveDeliveries forgets those that came at a time.
func (o *Ops) RemoveDeliveries(at int64) { o.add(`DELETE FROM deliveries WHERE at = ?`, at) }
