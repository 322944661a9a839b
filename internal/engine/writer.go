package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/store"
)

// A change is some writes, and what may happen only once they are on disk.
type change struct {
	ops    store.Ops
	tenant *tenant

	// The change of a run has its row, once sealed.
	run    *run
	row    store.Run
	sealed bool

	calls    []*call
	looks    []interp.Look
	tickets  []ticket
	orders   []*order
	born     []*store.Run // new runs, which start out on disk
	pending  []*store.Run // new runs that it stages
	stride   int          // of those, in each record
	staged   bool         // those born are accepted whatever becomes of this change
	facts    []fact
	taken    []fact // undo what its run has taken, should it not be stored
	enlisted int
	opens    bool
	booking  int64
	letters  bool
	outbox   bool

	testimony testimony
	// done is called under the mutex.
	done func(error)
	err  error
}

func (e *Engine) submit(c *change) {
	e.batch = append(e.batch, c)
	e.writer.Signal()
}

// hand submits a change from outside the mutex.
func (e *Engine) hand(c *change) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.phase == stopped {
		c.done(errStopping)
	} else {
		e.submit(c)
	}
}

// outcome returns a channel that says how each commit of the change went. If it
// is stored, stored is called first, under the mutex; it may be nil.
func (c *change) outcome(stored func()) <-chan error {
	done := make(chan error, 1)
	c.done = func(err error) {
		if err == nil && stored != nil {
			stored()
		}
		done <- err
	}
	return done
}

// commit hands a change over and waits for its outcome.
func (e *Engine) commit(c *change, stored func()) error {
	done := c.outcome(stored)
	e.hand(c)
	return <-done
}

func (e *Engine) writerHasWork() bool {
	return len(e.batch) > 0 || e.bulk.Len() > 0 || len(e.fetches) > 0 || e.hungry.Len() > 0 || e.changed || e.unheard || e.lentUnread
}

// write commits whatever has gathered during the last commit. There is no flush
// timer: one caller waits for one fsync, and a thousand share it.
func (e *Engine) write() {
	e.mu.Lock()
	defer e.mu.Unlock()
	var spare []*change
	var swept time.Time
	for e.phase != stopped {
		if e.writing = e.writerHasWork(); !e.writing {
			e.progressed()
			e.writer.Wait()
			continue
		}
		batch := e.batch
		if e.bulk.Len() > 0 {
			batch = append(batch, e.bulk.PopFront())
		}
		if len(batch) > 0 {
			began := time.Now()
			if e.stir(began); e.steward && began.Sub(swept) > 100*time.Millisecond {
				swept = began
				batch[0].ops.ForgetGrants(began, 5000)
				batch[0].ops.ForgetPauses(began)
			}
			e.batch = spare
			e.mu.Unlock()
			failure := e.persist(batch)
			e.mu.Lock()
			now := time.Now()
			e.monitor.committing, e.monitor.lastCommit, e.monitor.failure = time.Time{}, now.Sub(began), failure
			e.account(batch, now.Sub(began))
			e.strides.note(batch, now)
			for _, c := range batch {
				e.finish(c, now)
			}
			clear(batch)
			spare = batch[:0]
		}
		e.mind()
		e.load()
	}
}

// blamesStore is false for a change that another has only forestalled.
func (e *Engine) blamesStore(err error) bool {
	return err != nil && !errors.Is(err, store.ErrStale) && (!e.shared || !errors.Is(err, store.ErrConflict))
}

// persist commits a batch. If that fails it commits each change alone, so that
// one bad run does not fail the others. Its error says that the store itself is failing.
func (e *Engine) persist(batch []*change) error {
	err := e.store(batch...)
	if err == nil || e.shared && errors.Is(err, store.ErrUnavailable) {
		for _, c := range batch {
			c.err = err
		}
		return err
	}
	failed := 0
	for _, c := range batch {
		if c.err = err; len(batch) > 1 {
			c.err = e.store(c)
		}
		if e.blamesStore(c.err) {
			failed++
		}
	}
	if failed == 0 {
		return nil
	}
	e.Log.Error("A commit failed", "error", err, "changes", len(batch), "notStored", failed)
	if failed == len(batch) {
		time.Sleep(100 * time.Millisecond) // do not spin on a full disk
	}
	return e.Store.Commit(probe())
}

// finish does what was waiting for a change to be stored, or undoes it.
func (e *Engine) finish(c *change, now time.Time) {
	if c.err != nil {
		e.undo(c, unstored(c.err), now)
	} else if t := c.tenant; t != nil {
		for _, row := range c.born {
			if row.Place != 0 || row.Status != store.Pending {
				e.arrive(t, row.ID, 1, row.Standing, now)
			}
		}
		if e.steward {
			for _, f := range append(c.facts, c.joins()...) {
				e.apply(t, &f, now)
			}
		} else if n := int64(len(c.born)); n > 0 {
			tally := e.tallies[t.id] // until the steward's next
			tally.Waiting, tally.Queued = tally.Waiting+n, tally.Queued+n
			e.tallies[t.id] = tally
		}
		t.enlisting -= c.enlisted
		t.hasLetters = t.hasLetters || c.letters
		if c.outbox {
			e.hooks.Outbox(t.id)
		}
		if c.run != nil {
			e.saved(c, now)
		}
		if c.letters || len(c.born)+len(c.facts) > 0 {
			e.crave(t, now)
		}
	}
	if c.opens {
		c.tenant.opening--
		e.idle.Signal()
	}
	if c.done != nil {
		c.done(unstored(c.err))
	}
}

func (e *Engine) saved(c *change, now time.Time) {
	r, t := c.run, c.tenant
	if c.row.Status.Ended() && !r.saved.Status.Ended() {
		if t.ended[c.row.Status]++; c.row.Depth+c.row.Parent == 0 {
			t.endedTopLevel[c.row.Status]++
		}
		e.notify(r.id, &c.row)
	}
	if r.stored && r.lane != "" && c.row.Lane != "" && (c.row.Lane != r.saved.Lane || r.saved.Owner != 0) {
		e.arrive(t, r.id, 1, c.row.Standing, now) // a resumed run gets its place back
	}
	r.saving, r.stored, r.saved = false, true, c.row.Standing
	for _, call := range c.calls {
		e.send(call, now)
	}
	for _, look := range c.looks {
		e.goroutine.Go(func() { e.look(r, look) })
	}
	for _, k := range c.tickets {
		e.pushTicket(k, now)
	}
	for _, o := range c.orders {
		o.reply <- reply{row: &c.row}
	}
	if r.disowned {
		e.handOn(r, 0, now)
		return
	}
	if r.admitted {
		e.advanceLine(t, now)
	}
	if r.unsaved {
		e.enqueue(r)
	}
	e.rest(r, now)
}

// undo drops a change. Its run is then ahead of the disk, so its next turn discards it.
func (e *Engine) undo(c *change, cause error, now time.Time) {
	for _, row := range slices.Concat(c.born, c.pending) {
		if row.Place != 0 && !c.staged {
			c.tenant.leave(row.Lane, row.Source, now)
		}
	}
	for _, call := range c.calls {
		if call.cancel(); call.grant != nil {
			c.tenant.count(call.grant, time.Time{}, now)
		}
		e.freeSlot(c.tenant)
	}
	for i := range c.taken {
		e.apply(c.tenant, &c.taken[i], now)
	}
	for _, f := range c.facts {
		if f.Kind == used {
			e.doubted[grantKey{f.ID, f.Round}] = true
		}
	}
	e.cancelBooking(c.tenant, c.booking, now)
	if c.tenant != nil {
		c.tenant.enlisting -= c.enlisted
		e.crave(c.tenant, now)
	}
	for _, o := range c.orders {
		o.reply <- reply{err: cause}
	}
	if r := c.run; r != nil {
		r.saving, r.disowned, r.failure = false, false, cause
		e.enqueue(r)
	}
}
