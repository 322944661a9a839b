package engine

import "time"

// lineUp takes in a run that the quotas have admitted.
func (e *Engine) lineUp(r *run, now time.Time) {
	r.admitted = true
	r.tenant.line.PushBack(r)
	if e.lineOpen(r.tenant) {
		e.enqueue(r)
	} else {
		e.ticketHead(r.tenant, now)
	}
}

// lineOpen reports whether the tenant's admitted runs may go straight to the threads.
//
// After one has used up its first time slice, the others wait until it has had
// its next. So runs that compute for long start one to a round, and those under
// way finish, rather than all inching forward together. Quick runs are not slowed.
func (e *Engine) lineOpen(t *tenant) bool { return t.pacer == nil && e.open.Load() }

func (e *Engine) openLine(t *tenant) {
	for r := range t.line.Iter() {
		if r.admitted {
			e.enqueue(r)
		}
	}
}

// advanceLine follows any change to who is in line.
func (e *Engine) advanceLine(t *tenant, now time.Time) {
	for t.line.Len() > 0 && !t.line.Front().admitted {
		t.line.PopFront()
	}
	e.ticketHead(t, now)
	e.crave(t, now)
}

// ticketHead gives only the next run in line a place among the ready tasks. So
// under a tight limit few runs are under way, and they finish.
func (e *Engine) ticketHead(t *tenant, now time.Time) {
	if !t.headQueued && !e.open.Load() && t.line.Len() > 0 && t.line.Front().stored {
		t.headQueued = true
		e.pushTicket(ticket{run: t.line.Front()}, now)
	}
}

// recall sends the admitted runs that are newer than a number back to the
// backlog, to queue again in order.
func (e *Engine) recall(t *tenant, after int64, now time.Time) {
	for range t.line.Len() {
		switch r := t.line.PopFront(); {
		case !r.admitted:
		case r.id <= after:
			t.line.PushBack(r)
		default:
			r.admitted = false
			t.backlog.Withdraw(now, r.source)
			t.backlog.Offer(now, r.source, r.id)
			e.enqueue(r)
		}
	}
}
