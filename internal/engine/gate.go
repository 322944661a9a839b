package engine

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/store"
)

// The gate is where ready tasks wait while the task rate limit is on, the task
// worker is off, or they could not get a call slot.
type gate struct {
	ready   flow.Turns[ticket]
	limiter *flow.Limiter
	active  bool
	timer   alarm
	// activated is when it last became active.
	activated time.Time
	// emptied is when the last ticket left.
	emptied time.Time
}

// A ticket is a ready task's place at the gate. One without a frame is that of
// the next run in line, for whatever its first task turns out to be.
type ticket struct {
	run   *run
	frame *interp.Frame
	epoch int
	at    time.Time // when it came to the gate
	slot  bool      // it has been given a call slot
	used  bool
	// granted says that it has queued already, for named limits or as the next run in line. It goes ahead.
	granted bool
}

// idleGap is how long the gate must have been empty to count as idle. A shorter
// gap is only the hand-over between one task and the next.
const idleGap = 5 * time.Millisecond

// issueTickets queues the tasks that the turn left ready. An effect's ticket
// waits until the state before it is stored.
func (e *Engine) issueTickets(r *run, now time.Time) {
	for _, k := range slices.Backward(r.shelved) {
		e.gate.ready.PushFront(&r.tenant.ready, k)
	}
	r.shelved = nil
	if r.machine == nil || r.disowned || r.row.Status == store.Suspended || r.waiting.Len() == 0 || r.stepsDue(now).After(now) {
		return
	}
	for r.waiting.Len() > 0 {
		k := ticket{run: r, frame: r.waiting.PopFront(), epoch: r.epoch}
		k.granted = k.frame.Request != nil && k.frame.Request.Stage == interp.Granted
		switch r.tickets++; {
		case k.granted || !k.frame.HasEffect() || r.next == nil && !r.dirty && !r.saving:
			e.pushTicket(k, now)
		case r.next != nil && r.next.sealed:
			r.next.tickets = append(r.next.tickets, k)
		default:
			r.change().tickets = append(r.change().tickets, k)
		}
	}
}

func (e *Engine) pushTicket(k ticket, now time.Time) {
	g, t := &e.gate, k.run.tenant
	if g.ready.Len() == 0 && now.Sub(g.emptied) > idleGap {
		g.limiter.Wake(now)
	}
	t.issued++
	k.run.ticketNo, k.at = t.issued, now
	if k.granted {
		g.ready.PushAhead(&t.ready, k, func(other ticket) bool { return other.granted })
	} else {
		g.ready.Push(&t.ready, k)
	}
	if g.ready.Len() == 1 {
		e.idle.Signal()
	}
}

// nextPermit gives the ticket whose turn it is a permit, if there is one.
func (e *Engine) nextPermit(t *turn, now time.Time) bool {
	g := &e.gate
	for g.ready.Len() > 0 && g.active && e.phase == serving {
		k := g.ready.Peek()
		r := k.run
		switch {
		case r.busy && r.aside != nil:
			r.shelved = append(r.shelved, g.ready.Drop())
		case !r.busy && k.frame == nil && r.admitted && r.expired(now):
			e.enqueue(r)
			return false
		case r.busy || k.frame == nil && r.admitted && len(r.mail) > 0:
			return false // its turn is about to end or to come, and order is kept
		case k.frame == nil && r.tenant.opening > int(2*e.monitor.lastCommit/max(g.limiter.Rate().Interval(), 1)):
			return false // enough runs have begun for the permits that a commit takes
		case !k.valid():
			e.retire(g.ready.Drop(), now)
		case k.frame != nil && k.frame.HasEffect() && !k.slot && !e.slotFree(r.tenant):
			e.awaitSlot(g.ready.Drop())
		case !e.takePermit(now):
			return false
		default:
			g.ready.Pop()
			if k.frame != nil && k.frame.HasEffect() && (k.slot || e.takeSlot(r.tenant)) {
				r.slots++
			}
			t.heldBy = e.gateLimit(k)
			if k.slot = false; k.frame == nil {
				r.tenant.cadence.runStarts(r.tenant.started.Load())
			}
			e.startTurn(t, r, now, k.frame == nil)
			e.retire(k, now)
			if t.permit, t.counted = &k, g.limiter.Rate().Limit > 0; g.ready.Len() > 0 {
				e.idle.Signal()
			}
			return true
		}
	}
	return false
}

// gateLimit names the setting that a ticket has waited for.
func (e *Engine) gateLimit(k ticket) string {
	switch {
	case k.slot:
		return "max_calls_in_flight"
	case e.gate.limiter.Rate().Limit > 0:
		return "task_worker_rate_limit"
	case !k.at.After(e.gate.activated):
		return "task_worker_enabled"
	}
	return ""
}

// valid reports whether the ticket's task still wants to start. Cancelled work uses no permit.
func (k ticket) valid() bool {
	r := k.run
	switch {
	case r.gone || r.disowned || r.failure != nil:
		return false
	case k.frame == nil:
		return r.admitted && r.tenant.line.Front() == r
	case k.epoch != r.epoch || r.machine == nil || !r.machine.CanStart(k.frame):
		return false
	case r.row.Status == store.Suspended:
		r.waiting.PushBack(k.frame)
		return false
	}
	return true
}

// retire accounts for a ticket that has left the gate.
func (e *Engine) retire(k ticket, now time.Time) {
	t := k.run.tenant
	t.spent++
	e.gate.emptied = now
	if k.slot {
		e.freeSlot(t)
	}
	if k.frame == nil {
		t.headQueued = false
		e.advanceLine(t, now)
	} else if k.run.tickets--; k.run.tickets == 0 {
		e.rest(k.run, now)
	}
}

// takePermit asks the task rate limit, and arranges to be back when it says no.
func (e *Engine) takePermit(now time.Time) bool {
	g := &e.gate
	if g.limiter.Rate().Limit == 0 {
		return true
	}
	if checkpoint := g.limiter.Reserve(now); checkpoint != nil {
		c := &change{done: func(err error) {
			g.limiter.Stored(err == nil)
			e.idle.Signal()
		}}
		c.ops.Checkpoint(e.ledger, *checkpoint, g.limiter.Memory())
		e.submit(c)
	}
	if g.limiter.Take(now) {
		return true
	}
	due := g.limiter.Due(now)
	if early := due.Add(-flow.Lookahead); early.After(now) {
		due = early
	}
	if due.After(now) && !due.Equal(g.timer.at) {
		g.timer.set(due, e.ringGate)
	}
	return false
}

func (e *Engine) ringGate() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.gate.timer.rang()
	e.idle.Signal()
}

// returnUnused gives back what a turn was given and did not use.
func (e *Engine) returnUnused(t *turn) {
	if t.counted && !t.permit.used {
		e.gate.limiter.Return(t.at)
	}
	for ; t.slots > 0; t.slots-- {
		e.freeSlot(t.tenant)
	}
	if e.gate.ready.Len() > 0 && e.wantThreads > 1 {
		e.idle.Signal() // the head of the queue may have been waiting for this turn to end
	}
}
