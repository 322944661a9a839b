package engine

import (
	"cmp"
	"errors"
	"time"

	"github.com/weir/weir/internal/store"
)

// linger is how long a run with nothing to do may stay in memory, if it will
// wake by then or is costly to load again. The costliest stay up to a minute.
const (
	linger       = 2 * time.Second
	costlyToLoad = 32 << 10
)

func (e *Engine) moveIn(r *run, bytes int64) {
	if len(r.tenant.live) == 0 {
		e.residents++
		e.markBusy(r.tenant, time.Now())
	}
	r.tenant.live[r.id] = r
	e.resize(r, bytes)
}

func (e *Engine) resize(r *run, bytes int64) {
	if e.isLarge(r.bytes) {
		e.largeBytes -= r.bytes
	}
	if e.isLarge(bytes) {
		e.largeBytes += bytes
	}
	e.bytes += bytes - r.bytes
	r.tenant.bytes += bytes - r.bytes
	r.bytes = bytes
}

func (e *Engine) isLarge(bytes int64) bool { return bytes > max(e.Settings.MaxLiveRunMemory/16, 1<<20) }

// hasRoom reports whether the tenant may bring another run into memory, as far
// as can be told before its size is known.
func (e *Engine) hasRoom(t *tenant) bool { return !t.stuck && e.fits(t, 0) }

// fits is true past the cap in two cases, so that neither one org's flood nor
// a few large runs lock all others out: for a tenant that holds little of the
// memory, and for a small run while small runs hold little of it.
func (e *Engine) fits(t *tenant, bytes int64) bool {
	limit := e.Settings.MaxLiveRunMemory
	return e.bytes < limit || t.bytes*2*(e.residents+1) < limit || !e.isLarge(bytes) && e.bytes-e.largeBytes < limit/4
}

// takes reports whether a row may be loaded. Runs are loaded in order, so if
// not, those behind it wait too, until some run has left memory.
func (e *Engine) takes(t *tenant, row *store.Run) bool {
	if e.fits(t, e.rowFootprint(row)) {
		return true
	}
	if row.Status == store.Pending {
		t.lineStuck = true
	} else {
		t.stuck = true
	}
	e.starve(t)
	return false
}

// starve has the tenant asked again when memory has been freed.
func (e *Engine) starve(t *tenant) {
	if !t.starved {
		t.starved = true
		e.starved = append(e.starved, t)
	}
}

func (e *Engine) rowFootprint(row *store.Run) int64 {
	n, _ := e.openNotes(row.Notes) // the run's turn reports damage
	return footprint(row, n.Blobs)
}

// rest evicts a run that has nothing under way, or sets the alarm for its next turn.
func (e *Engine) rest(r *run, now time.Time) {
	if r.busy || r.gone {
		return
	}
	wake := r.wake
	engaged := r.queued || r.saving || r.unsaved || r.admitted || len(r.calls) > 0 || r.looks > 0
	if !engaged && (r.tickets == 0 || r.row.Status != store.Waiting) {
		if r.restless.IsZero() {
			r.restless = now.Add(linger * time.Duration(min(1+r.bytes/(8*costlyToLoad), 30)))
		}
		if r.row.Status != store.Waiting || !r.worthKeeping(r.bytes, r.restless) || !now.Before(r.restless) || e.bytes > e.Settings.MaxLiveRunMemory/2 {
			if r.saved.Owner != 0 {
				e.disown(r)
				return
			}
			e.moveOut(r, now)
			r.tenant.offer(r.id, r.saved, now)
			e.crave(r.tenant, now)
			return
		}
		wake = sooner(wake, r.restless)
	}
	if e.phase == serving && !wake.Equal(r.alarm.at) {
		r.alarm.set(wake, r.ring)
	}
}

// worthKeeping reports whether a waiting run of some size is better kept in memory until a time.
func (r *run) worthKeeping(size int64, until time.Time) bool {
	return size > costlyToLoad || r.row.HeldBy == heldByLimit || !r.wake.IsZero() && r.wake.Before(until)
}

func (r *run) ring() {
	e := r.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	r.alarm.rang()
	if now := time.Now(); r.busy || !r.wake.IsZero() && !now.Before(r.wake) {
		e.enqueue(r)
	} else {
		e.rest(r, now)
	}
}

func (e *Engine) moveOut(r *run, now time.Time) {
	t := r.tenant
	r.alarm.Stop()
	e.resize(r, 0)
	if delete(t.live, r.id); len(t.live) == 0 {
		e.residents--
	}
	// Tickets and the line may point at it for a while yet.
	r.gone, r.machine, r.input, r.shelf, r.row, r.mail = true, nil, nil, shelf{}, store.Run{}, nil
	t.stuck, t.lineStuck = false, false
	if len(e.starved) > 0 && e.bytes < e.Settings.MaxLiveRunMemory*7/8 {
		starved := e.starved
		e.starved = nil
		for _, t := range starved {
			t.starved, t.stuck, t.lineStuck = false, false, false
			e.crave(t, now)
		}
	}
}

// offer moves the tenant's cursors back, so that a run on disk is found again.
func (t *tenant) offer(id int64, s store.Standing, now time.Time) {
	switch {
	case s.Lane != "" && s.Owner != 0:
	case s.Lane == screenLane:
		t.screenFrom = min(cmp.Or(t.screenFrom, id), id)
	case s.Lane != "" && s.Lane != limboLane:
		t.backlog.Offer(now, s.Lane, id)
	case s.Status == store.Running:
		t.runningFrom = min(cmp.Or(t.runningFrom, id), id)
	}
	if s.WakeAt != 0 {
		if s.WakeAt <= t.timerFrom.At {
			t.timerFrom = store.Timer{At: s.WakeAt}
		}
		t.timerAt = min(cmp.Or(t.timerAt, s.WakeAt), s.WakeAt)
	}
}

// discard forgets a run whose memory is ahead of the disk. After a pause it is
// loaded again as it was last stored, exactly as it would be after a crash.
func (e *Engine) discard(turn *turn, now time.Time) {
	r, t := turn.run, turn.tenant
	if r.saving { // the commit under way decides what the disk holds
		r.failure, r.unsaved, r.mail = turn.failed, true, append(turn.letters, r.mail...)
		r.alarm.Stop()
		return
	}
	if c := r.next; c != nil {
		c.run = nil
		e.undo(c, turn.failed, now)
	}
	for _, m := range append(turn.letters, r.mail...) {
		if m.order != nil {
			m.order.reply <- reply{err: turn.failed}
		}
	}
	for _, o := range r.patient {
		o.reply <- reply{err: turn.failed}
	}
	for _, cancel := range r.calls {
		cancel()
	}
	if r.admitted {
		e.withdraw(r, now)
	}
	lent := r.saved.Status == store.Pending && r.saved.Owner != 0
	if lent {
		e.matchLane(r, "", now)
	} else if e.steward {
		e.matchLane(r, r.saved.Lane, now)
	}
	e.moveOut(r, now)
	e.advanceLine(t, now)
	if !r.stored {
		e.notify(r.id, nil)
	} else if !errors.Is(turn.failed, errStopping) {
		e.later(t, func(now time.Time) {
			if t.offer(r.id, r.saved, now); r.saved.Owner != 0 {
				e.reach(t, r.id) // no other node would, while this one is its owner
			}
		})
	}
}

// later has a tenant look at the disk again after a failure, when the cause may have passed.
func (e *Engine) later(t *tenant, rewind func(time.Time)) {
	t.rewinds++
	time.AfterFunc(time.Second, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		t.rewinds--
		now := time.Now()
		t.letterAfter, t.hasLetters = 0, true
		rewind(now)
		e.crave(t, now)
	})
}
