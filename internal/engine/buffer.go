package engine

import (
	"net/http"
	"time"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/problem"
)

// An applicant is a run that asks for room in the buffer.
type applicant struct {
	Source string
	Terms  *terms `json:",omitempty"`
}

func applicants(drafts []*draft) []applicant {
	list := make([]applicant, len(drafts))
	for i, d := range drafts {
		list[i] = applicant{d.row.Source, d.notes.Terms}
	}
	return list
}

// mayGo reports whether nothing but the quotas stands between a new run and its start.
func (t *tenant) mayGo(terms *terms, now time.Time) bool {
	_, refused := t.backlog.Keys.Refusal(now, terms.claims())
	return !refused && terms.debounce() == nil && !terms.rostered()
}

// overflow says why the buffer refuses some runs, if it does. Leaves counts their definition's tasks.
func (e *Engine) overflow(t *tenant, runs []applicant, leaves int, now time.Time) error {
	sources := make([]string, len(runs))
	for i, c := range runs {
		// Runs with keys in one batch may be in each other's way.
		if t.mayGo(c.Terms, now) && (i == 0 || len(c.Terms.claims()) == 0) {
			sources[i] = c.Source
		}
	}
	buffer := t.org.Load().Plan.Buffer
	overflow, refused := t.backlog.Overflows(now, sources, e.anyOpen())
	switch {
	case !refused:
		return nil
	case overflow.Never && len(runs) > 1:
		t.counts.refuse(bufferTooSmall, 1)
		return problem.New(http.StatusRequestEntityTooLarge, "a batch of %d runs can never fit the buffer limit of %d; send smaller batches", len(runs), buffer)
	}
	t.counts.refuse(bufferFull, 1)
	_, rate := e.fleet()
	at := e.throughGate(t, t.tasksUntil(overflow.Starts, leaves), rate, now)
	return problem.Later(http.StatusTooManyRequests, max(overflow.At.Sub(now), at.Sub(now)),
		"%d runs would be waiting, and the buffer limit is %d", overflow.Needed, buffer)
}

// farFromFull is more runs than all nodes could accept before the steward's next
// tally, even across a takeover. With that much room, a node need not ask.
const farFromFull = 1_000_000

// reservationLife is longer than a node can take over a commit and keep its lease.
const reservationLife = time.Minute

// reserving asks the steward for room in the buffer.
type reserving struct {
	ID     int64
	Runs   []applicant
	Leaves int
}

// A reservation is counted in the backlog until the notice of its runs comes.
type reservation struct {
	tenant *tenant
	runs   []applicant
	at     time.Time
}

// A booking is a reservation as the node that asked knows it. The zero one is none.
type booking struct{ id, steward int64 }

// book gets room for runs that this node is about to accept, unless it is the steward and sees to that itself.
func (e *Engine) book(org *directory.Org, drafts []*draft) (booking, error) {
	if !e.shared || len(drafts) == 0 || org.Plan.Buffer == plan.None {
		return booking{}, nil
	}
	e.mu.Lock()
	now := time.Now()
	t := e.tenant(org, now)
	if e.steward || !org.Plan.Buffer.Exceeded(int(e.waiting(t))+len(drafts)+farFromFull) || e.closed() != nil {
		e.mu.Unlock()
		return booking{}, nil
	}
	b := booking{id: e.newIDs(now, 1)}
	e.mu.Unlock()
	f, err := e.consult(org, question{Reserve: &reserving{b.id, applicants(drafts), drafts[0].Workflow.Def.Leaves}}, workPatience)
	b.steward = f.Steward
	return b, err
}

// attach has a change take up a booking. It is good only while the steward that gave it is.
func (b booking) attach(c *change) {
	if b.id != 0 {
		c.ops.RequireNode(b.steward)
		c.facts = append(c.facts, fact{Kind: unreserved, Org: c.tenant.id, ID: b.id})
		c.booking = b.id
	}
}

func (e *Engine) cancelBooking(t *tenant, id int64, now time.Time) {
	if id != 0 {
		e.tell(t, fact{Kind: unreserved, ID: id}, now)
	}
}

func (e *Engine) reserveHere(t *tenant, r *reserving, now time.Time) error {
	e.unreserve(r.ID, now) // it may have been asked twice
	if err := e.overflow(t, r.Runs, r.Leaves, now); err != nil {
		return err
	}
	for _, c := range r.Runs {
		t.backlog.Join(now, c.Source)
	}
	e.reservations[r.ID] = &reservation{t, r.Runs, now}
	return nil
}

func (e *Engine) unreserve(id int64, now time.Time) {
	if r := e.reservations[id]; r != nil {
		delete(e.reservations, id)
		for _, c := range r.runs {
			r.tenant.backlog.Leave(now, c.Source, false)
		}
	}
}

func (e *Engine) expireReservations(now time.Time) {
	for id, r := range e.reservations {
		if now.Sub(r.at) > reservationLife {
			e.unreserve(id, now)
		}
	}
}
