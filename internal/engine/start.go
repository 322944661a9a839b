package engine

import (
	"context"
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

// A start goes straight to the threads behind at most so many runs that have had
// no turn, and beside at most so many scripts and slow turns.
const (
	directLine      = 1024
	directComputing = 64
)

var errStopping = problem.Later(http.StatusServiceUnavailable, time.Second, "the node is shutting down")

// unstored is what a caller is told of a failed commit.
func unstored(cause error) error {
	if cause == nil {
		return nil
	}
	if errors.Is(cause, store.ErrUnavailable) {
		return refusedWrite{problem.Later(http.StatusServiceUnavailable, time.Second, "the write may or may not be stored, so repeat it with its Idempotency-Key: %v", cause), cause}
	}
	return refusedWrite{problem.Later(http.StatusServiceUnavailable, time.Second, "the store refused the write, and nothing was changed: %v", cause), cause}
}

// A refusedWrite is a problem that keeps its cause.
type refusedWrite struct {
	*client.Problem
	cause error
}

func (r refusedWrite) Unwrap() []error { return []error{r.Problem, r.cause} }

// Start accepts one run, and returns it once it is on disk and either has ended
// or has had the time to. With a key, a repeated request returns the first's run.
func (e *Engine) Start(ctx context.Context, org *directory.Org, s Start, key string, wait time.Duration) (*client.Run, error) {
	d, err := e.draft(org, s, true)
	if err != nil {
		return nil, err
	}
	claim, first, err := e.useKey([]*draft{d}, key)
	if err != nil {
		return nil, err
	} else if first != 0 {
		return e.repeated(ctx, org, first, wait)
	}
	a, err := e.accept(org, d, claim, wait > 0)
	if err != nil {
		claim.release()
		return nil, err
	}
	// Without a key to release, waiting for the end first saves a wake-up.
	var ended *store.Run
	if wait > 0 && claim == nil {
		ended = e.await(ctx, d.row.ID, a.ended, wait)
	}
	stored := <-a.stored
	claim.release()
	if wait > 0 && claim != nil {
		ended = e.await(ctx, d.row.ID, a.ended, wait)
	}
	switch {
	case claim.forestalled(stored.err):
		return e.Start(ctx, org, s, key, wait)
	case stored.err != nil:
		return nil, stored.err
	case ended != nil:
		return e.view(org, ended, 0)
	case wait > 0:
		return e.Run(ctx, org, e.Name(d.row.ID), 0)
	}
	return e.view(org, stored.row, a.position)
}

// An acceptance is a run on its way to the disk.
type acceptance struct {
	stored   chan reply
	ended    chan *store.Run
	position int64
}

// atTheBack is the position of a run that has just joined its lane, which only the steward can count.
const atTheBack = math.MaxInt32

func (e *Engine) accept(org *directory.Org, d *draft, claim *keyUse, watch bool) (acceptance, error) {
	booked, err := e.book(org, []*draft{d})
	if err != nil {
		return acceptance{}, err
	}
	e.mu.Lock()
	now := time.Now()
	t := e.tenant(org, now)
	if err := e.refusal(t, []*draft{d}, booked, now); err != nil {
		e.mu.Unlock()
		return acceptance{}, err
	}
	e.number(t, []*draft{d}, now)
	id, source, terms := d.row.ID, d.row.Source, d.notes.Terms
	a := acceptance{stored: make(chan reply, 1), position: atTheBack}
	if watch {
		a.ended = e.watch(t, id, now)
	}
	if e.steward && d.row.Lane == source {
		a.position = t.backlog.FromSource(source)
	} else if e.steward {
		a.position = t.backlog.LaneSize(d.row.Lane) + 1
	}
	if d.Input.Size() < heavy && booked.id == 0 && e.prompt(t) && e.admitAtOnce(t, source, terms, now) {
		// Its first commit will hold all that it has done by then.
		r := &run{engine: e, tenant: t, id: id, source: source, loose: !e.steward, row: d.row, wake: fromMicros(d.row.WakeAt), workflow: d.Workflow, input: d.Input}
		given := admission{Priority: terms.priority()}
		if e.steward {
			r.lane, given = d.row.Lane, t.admit(id, source, terms, now)
		}
		c := r.change()
		r.shelf = d.shelve(&r.row, &c.ops)
		claim.remember(id, &c.ops)
		c.orders = append(c.orders, &order{reply: a.stored})
		e.moveIn(r, footprint(&r.row, r.shelf.notes.Blobs))
		e.lineUp(r, given, now)
		e.mu.Unlock()
		return a, nil
	}
	e.mu.Unlock()
	c := &change{tenant: t, done: func(err error) {
		if a.stored <- (reply{&d.row, err}); err != nil {
			e.notify(id, nil)
		}
	}}
	booked.attach(c)
	d.insert(c)
	claim.remember(id, &c.ops)
	e.hand(c)
	return a, nil
}

// prompt reports whether a thread would soon get to a new run. Its caller is
// answered only after its first turn, so otherwise it is stored first.
func (e *Engine) prompt(t *tenant) bool {
	return e.lineOpen(t) && t.lined < directLine && t.load.computing.Len() < directComputing && e.hasRoom(t)
}

// admitAtOnce admits a run that has just been numbered, if it overtakes nothing.
// A node other than the steward can tell that only of a run that no limit counts.
func (e *Engine) admitAtOnce(t *tenant, source string, terms *terms, now time.Time) bool {
	if e.steward {
		return t.mayGo(terms, now) && t.backlog.Admit(now, source)
	}
	quotas := t.org.Load().Plan.Quotas()
	return quotas.Runs.Limit+quotas.PerSource.Limit == 0 && len(terms.claims()) == 0 && terms.debounce() == nil && e.tallies[t.id].Queued == 0
}

// refusal says why new top-level runs are not accepted, if they are not. It then gives up their booking.
func (e *Engine) refusal(t *tenant, drafts []*draft, booked booking, now time.Time) error {
	err := e.closed()
	if !e.accepting {
		t.counts.refuse(jobWorkerOff, 1)
	}
	if err == nil {
		err = e.admits(t, now)
	}
	if err == nil && e.steward && booked.id == 0 && t.org.Load().Plan.Buffer.Exceeded(int(t.backlog.Waiting())+len(drafts)) {
		err = e.overflow(t, applicants(drafts), drafts[0].Workflow.Def.Leaves, now)
	}
	if err != nil {
		e.cancelBooking(t, booked.id, now)
	}
	return err
}

func (e *Engine) closed() error {
	switch {
	case e.phase != serving:
		return errStopping
	case !e.accepting:
		return problem.New(http.StatusServiceUnavailable, "the job worker is deactivated, so new runs are not accepted; `weir workers activate --jobs` turns it on")
	}
	return nil
}

// Refused reports whether an error from Submit means "not now", so that the
// same intake may succeed later.
func Refused(err error) bool {
	p, ok := errors.AsType[*client.Problem](err)
	return ok && (p.Status == http.StatusTooManyRequests || p.Status == http.StatusServiceUnavailable)
}
