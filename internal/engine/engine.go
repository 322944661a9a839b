// Package engine runs workflows durably, within limits.
//
// # The way of a run
//
// A start joins its org's backlog. If nothing is ahead of it and every limit
// agrees, it goes straight to a thread; otherwise it is a row on disk, which the
// writer loads when its turn is near. A thread gives a run a turn: it hands the
// interpreter the run's mail, steps it until it needs an effect, a wait or a
// permit, and passes what changed to the writer. The writer commits the changes
// of all runs together, as soon as the last commit has ended. Only then are
// callers answered and effects started. A run that has nothing to do for a
// while leaves memory, and a timer or a letter brings it back.
//
// # Who may touch what
//
// One mutex guards the queues and the scheduling half of each run. The rest of
// a run belongs to the thread that has its turn, and methods of run and turn are
// called there, without the mutex. No read of the store and no user's expression
// runs under it.
//
// Loads happen on the writer's goroutine, between commits, and a run leaves
// memory only when its last change is stored. So a row that is loaded is never
// stale, and no run is in memory twice.
package engine

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gammazero/deque"

	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/vault"
)

// Parts are what an engine is made of.
type Parts struct {
	Store     *store.Store
	Cluster   *cluster.Member
	Vault     *vault.Vault
	Catalog   *catalog.Catalog
	Directory *directory.Directory
	Settings  *config.Settings
	Log       *slog.Logger
	// Gauge reads the memory in use and the free space on disk, in bytes.
	Gauge func() (memory, freeDisk int64, err error)
	// Crowded reports that many goroutines are waiting for a processor.
	Crowded func() bool
	// Act carries out a call. It blocks until the call or its context ends.
	Act func(context.Context, effect.Call) effect.Result
	// Tracer is nil while tracing is off.
	Tracer Tracer
}

// Hooks connect the engine to what is built on it.
type Hooks struct {
	// Emit publishes the event of an emit task.
	Emit func(context.Context, *directory.Org, Emission) error
	// Outbox is told that an org has new lifecycle events. It must not block.
	Outbox func(org int64)
}

// An Engine is safe for concurrent use.
type Engine struct {
	Parts
	hooks     Hooks
	shared    bool         // other nodes may use its store
	ledger    store.Ledger // of its task rate limit
	names     names
	booted    time.Time
	slow      slowLane
	keys      keyLocks
	following sync.Mutex // keeps an older reading of the shared settings from replacing a newer
	logging   sync.Mutex // makes events commit in the order of their numbers

	// calling ends when calls in flight have had their grace.
	calling   context.Context
	endCalls  context.CancelFunc
	stopping  chan struct{}
	goroutine sync.WaitGroup
	// open says that tasks may start without a permit, and throttled that the
	// system throttle is engaged. They change under mu.
	open, throttled atomic.Bool

	mu sync.Mutex
	company
	tenants   map[int64]*tenant
	watchers  map[int64][]watcher // by run
	lastID    int64
	accepting bool
	phase     phase
	throttle  flow.Throttle
	monitor   monitor
	delivery  deliveryGate

	work                 flow.Turns[*run]
	threads, wantThreads int
	turning              int // runs that have their turn
	idle                 sync.Cond
	gate                 gate
	calls                callSlots

	batch   []*change
	bulk    deque.Deque[*change] // one goes into each commit
	fetches []*run
	hungry  deque.Deque[*tenant]
	writing bool
	writer  sync.Cond
	quiet   sync.Cond
	commits Commits
	strides strides

	bytes      int64 // of all live runs
	largeBytes int64 // of the large ones
	residents  int64 // tenants that have live runs
	starved    []*tenant
}

type phase uint8

const (
	recovered phase = iota
	serving
	draining // starts nothing, and stores what it has
	stopped
)

// Open recovers an engine from its store. It starts nothing until Serve.
func Open(parts Parts) (*Engine, error) {
	e := &Engine{Parts: parts, booted: time.Now(), stopping: make(chan struct{}), tenants: map[int64]*tenant{}, slow: newSlowLane()}
	e.idle.L, e.writer.L, e.quiet.L = &e.mu, &e.mu, &e.mu
	e.calling, e.endCalls = context.WithCancel(context.Background())
	e.monitor.busy = map[*tenant]struct{}{}
	e.shared, e.watchers = !parts.Cluster.Alone(), map[int64][]watcher{}
	e.offers, e.tallies, e.reservations = map[int64]*offer{}, map[int64]tally{}, map[int64]*reservation{}
	e.accepting = parts.Settings.JobWorkerEnabled
	if err := e.recover(); err != nil {
		return nil, err
	}
	parts.Directory.Watch(e.orgChanged)
	parts.Catalog.Watch(e.workflowAdded)
	return e, nil
}

// Serve starts the writer and the threads.
func (e *Engine) Serve(hooks Hooks) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.hooks, e.phase = hooks, serving
	e.goroutine.Go(e.write)
	e.setWorkers(e.gate.limiter.Rate(), e.Settings.ThreadCount, e.Settings.TaskWorkerEnabled)
	e.logRate()
	e.resumeDelivery()
	now := time.Now()
	e.monitor.alarm.set(now.Add(busyPulse), e.pulse)
	if e.shared {
		e.listen()
		e.regroup(now)
	}
	for _, t := range e.tenants {
		if e.crave(t, now); t.cycles.again {
			e.suspectCycle(t)
		}
	}
}

// Drain refuses new runs, starts no more tasks and ends callers' waits.
func (e *Engine) Drain() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.phase == serving {
		e.phase = draining
		e.open.Store(false)
		close(e.stopping)
		e.standDown(time.Now())
	}
}

// Close drains, gives calls in flight until ctx ends, and stores everything.
// A call that is cut off is made again after the next boot.
func (e *Engine) Close(ctx context.Context) error {
	e.Drain()
	defer context.AfterFunc(ctx, e.endCalls)()
	e.mu.Lock()
	for e.phase == draining && (e.calls.running.Load() > 0 || e.work.Len() > 0 || e.turning > 0 || e.writing || e.writerHasWork()) {
		e.quiet.Wait()
	}
	e.phase = stopped
	e.idle.Broadcast()
	e.writer.Signal()
	e.gate.timer.Stop()
	e.monitor.alarm.Stop()
	for _, t := range e.tenants {
		t.stopTimers()
	}
	var ops store.Ops
	ops.Checkpoint(e.ledger, e.gate.limiter.Release(), e.gate.limiter.Memory())
	e.mu.Unlock()

	e.endCalls()
	e.goroutine.Wait()
	return e.Store.Commit(&ops)
}

// progressed lets Close look again at whether all is stored.
func (e *Engine) progressed() {
	if e.phase == draining {
		e.quiet.Signal()
	}
}
