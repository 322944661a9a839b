package engine

import (
	"context"
	"errors"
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
	return problem.Later(http.StatusServiceUnavailable, time.Second, "the store refused the write, and nothing was changed: %v", cause)
}

// Start accepts one run, and returns it once it is on disk and either has ended
// or has had the time to. With a key, a repeated request returns the first's run.
func (e *Engine) Start(ctx context.Context, org *directory.Org, s Start, key string, wait time.Duration) (*client.Run, error) {
	d, err := e.draft(org, s, true)
	if err != nil {
		return nil, err
	}
	claim, first, err := e.claim([]*draft{d}, key)
	if err != nil {
		return nil, err
	} else if first != 0 {
		return e.Run(ctx, org, e.Name(first), wait)
	}
	a, err := e.accept(org, d, claim, wait > 0)
	if err != nil {
		claim.release()
		return nil, err
	}
	// Without a key to release, waiting for the end first saves a wake-up.
	var ended *store.Run
	if wait > 0 && claim == nil {
		ended = e.await(ctx, a.tenant, d.row.ID, a.ended, wait)
	}
	stored := <-a.stored
	claim.release()
	if wait > 0 && claim != nil {
		ended = e.await(ctx, a.tenant, d.row.ID, a.ended, wait)
	}
	switch {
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
	tenant   *tenant
	stored   chan reply
	ended    chan *store.Run
	position int64
}

func (e *Engine) accept(org *directory.Org, d *draft, claim *claim, watch bool) (acceptance, error) {
	e.mu.Lock()
	now := time.Now()
	t := e.tenant(org, now)
	if err := e.refusal(t, []*draft{d}, now); err != nil {
		e.mu.Unlock()
		return acceptance{}, err
	}
	e.number(t, []*draft{d}, now)
	id, source := d.row.ID, d.row.Source
	a := acceptance{tenant: t, stored: make(chan reply, 1), position: t.backlog.FromSource(source)}
	if d.row.Lane != source {
		a.position = t.backlog.LaneSize(d.row.Lane) + 1
	}
	if watch {
		a.ended = t.watch(id)
	}
	if d.Input.Size() < heavy && e.prompt(t) && d.mayGo(t, now) && t.backlog.Admit(now, source) {
		// Its first commit will hold all that it has done by then.
		r := &run{engine: e, tenant: t, id: id, source: source, lane: d.row.Lane, row: d.row, wake: fromMicros(d.row.WakeAt), workflow: d.Workflow, input: d.Input}
		c := r.change()
		r.shelf = d.shelve(&r.row, &c.ops)
		claim.remember(id, &c.ops)
		c.orders = append(c.orders, &order{reply: a.stored})
		e.moveIn(r, footprint(&r.row, r.shelf.notes.Blobs))
		e.lineUp(r, t.admit(id, source, d.notes.Terms, now), now)
		e.mu.Unlock()
		return a, nil
	}
	e.mu.Unlock()
	c := &change{tenant: t, done: func(err error) {
		if a.stored <- (reply{&d.row, err}); err != nil {
			t.notify(id, nil)
		}
	}}
	d.insert(c)
	claim.remember(id, &c.ops)
	e.hand(c)
	return a, nil
}

// prompt reports whether a thread would soon get to a new run. Its caller is
// answered only after its first turn, so otherwise it is stored first.
func (e *Engine) prompt(t *tenant) bool {
	return e.lineOpen(t) && t.backlog.Admitted() < directLine && t.load.computing.Len() < directComputing && e.hasRoom(t)
}

// refusal says why new top-level runs are not accepted, if they are not.
func (e *Engine) refusal(t *tenant, drafts []*draft, now time.Time) error {
	if err := e.closed(); err != nil {
		if !e.accepting {
			t.counts.refuse(jobWorkerOff, 1)
		}
		return err
	}
	if err := e.admits(t, now); err != nil {
		return err
	}
	buffer := t.org.Load().Plan.Buffer
	if !buffer.Exceeded(int(t.backlog.Waiting()) + len(drafts)) {
		return nil
	}
	sources := make([]string, len(drafts))
	for i, d := range drafts {
		// Runs with keys in one batch may be in each other's way.
		if d.mayGo(t, now) && (i == 0 || len(d.notes.Terms.claims()) == 0) {
			sources[i] = d.row.Source
		}
	}
	overflow, refused := t.backlog.Overflows(now, sources, e.open.Load())
	switch {
	case !refused:
		return nil
	case overflow.Never && len(drafts) > 1:
		t.counts.refuse(bufferTooSmall, 1)
		return problem.New(http.StatusRequestEntityTooLarge, "a batch of %d runs can never fit the buffer limit of %d; send smaller batches", len(drafts), buffer)
	}
	t.counts.refuse(bufferFull, 1)
	at := e.throughGate(t, t.tasksUntil(overflow.Starts, drafts[0].Workflow.Def.Leaves), now)
	return problem.Later(http.StatusTooManyRequests, max(overflow.At.Sub(now), at.Sub(now)),
		"%d runs would be waiting, and the buffer limit is %d", overflow.Needed, buffer)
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
