package engine

import (
	"time"

	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/store"
)

// What holds a started run, as stored. Which of the node's limits it is depends
// on the moment of asking.
const (
	heldByNode     = "node"
	heldByStepRate = "stepRate"
	heldByLimit    = "limit"
)

// historyTail is how much history stays in the run's row. So most commits write
// one row for a run, and none rewrites more than this.
const historyTail = 1536

// timerGrain is how many microseconds late a long timer may be. Those that are due
// together then wake in the order of their rows, which saves writing a page for each.
const timerGrain = 4000

// save seals the run's next change.
func (t *turn) save(now time.Time) {
	c, row := t.change(), &t.row
	t.shelveHistory()
	t.shelf.ops = &c.ops
	switch {
	case t.machine == nil:
	case row.Status == store.Completed || row.Status == store.Cancelled:
		row.State = nil
		t.shelf.sweep(t.input)
	default:
		t.stand(now)
		row.State = t.shelf.seal(t.machine.Encode(&t.shelf))
		t.shelf.sweep(t.input)
	}
	t.shelf.notes.Steps = nil
	if t.steps.Memory() > 0 && row.State != nil {
		for _, g := range t.steps.Grants(now, 64) {
			t.shelf.notes.Steps = append(t.shelf.notes.Steps, [2]int64{g.At.UnixMicro() + 1, g.N})
		}
	}
	if row.Notes = t.shelf.encodeNotes(); t.engine.shared {
		t.own(now)
	}
	c.row = *row
	c.row.History = t.shelf.seal(row.History)
	if t.stored {
		c.ops.UpdateRun(&c.row, t.saved)
	} else {
		c.ops.InsertRun(&c.row)
	}
	t.holdPatient(c)
	c.sealed, t.dirty = true, false
}

// shelveHistory moves the attempts that have ended into the run's history.
func (r *run) shelveHistory() {
	if r.machine == nil {
		return
	}
	entries := r.machine.History()
	if len(entries) == 0 {
		return
	}
	c := r.change()
	r.shelf.ops = &c.ops
	for i := range entries {
		r.announceTask(&entries[i])
		r.witness(&entries[i])
	}
	if r.row.History = interp.AppendHistory(r.row.History, entries, &r.shelf); len(r.row.History) > historyTail {
		r.row.Records++
		c.ops.PutHistory(r.id, store.Record{N: r.row.Records, Data: r.shelf.seal(r.row.History)})
		r.row.History = nil
	}
}

// forecast sets the time of the run's next turn, and says what holds it.
func (r *run) forecast(now time.Time) (outlook interp.Outlook, heldBy string) {
	outlook = r.machine.Settle(now)
	if r.row.Status.Ended() || r.row.Status == store.Suspended {
		r.wake = time.Time{}
		return outlook, ""
	}
	r.wake = sooner(outlook.Wake, r.runTimeEnd())
	switch {
	case outlook.Held:
	case outlook.Queued:
		return outlook, heldByLimit
	default:
		return outlook, ""
	}
	if due := r.stepsDue(now); due.After(now) {
		r.wake = sooner(r.wake, due)
		return outlook, heldByStepRate
	}
	return outlook, heldByNode
}

// stand sets the status of a run that has started and not ended, and with it
// how a boot or a load finds the run again.
func (t *turn) stand(now time.Time) {
	row := &t.row
	outlook, heldBy := t.forecast(now)
	if row.Status.Ended() {
		return
	}
	since := row.WakeAt
	if row.HeldBy != heldByNode || since == 0 {
		since = now.UnixMicro()
	}
	switch row.HeldBy, row.WakeAt = heldBy, 0; {
	case row.Status == store.Suspended && len(t.calls) > 0:
		row.WakeAt = since // after a crash it is loaded, and frees what those calls held
	case row.Status == store.Suspended:
	case outlook.Busy || t.more:
		row.Status = store.Running
	case heldBy == heldByNode:
		row.Status, row.WakeAt = store.Waiting, since // due at once, in the order that they were held
	case t.wake.IsZero():
		row.Status = store.Waiting
	default:
		row.Status, row.WakeAt = store.Waiting, t.wake.UnixMicro()+1
		if t.wake.Sub(now) > linger {
			row.WakeAt += timerGrain - 1 - (row.WakeAt-1)%timerGrain
		}
	}
}
