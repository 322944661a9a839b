package engine

import (
	"time"
)

// crave asks the writer to admit or load runs for the tenant, now or when some are due.
func (e *Engine) crave(t *tenant, now time.Time) {
	if t.hungry || !e.tends() {
		return
	}
	admit := e.admissionDue(t, now)
	due := sooner(admit, e.loadingDue(t, now))
	if reached := !due.IsZero() && !due.After(now); reached && !e.hasRoom(t) {
		if e.starve(t); len(e.peers) == 0 {
			return
		}
		due = admit // the others may have room
	}
	switch {
	case !due.IsZero() && !due.After(now):
		t.hungry = true
		e.hungry.PushBack(t)
		e.writer.Signal()
	case !due.Equal(t.alarm.at):
		t.alarm.set(due, e.locked(func(now time.Time) {
			t.alarm.rang()
			e.crave(t, now)
		}))
	}
}

// tends is also true on a steward that is waiting for its last calls, so that the other nodes need not.
func (e *Engine) tends() bool {
	return e.phase == serving || e.phase == draining && e.steward && len(e.peers) > 0 && e.calls.running.Load() > 0
}

func (e *Engine) admissionDue(t *tenant, now time.Time) (due time.Time) {
	if !e.steward {
		return due
	}
	// The line is topped up when it is half empty, so that runs are read many at a time.
	appetite := e.appetite()
	here := appetite > 0 && t.lined <= appetite/2 && (len(e.peers) == 0 || e.hasRoom(t))
	if !t.lineStuck && (here || e.roomElsewhere(t) > 0) {
		if due = t.backlog.Due(now); !due.IsZero() && due.Before(t.breather) {
			due = t.breather
		}
	}
	if len(t.grants) < mostGrants {
		due = sooner(due, t.waiters.Due(now))
	}
	if t.screenFrom == 0 {
		return sooner(due, t.burstAt)
	} else if !t.lineStuck {
		return now
	}
	return due
}

func (e *Engine) loadingDue(t *tenant, now time.Time) time.Time {
	due := fromMicros(t.timerAt)
	switch {
	case e.phase != serving:
		return time.Time{}
	case t.hasLetters:
		return now
	case t.runningFrom != 0:
		due = now
	}
	if !due.IsZero() && due.Before(t.claimAfter) {
		return t.claimAfter
	}
	return due
}
