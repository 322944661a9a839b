package trigger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/store"
)

// The kinds of trigger. Each is the first part of its triggers' ids.
const (
	everyKind  = "every"
	cronKind   = "cron"
	afterKind  = "after"
	onKind     = "on"
	hookKind   = "hook"
	pickupKind = "pickup"
)

type trigger struct {
	kind, name string
	// Which of these is set depends on the kind.
	workflow *catalog.Workflow
	hook     client.HookSpec
	pickup   client.PickupSpec

	// life ends when it is replaced or removed.
	life   context.Context
	retire context.CancelFunc
	begun  sync.Once // an edit and Serve may both start it

	mu        sync.Mutex
	row       store.Trigger // only its Firing changes
	surveyed  store.Firing  // as stored, for views
	heldBy    string
	lastError *client.Failure
	timer     *time.Timer
}

func (ts *Triggers) build(row store.Trigger) (t *trigger, err error) {
	t = &trigger{row: row, workflow: ts.engine.Catalog.ByID(row.Workflow)}
	if t.workflow == nil && row.Workflow != 0 {
		return nil, fmt.Errorf("%w: the workflow of the trigger %s could not be read", store.ErrUnavailable, row.ID)
	}
	t.life, t.retire = context.WithCancel(ts.life)
	switch t.kind, t.name, _ = strings.Cut(row.ID, ":"); t.kind {
	case hookKind:
		err = json.Unmarshal(row.Spec, &t.hook)
	case pickupKind:
		err = json.Unmarshal(row.Spec, &t.pickup)
	}
	return t, err
}

func (t *trigger) enabled() bool { return t.row.State == store.TriggerEnabled }

// ticks reports whether it fires by the clock.
func (t *trigger) ticks() bool {
	return t.kind == everyKind || t.kind == cronKind || t.kind == afterKind
}

func (t *trigger) snapshot() store.Trigger {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.row
}

// fired notes a firing that is on disk.
func (t *trigger) fired(f store.Firing) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.heldBy = ""; f.LastRun == 0 || f.LastRun > t.row.LastRun {
		t.row.Firing = f
	}
}

// hold says what keeps a trigger from firing, or with nil that nothing does.
func (ts *Triggers) hold(t *trigger, cause error) {
	t.mu.Lock()
	was := t.heldBy
	if t.heldBy = ""; cause != nil {
		t.heldBy = cause.Error()
	}
	t.mu.Unlock()
	if cause != nil {
		if ts.fail(t, cause); was == "" {
			ts.engine.Log.Warn("A trigger is held", "org", ts.engine.Directory.OrgByID(t.row.Org).Name, "trigger", t.row.ID, "error", cause)
		}
	}
}

// start sets going a trigger that fires by itself.
func (ts *Triggers) start(t *trigger) {
	switch {
	case !t.enabled() || !ts.fires():
	case t.ticks():
		ts.spawn(func() { t.begun.Do(func() { ts.plan(t) }) })
	case t.kind == pickupKind:
		ts.spawn(func() { t.begun.Do(func() { ts.watch(t) }) })
	}
}

var errRetired = errors.New("the trigger has been changed or stopped")

// fire starts runs for a trigger that is still current, and records next as its next time.
// What also adds to the commit comes before that.
func (ts *Triggers) fire(t *trigger, starts []engine.Start, next int64, also func(engine.Receipt, *store.Ops)) (_ []int64, err error) {
	b := ts.board(t.row.Org)
	defer func() {
		if errors.Is(err, store.ErrStale) && ts.edits.Refresh() == nil && !b.has(t) {
			err = errRetired
		}
	}()
	b.mu.RLock()
	defer b.mu.RUnlock()
	if b.triggers[t.row.ID] != t {
		return nil, errRetired
	}
	firing := store.Firing{NextAt: next, LastAt: time.Now().UnixMicro()}
	receipt, err := ts.engine.Submit(ts.engine.Directory.OrgByID(t.row.Org), engine.Intake{Starts: starts, Also: func(r engine.Receipt, ops *store.Ops) {
		firing.LastRun = r.Runs[len(r.Runs)-1]
		ts.vouch(t, ops)
		also(r, ops)
		ops.SetFiring(t.row.Org, t.row.ID, firing)
	}})
	if err == nil {
		t.fired(firing)
	}
	return receipt.Runs, err
}

// replace stores a trigger along with ops, and sets it going. It is part of an edit.
func (ts *Triggers) replace(b *board, row store.Trigger, ops *store.Ops) (*trigger, error) {
	t, err := ts.build(row)
	if err != nil {
		return nil, err
	}
	ops.PutTrigger(&row)
	if err := ts.edits.Commit(row.Org, ops); err != nil {
		t.retire()
		return nil, err
	}
	b.install(t)
	ts.start(t)
	return t, nil
}

// drop is replace with nothing.
func (ts *Triggers) drop(b *board, t *trigger, ops *store.Ops) error {
	if ops.DeleteTrigger(t.row.Org, t.row.ID); ts.shared() {
		ops.DeleteFailure(t.row.Org, t.row.ID)
	}
	err := ts.edits.Commit(t.row.Org, ops)
	if err == nil {
		b.remove(t)
	}
	return err
}
