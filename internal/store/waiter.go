package store

import (
	"database/sql"
	"iter"
)

// A Waiter is a task that waits for named limits.
type Waiter struct {
	ID, Org, Run, Round int64
	// Lane is empty while it has a grant.
	Lane   string
	Claims []byte
	// Pinning says that its run holds slots while it waits.
	Pinning bool
	Granted []byte
}

// InsertWaiter stores a waiter.
func (o *Ops) InsertWaiter(w *Waiter) {
	o.add(`INSERT INTO waiters (id, org, run, round, lane, claims, pinning) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		w.ID, w.Org, w.Run, w.Round, w.Lane, w.Claims, flag(w.Pinning))
}

// UpdateWaiter stores a waiter's lane and grant, unless its run has withdrawn it.
func (o *Ops) UpdateWaiter(w *Waiter) {
	o.add(`UPDATE waiters SET lane = ?, granted = ? WHERE id = ? AND round = ?`, nullable(w.Lane), w.Granted, w.ID, w.Round)
}

// DeleteWaiter removes a waiter.
func (o *Ops) DeleteWaiter(id int64) { o.add(`DELETE FROM waiters WHERE id = ?`, id) }

const selectWaiter = `SELECT id, org, run, round, coalesce(lane, ''), claims, granted FROM waiters `

func scanWaiter(rows *sql.Rows) (*Waiter, error) {
	w := new(Waiter)
	return w, rows.Scan(&w.ID, &w.Org, &w.Run, &w.Round, &w.Lane, &w.Claims, &w.Granted)
}

// Waiters returns a lane's first waiters from a number on.
func (r *Reader) Waiters(org int64, lane string, from, most int64) ([]*Waiter, error) {
	return all(r, scanWaiter, selectWaiter+`WHERE org = ? AND lane = ? AND id >= ? ORDER BY id LIMIT ?`, org, lane, from, most)
}

// Waiter returns one, or ErrNotFound.
func (r *Reader) Waiter(id int64) (*Waiter, error) {
	return one(r, scanWaiter, selectWaiter+`WHERE id = ?`, id)
}

// GrantedWaiters yields those of all orgs that have a grant.
func (r *Reader) GrantedWaiters() iter.Seq2[*Waiter, error] {
	return each(r, scanWaiter, selectWaiter+`WHERE lane IS NULL`)
}

// PinningWaiters returns waiters whose runs hold slots: one for each run and lane.
func (r *Reader) PinningWaiters(org int64) ([]*Waiter, error) {
	return all(r, scanWaiter, selectWaiter+`WHERE id IN (SELECT max(id) FROM waiters WHERE org = ? AND pinning = 1 AND lane IS NOT NULL GROUP BY run, lane)`, org)
}

// WaiterLanes yields every lane that has waiters.
func (r *Reader) WaiterLanes() iter.Seq2[LaneSummary, error] {
	return each(r, func(rows *sql.Rows) (l LaneSummary, err error) {
		err = rows.Scan(&l.Org, &l.Lane, &l.Waiting, &l.Oldest)
		return l, err
	}, `SELECT org, lane, count(*), min(id) FROM waiters WHERE lane IS NOT NULL GROUP BY org, lane`)
}

// WaitersAhead counts those before one in its lane, up to a number.
func (r *Reader) WaitersAhead(w *Waiter, most int64) (int64, error) {
	return one(r, scanValue[int64], `SELECT count(*) FROM (SELECT 1 FROM waiters WHERE org = ? AND lane = ? AND id < ? LIMIT ?) AS ahead`, w.Org, w.Lane, w.ID, most)
}

// WaitersOf returns a run's. It has no index, being only for a run that is damaged.
func (r *Reader) WaitersOf(run int64) ([]*Waiter, error) {
	return all(r, scanWaiter, selectWaiter+`WHERE run = ?`, run)
}
