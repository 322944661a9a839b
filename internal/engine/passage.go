package engine

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/store"
)

// An inline reply waits for so many runs, for so long. The others go on all the same.
const (
	inlineRuns = 64
	inlineTime = 2 * time.Second
)

// A Passage is one request's way through the delivery throttle. Both paths make
// the same commit, which is what fixes the order of events and a run's place in
// the buffer. They differ in who waits for the runs: the request or the deliverer.
type Passage struct {
	engine *Engine
	org    *directory.Org
	inline bool
	item   store.Deferral
}

// Pass takes a place for inline delivery, if one is free. The caller must End the passage.
func (e *Engine) Pass(org *directory.Org) *Passage {
	p := &Passage{engine: e, org: org}
	for g := &e.delivery; !p.inline; {
		taken := g.inProgress.Load()
		if taken >= g.throttle.Load() {
			break
		}
		p.inline = g.inProgress.CompareAndSwap(taken, taken+1)
	}
	return p
}

// End frees the passage's place.
func (p *Passage) End() {
	if p.inline {
		p.engine.delivery.inProgress.Add(-1)
	}
}

// Record notes what a commit accepts, and adds the work item to it if the passage is deferred.
func (p *Passage) Record(r Receipt, ops *store.Ops) {
	d := &p.item
	d.Org, d.At, d.Events, d.Started = p.org.ID, time.Now().UnixMicro(), int64(max(len(r.Events), 1)), int64(len(r.Runs))
	if len(r.Events) > 0 {
		d.FirstEvent = r.Events[0]
	}
	if len(r.Runs) > 0 {
		d.FirstRun = r.Runs[0]
	}
	if !p.inline {
		ops.Defer(*d)
	}
}

// Deliver follows a recorded commit, and returns the path. Inline, it gives the
// runs that the commit started or woke the time to reach their next one.
func (p *Passage) Deliver(ctx context.Context, runs []int64) string {
	switch {
	case p.item.Events == 0: // a duplicate has left nothing to do
	case !p.inline:
		p.handOver()
		return client.Deferred
	default:
		defer p.count(int64(len(runs)))()
		ctx, cancel := context.WithTimeout(ctx, inlineTime)
		defer cancel()
		// The work is accepted, so a run that is late does not fail the request.
		_ = p.engine.catchUpAll(ctx, p.org, runs[:min(len(runs), inlineRuns)])
	}
	return client.Inline
}

func (e *Engine) catchUpAll(ctx context.Context, org *directory.Org, runs []int64) error {
	var group errgroup.Group
	for _, run := range runs {
		group.Go(func() error { return e.catchUp(ctx, org, run) })
	}
	return group.Wait()
}

// count counts an inline delivery as loaded, and then as completed.
func (p *Passage) count(runs int64) (completed func()) {
	add := func(more client.PathCounts) {
		p.engine.mu.Lock()
		defer p.engine.mu.Unlock()
		addCounts(&p.engine.tenant(p.org, time.Now()).deliveries.paths.Inline, more)
	}
	add(client.PathCounts{EventsLoaded: p.item.Events, RunsLoaded: runs})
	return func() { add(client.PathCounts{EventsCompleted: p.item.Events, RunsCompleted: runs}) }
}

func (p *Passage) handOver() {
	e := p.engine
	e.mu.Lock()
	t := e.tenant(p.org, time.Now())
	d := &t.deliveries
	if d.backlog <= 0 {
		d.oldest = fromMicros(p.item.At)
	}
	d.backlog += p.item.Events
	backlog := d.backlog
	e.wakeDeliverer(t)
	e.mu.Unlock()
	e.Log.Debug("Delivery deferred", "org", p.org.Name, "events", p.item.Events, "throttle", e.delivery.throttle.Load(), "backlog", backlog)
}
