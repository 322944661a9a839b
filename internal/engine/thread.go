package engine

import (
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// A turn is a run's spell on a thread, with what it was given under the mutex.
type turn struct {
	*run
	letters []mail
	failed  error
	// begins says that the run has just left the backlog, at the time at.
	begins bool
	given  admission
	// As they were when the turn began. isLent is cleared when the loan is over.
	isLent, inLine, onSteward, working bool
	// opens says that its first call must wait until its start is stored. Undone by
	// a crash, the run could otherwise lose its keys or expire after that call.
	opens bool
	// letsGo says that its save leaves the run to other nodes.
	letsGo bool
	// heldBy is the setting that the permit was waited for under.
	heldBy string
	// permit is the right to start one task at the time at.
	permit *ticket
	// counted says that the task rate limit has counted the permit.
	counted bool
	at      time.Time
	size    int64 // its footprint
	canSave bool
	// closing says that the node is shutting down and the run has no news, so it only saves.
	closing bool
	more    bool // its time slice ran out
}

// enqueue asks for a turn for the run.
func (e *Engine) enqueue(r *run) {
	switch {
	case r.busy:
		r.again = true
	case !r.queued && !r.loading && !r.gone && !r.disowned:
		r.queued, r.queuedAt = true, time.Now()
		e.work.Push(&r.tenant.work, r)
		e.idle.Signal()
	}
}

// thread gives turns until there are more threads than wanted, or until a turn
// has been slow and another thread has taken this one's place.
func (e *Engine) thread() {
	e.mu.Lock()
	defer e.mu.Unlock()
	// Mail and permits alternate, so that plenty of one cannot starve the other.
	for permitFirst := false; e.threads <= e.wantThreads && e.phase != stopped; permitFirst = !permitFirst {
		var t turn
		now := time.Now()
		if found := permitFirst && e.nextPermit(&t, now) || e.nextWork(&t, now) || !permitFirst && e.nextPermit(&t, now); !found {
			e.progressed()
			e.idle.Wait()
			continue
		}
		e.mu.Unlock()
		t.take()
		e.mu.Lock()
		if replaced := e.endTurn(&t); replaced {
			return
		}
	}
	e.threads--
	e.idle.Signal() // the wake-up that this thread took may have been for work
}

func (e *Engine) nextWork(t *turn, now time.Time) bool {
	for e.work.Len() > 0 {
		r := e.work.Pop()
		if r.tenant.pacer == r {
			r.tenant.pacer = nil
			e.openLine(r.tenant)
		}
		idle := r.admitted && len(r.mail) == 0 && !r.busy && !r.expired(now)
		begins := idle && e.lineOpen(r.tenant)
		switch r.queued = false; {
		case r.busy:
			r.again = true
		case r.gone, idle && !begins && r.stored && !r.unsaved && r.failure == nil:
		default:
			e.startTurn(t, r, now, begins)
			return true
		}
	}
	return false
}

func (e *Engine) startTurn(t *turn, r *run, now time.Time, begins bool) {
	t.run, t.letters, t.failed, t.at, t.canSave = r, r.mail, r.failure, now, !r.saving
	t.size = r.bytes
	t.closing = e.phase != serving && len(r.mail) == 0
	r.mail, r.busy = nil, true
	e.turning++
	t.isLent, t.inLine, t.onSteward, t.working = r.lent, r.admitted, e.steward, e.works() || !e.anyPeerWorks()
	if !begins || r.failure != nil {
		return
	}
	t.begins, t.given = true, r.leaveLine()
	if backlog := r.tenant.backlog; r.lane != "" {
		backlog.Start(now, r.source)
		r.tenant.left++
		r.tenant.load.lastBegun = fromMicros(r.row.CreatedAt)
		t.given.Memory, r.lane = backlog.Memory(), ""
	}
	e.advanceLine(r.tenant, now)
}

// endTurn hands the turn's results to the writer and the queues.
func (e *Engine) endTurn(t *turn) (replaced bool) {
	r, now := t.run, time.Now()
	if replaced = r.aside != nil; replaced {
		r.aside()
		e.resize(r, r.bytes-slowFootprint)
	}
	r.aside, r.busy = nil, false
	e.turning--
	defer e.progressed()
	e.returnUnused(t)
	if t.failed != nil {
		e.discard(t, now)
		return replaced
	}
	if (r.lent && !t.isLent || r.loose) && r.admitted {
		e.withdraw(r, now)
		e.advanceLine(r.tenant, now)
	}
	if r.lent, r.loose, r.disowned = t.isLent, false, t.letsGo; t.onSteward && !r.lent {
		e.matchLane(r, r.row.Lane, now)
	}
	if e.issueTickets(r, now); t.opens && !t.permit.used && r.next != nil && r.next.sealed && len(r.next.tickets) > 0 {
		r.next.tickets[0].granted, r.next.opens = true, true
		r.tenant.opening++
	}
	if c := r.next; c != nil && c.sealed {
		r.next, r.saving = nil, true
		e.resize(r, footprint(&r.row, r.shelf.notes.Blobs))
		e.submit(c)
	}
	if r.unsaved = r.dirty; t.begins && t.more && t.canSave {
		r.tenant.pacer = r
	}
	// A run that only computes waits for its commit, which keeps it from outrunning the disk.
	if again := r.again || r.unsaved && !r.saving || t.more && t.canSave && e.phase == serving || r.admitted && e.lineOpen(r.tenant); again {
		r.again = false
		e.enqueue(r)
	}
	r.restless = time.Time{}
	e.rest(r, now)
	return replaced
}

func (t *turn) startGrant() store.Grant {
	return store.Grant{Org: t.tenant.id, Quota: runsQuota, Key: t.row.Source, Grant: flow.Grant{At: t.at, N: 1}, Memory: t.given.Memory}
}
