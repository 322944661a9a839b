package engine

import (
	"cmp"
	"time"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// Figures are one reading of every gate on this node.
type Figures struct {
	At time.Time
	OrgFigures
	Node NodeFigures
}

// OrgFigures are those of one org, or the sum over several.
type OrgFigures struct {
	Counts
	// Backlog counts the runs that have not started, and BacklogWait is how long the oldest has waited.
	Backlog     int64
	BacklogWait time.Duration
	// Ready counts the tasks that wait for the task worker or its rate, and
	// AwaitingSlot those that wait for a call slot. ReadyWait is the longest wait of both.
	Ready, AwaitingSlot int64
	ReadyWait           time.Duration
	CallsInFlight       int64
	// Deferred counts the events that wait for the deliverer.
	Deferred            int64
	DeferredWait        time.Duration
	LiveRuns, LiveBytes int64
}

// NodeFigures belong to no org.
type NodeFigures struct {
	Booted                time.Time
	TaskRate              flow.Rate // a Limit of 0 is off
	Threads               int
	TaskWorker, JobWorker bool
	MaxCalls              int
	MaxLiveBytes          int64
	// Throttle holds the reasons that are engaged, and Vitals the reading that they rest on.
	Throttle                           []flow.Reason
	Vitals                             flow.Vitals
	Thresholds                         flow.Thresholds
	DeliveryThrottle, InlineInProgress int64
	Commits                            Commits
}

// Add adds the figures of another org. Of two waits it keeps the longer.
func (f *OrgFigures) Add(more *OrgFigures) {
	f.add(&more.Counts)
	f.Backlog, f.BacklogWait = f.Backlog+more.Backlog, max(f.BacklogWait, more.BacklogWait)
	f.Ready, f.AwaitingSlot, f.ReadyWait = f.Ready+more.Ready, f.AwaitingSlot+more.AwaitingSlot, max(f.ReadyWait, more.ReadyWait)
	f.Deferred, f.DeferredWait = f.Deferred+more.Deferred, max(f.DeferredWait, more.DeferredWait)
	f.CallsInFlight, f.LiveRuns, f.LiveBytes = f.CallsInFlight+more.CallsInFlight, f.LiveRuns+more.LiveRuns, f.LiveBytes+more.LiveBytes
}

// Figures reads the node, with the figures of one org or, for nil, of all.
func (e *Engine) Figures(org *directory.Org) (f Figures) {
	f.At, f.Node = e.ReadFigures(org, func(_ *directory.Org, more *OrgFigures) { f.Add(more) })
	return f
}

// ReadFigures is Figures org by org. Each is called under the engine's mutex,
// so it should do no more than Add what it is given to a sum of its own.
func (e *Engine) ReadFigures(org *directory.Org, each func(*directory.Org, *OrgFigures)) (time.Time, NodeFigures) {
	e.findOldest(org)
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	var f OrgFigures
	for _, t := range e.tenantsFor(org, now) {
		t.read(&f, e.waiting(t), now)
		each(t.org.Load(), &f)
	}
	return now, NodeFigures{
		Booted: e.booted, TaskRate: e.gate.limiter.Rate(), Threads: e.wantThreads, TaskWorker: e.gate.active, JobWorker: e.accepting,
		MaxCalls: e.Settings.MaxCallsInFlight, MaxLiveBytes: e.Settings.MaxLiveRunMemory,
		Throttle: e.throttle.Engaged(), Vitals: e.throttle.Vitals, Thresholds: e.throttle.Thresholds,
		DeliveryThrottle: e.delivery.throttle.Load(), InlineInProgress: e.delivery.inProgress.Load(), Commits: e.commits,
	}
}

// RuleTotal returns the use of a named limit or a concurrency rule over all its keys. It reads only memory.
func (e *Engine) RuleTotal(org *directory.Org, named bool, rule string) flow.KeyUse {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	return e.tenant(org, now).ruleState(ruleQuery{Named: named, Rule: rule}, now).All
}

func (e *Engine) tenantsFor(org *directory.Org, now time.Time) map[int64]*tenant {
	if org == nil {
		return e.tenants
	}
	return map[int64]*tenant{org.ID: e.tenant(org, now)}
}

func (t *tenant) read(f *OrgFigures, backlog int64, now time.Time) {
	*f = OrgFigures{
		Counts: t.counts, Backlog: backlog, Ready: int64(t.ready.Len()), AwaitingSlot: int64(t.callWaiters.Len()),
		CallsInFlight: int64(t.inFlight), Deferred: max(0, t.deliveries.backlog), LiveRuns: int64(len(t.live)), LiveBytes: t.bytes,
	}
	f.Completed, f.Faulted, f.Cancelled = t.ended[store.Completed], t.ended[store.Faulted], t.ended[store.Cancelled]
	f.TaskStarts, f.Delivery = t.started.Load(), t.deliveries.paths
	if f.Backlog > 0 {
		f.BacklogWait = now.Sub(cmp.Or(t.oldest.accepted, now))
	}
	if f.Ready > 0 {
		f.ReadyWait = now.Sub(t.ready.Front().at)
	}
	if f.AwaitingSlot > 0 {
		f.ReadyWait = max(f.ReadyWait, now.Sub(t.callWaiters.Front().at))
	}
	if f.Deferred > 0 {
		f.DeferredWait = now.Sub(t.deliveries.oldest)
	}
}

// An oldest is when a tenant's oldest pending run was accepted. The backlog
// holds only counts, so that is read from the store when someone asks.
type oldest struct {
	accepted, readAt time.Time
	reading          bool
}

// A reading of the oldest run is good for oldestFresh. Figures wait no longer
// than that for a new one, since they are most wanted when the store is stuck.
const oldestFresh = 250 * time.Millisecond

func (e *Engine) findOldest(org *directory.Org) {
	var stale []*tenant
	e.mu.Lock()
	now := time.Now()
	for _, t := range e.tenantsFor(org, now) {
		if o := &t.oldest; e.waiting(t) == 0 {
			o.accepted, o.readAt = time.Time{}, time.Time{}
		} else if !o.reading && now.Sub(o.readAt) > oldestFresh {
			o.reading, stale = true, append(stale, t)
		}
	}
	e.mu.Unlock()
	if len(stale) == 0 {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for _, t := range stale {
			e.readOldest(t)
		}
	}()
	select {
	case <-done:
	case <-time.After(oldestFresh):
	}
}

func (e *Engine) readOldest(t *tenant) {
	rows, err := collect(e.Store.Runs(store.Filter{Org: t.id, Statuses: []store.Status{store.Pending}, Oldest: true, Limit: 1}))
	e.mu.Lock()
	defer e.mu.Unlock()
	switch t.oldest.reading = false; {
	case err != nil: // the last reading stands
	case len(rows) == 0:
		t.oldest = oldest{}
	default:
		t.oldest = oldest{accepted: fromMicros(rows[0].CreatedAt), readAt: time.Now()}
	}
}

// HeldByStepRate counts the runs that the plan's stepRate holds, among the newest
// hundred that wait. They sleep on disk like any other, so no figure counts them.
func (e *Engine) HeldByStepRate(org *directory.Org) (n int64, err error) {
	if org.Plan.StepRate.Limit == 0 {
		return 0, nil
	}
	for row, err := range e.Store.Runs(store.Filter{Org: org.ID, Statuses: []store.Status{store.Waiting}, Limit: 100}) {
		if err != nil {
			return n, err
		} else if row.HeldBy == heldByStepRate {
			n++
		}
	}
	return n, nil
}
