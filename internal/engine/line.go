package engine

import (
	"math"
	"time"

	"github.com/weir/weir/internal/store"
)

// lineUp takes in a run that the quotas have admitted.
func (e *Engine) lineUp(r *run, a admission, now time.Time) {
	t := r.tenant
	r.admitted, r.admission = true, a
	t.lined++
	// A key may let a run go after others of a lower priority have lined up.
	at := t.line.Len()
	for at > 0 && t.line.At(at-1).admission.Priority != a.Priority && t.line.At(at-1).rank() > r.rank() {
		at--
	}
	if t.line.Insert(at, r); !r.busy && r.row.WakeAt != 0 {
		e.rest(r, now) // for the alarm at which it expires
	}
	if e.lineOpen(r.tenant) {
		e.enqueue(r)
	} else {
		e.ticketHead(r.tenant, now)
	}
}

// leaveLine returns what the run was admitted with.
func (r *run) leaveLine() admission {
	a := r.admission
	r.admitted, r.admission = false, admission{}
	r.tenant.lined--
	return a
}

func (r *run) rank() int64 { return r.tenant.backlog.Rank(r.admission.Priority, r.id) }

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

// recall sends the admitted runs that rank after another back to the backlog, to queue again in order.
func (e *Engine) recall(t *tenant, rank int64, now time.Time) {
	if t.line.Len() == 0 || t.line.Back().admitted && t.line.Back().rank() <= rank {
		return
	}
	for range t.line.Len() {
		switch r := t.line.PopFront(); {
		case !r.admitted:
		case r.rank() <= rank:
			t.line.PushBack(r)
		default:
			e.withdraw(r, now)
			e.enqueue(r)
		}
	}
}

// standDown gives other nodes the runs that this one is no longer going to get on with.
func (e *Engine) standDown(now time.Time) {
	if len(e.peers) == 0 {
		return
	}
	for t := range e.monitor.busy {
		e.recall(t, math.MinInt64, now)
		for _, r := range t.live {
			if r.saved.Status == store.Waiting {
				e.post(r, mail{letter: letter{Kind: review}})
			}
		}
	}
	e.keepInTouch(now)
}
