// Package trigger starts runs from events, schedules, hooks and folders.
//
// Whatever a trigger must remember about a firing (its next time, a delivery's
// id, a file that it took, a partial match) is written in the commit that
// accepts the run. So there is no moment at which a crash leaves one without the other.
//
// A trigger's settings never change. An edit retires it and installs another,
// under its org's write lock, and a firing holds the read lock from checking
// that its trigger is current until its commit. So once an edit has returned,
// the old settings start nothing.
//
// Other nodes hear of an edit a moment later, so on a shared store a firing's
// commit also requires that the settings, and all else that it rests on, still hold.
package trigger

import (
	"context"
	"maps"
	"sync"

	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/cluster/mirror"
	"github.com/weir/weir/internal/engine"
)

// Options say what a node's triggers may do.
type Options struct {
	// Unscheduled leaves out what fires by the clock or from folders.
	Unscheduled bool
	// Private lists the node's own folders, which no pickup may touch.
	Private []string
}

// Triggers holds those of every org. It is safe for concurrent use.
type Triggers struct {
	engine  *engine.Engine
	options Options
	claims  claims
	batons  batons
	edits   *mirror.Mirror
	// unshared maps a trigger to its last failure, until that is stored for other nodes.
	unshared sync.Map

	// life ends when nothing is to fire in the background any more.
	life context.Context
	end  context.CancelFunc

	mu      sync.Mutex
	boards  map[int64]*board
	serving bool
	work    sync.WaitGroup
}

// Open loads the triggers, and brings them into line with the definitions,
// which a crash can have left ahead. No clock runs until Serve.
func Open(e *engine.Engine, options Options) (_ *Triggers, err error) {
	ts := &Triggers{engine: e, options: options, boards: map[int64]*board{}, batons: batons{engine: e, newest: map[int64]*turn{}}}
	ts.life, ts.end = context.WithCancel(context.Background())
	if ts.edits, err = mirror.New(e.Store, e.Cluster, "triggers", ts.load); err != nil {
		return nil, err
	}
	if err := ts.load(nil); err != nil {
		return nil, err
	}
	ts.followAll()
	e.Catalog.OnApply(ts.follow)
	return ts, nil
}

// Serve starts the schedules and the pickups. The engine must be serving.
func (ts *Triggers) Serve() {
	ts.mu.Lock()
	ts.serving = true
	boards := maps.Clone(ts.boards)
	ts.mu.Unlock()
	if ts.shared() {
		ts.edits.Follow()
		ts.engine.Cluster.OnHint("trigger failures", ts.shareFailures)
		ts.engine.Catalog.Watch(ts.followLater)
		ts.spawn(ts.followAll)
	}
	for _, b := range boards {
		b.mu.Lock()
		for _, t := range b.triggers {
			ts.start(t)
		}
		b.mu.Unlock()
	}
}

// Stop ends the schedules and the pickups. Events are still taken.
func (ts *Triggers) Stop() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.serving = false
	ts.end()
}

// Close stops, and waits for the firings that are under way.
func (ts *Triggers) Close() {
	ts.Stop()
	ts.work.Wait()
}

// fires reports whether this node runs schedules and pickups.
func (ts *Triggers) fires() bool {
	return !ts.options.Unscheduled && ts.engine.Cluster.Role() != cluster.Front
}

// spawn does work in the background, unless the triggers have stopped.
func (ts *Triggers) spawn(work func()) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.serving {
		ts.work.Go(work)
	}
}

func (ts *Triggers) board(org int64) *board {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.boards[org] == nil {
		ts.boards[org] = &board{triggers: map[string]*trigger{}, byType: map[string][]*trigger{}}
	}
	return ts.boards[org]
}

// Memory is how long triggers need an event or a delivery after it has come: to
// know a repeat of it, and to complete a match that holds it.
const Memory = max(duplicateWindow, matchLife)
