package store

import (
	"database/sql"
	"iter"
	"time"

	"github.com/weir/weir/internal/flow"
)

// A Pause is until when the callers of one key of a named limit stay away.
type Pause struct {
	Org int64
	flow.Claim
	Until time.Time
}

// PutPause stores a pause.
func (o *Ops) PutPause(p Pause) {
	o.add(`INSERT INTO pauses (org, rule, key, until) VALUES (?, ?, ?, ?) ON CONFLICT (org, rule, key) DO UPDATE SET until = excluded.until`,
		p.Org, p.Rule, p.Key, micros(p.Until))
}

// ForgetPauses removes those that are over.
func (o *Ops) ForgetPauses(now time.Time) {
	o.add(`DELETE FROM pauses WHERE until < ?`, now.UnixMicro())
}

// Pauses yields those that are not over.
func (r *Reader) Pauses(now time.Time) iter.Seq2[Pause, error] {
	return each(r, func(rows *sql.Rows) (p Pause, err error) {
		var until int64
		err = rows.Scan(&p.Org, &p.Rule, &p.Key, &until)
		p.Until = time.UnixMicro(until)
		return p, err
	}, `SELECT org, rule, key, until FROM pauses WHERE until >= ?`, now.UnixMicro())
}

// TaskSlots returns those that a run's tasks hold.
func (r *Reader) TaskSlots(run int64) ([]Slot, error) {
	return all(r, scanSlot, selectSlot+`WHERE run = ? AND request > 0`, run)
}
