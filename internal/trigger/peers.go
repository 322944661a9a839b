package trigger

import (
	"bytes"
	"errors"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/store"
)

const (
	// stagger parts the nodes' tries at one tick, so that most need only see that it is done.
	stagger = 200 * time.Millisecond
	// staleTries is how often something is done again that another node has forestalled.
	staleTries = 8
)

func (ts *Triggers) shared() bool { return ts.engine.Store.Shared() }

// again repeats an attempt whose commit finds that a record has changed since it was read.
func again(attempt func() error) (err error) {
	for range staleTries {
		if err = attempt(); !errors.Is(err, store.ErrStale) {
			break
		}
	}
	return err
}

// edit changes an org's triggers, as they are on all nodes.
func (ts *Triggers) edit(org int64, change func(*board) error) error {
	return ts.edits.Change(func() error {
		b := ts.board(org)
		b.mu.Lock()
		defer b.mu.Unlock()
		return again(func() error { return change(b) })
	})
}

// load brings the boards of some orgs, or with nil of all, into line with the store.
func (ts *Triggers) load(orgs []int64) error {
	rows, err := ts.engine.Store.Triggers(orgs)
	if err != nil {
		return err
	}
	stored := map[int64]map[string]store.Trigger{}
	for _, org := range orgs {
		stored[org] = map[string]store.Trigger{}
	}
	for _, row := range rows {
		if stored[row.Org] == nil {
			stored[row.Org] = map[string]store.Trigger{}
		}
		stored[row.Org][row.ID] = row
	}
	for org, rows := range stored {
		if err := ts.align(ts.board(org), rows); err != nil {
			return err
		}
	}
	return nil
}

func (ts *Triggers) align(b *board, rows map[string]store.Trigger) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for id, t := range b.triggers {
		if _, kept := rows[id]; !kept {
			b.remove(t)
		}
	}
	for id, row := range rows {
		if old := b.triggers[id]; old != nil && old.setAs(row) {
			continue
		}
		t, err := ts.build(row)
		if err != nil {
			return err
		}
		b.install(t)
		if ts.start(t); t.workflow != nil {
			ts.followLater(t.workflow)
		}
	}
	return nil
}

func (t *trigger) setAs(row store.Trigger) bool {
	return t.row.State == row.State && t.row.Workflow == row.Workflow && bytes.Equal(t.row.Spec, row.Spec) && bytes.Equal(t.row.Key, row.Key)
}

// followLater does what the node that applied a version leaves undone if it dies just then.
func (ts *Triggers) followLater(w *catalog.Workflow) { ts.spawn(func() { ts.follow(w) }) }

// latest is a trigger's snapshot with the last firing of any node. For a
// schedule, it makes ops fail should there be another before they commit.
// ErrStale says that another node has edited it.
func (ts *Triggers) latest(t *trigger, ops *store.Ops) (store.Trigger, error) {
	row := t.snapshot()
	if !ts.shared() {
		return row, nil
	}
	stored, err := ts.engine.Store.Trigger(row.Org, row.ID)
	if errors.Is(err, store.ErrNotFound) || err == nil && !t.setAs(stored) {
		return row, store.ErrStale
	}
	if row.Firing = stored.Firing; t.ticks() {
		ops.RequireFiring(row)
	}
	return row, err
}

// vouch makes ops fail if another node has edited the trigger.
func (ts *Triggers) vouch(t *trigger, ops *store.Ops) {
	if ts.shared() {
		ops.RequireSettings(t.snapshot())
	}
}

// deference is how long after a tick this node fires it, unless an older one has.
func (ts *Triggers) deference() (wait time.Duration) {
	for _, node := range ts.engine.Cluster.Nodes() {
		if node.ID < ts.engine.Cluster.ID() && node.Role != cluster.Front {
			wait += stagger
		}
	}
	return wait
}

// survey learns, for views, what other nodes have done with one of an org's
// triggers, or with no id all. If it cannot, they show what this node knows.
func (ts *Triggers) survey(org int64, id string) {
	if !ts.shared() || ts.edits.Refresh() != nil {
		return
	}
	var rows []store.Trigger
	if id == "" {
		rows, _ = ts.engine.Store.Triggers([]int64{org})
	} else if row, err := ts.engine.Store.Trigger(org, id); err == nil {
		rows = append(rows, row)
	}
	failures, _ := ts.engine.Store.Failures(org, id)
	b := ts.board(org)
	b.mu.RLock()
	defer b.mu.RUnlock()
	note := func(id string, write func(*trigger)) {
		if t := b.triggers[id]; t != nil {
			t.mu.Lock()
			defer t.mu.Unlock()
			write(t)
		}
	}
	for _, row := range rows {
		note(row.ID, func(t *trigger) { t.surveyed = row.Firing })
	}
	for _, f := range failures {
		note(f.Subject, func(t *trigger) {
			if t.lastError == nil || t.lastError.At.UnixMicro() < f.At {
				t.lastError = &client.Failure{At: *moment(f.At), Message: f.Message}
			}
		})
	}
}

// fail notes a trigger's last error.
func (ts *Triggers) fail(t *trigger, err error) {
	now := time.Now()
	t.mu.Lock()
	t.lastError = &client.Failure{At: client.Time{Time: now}, Message: err.Error()}
	t.mu.Unlock()
	if ts.shared() {
		ts.unshared.Store(t, store.Failure{Org: t.row.Org, Subject: t.row.ID, Message: err.Error(), At: now.UnixMicro()})
	}
}

// shareFailures goes at the pace of polling, since anyone can make a hook fail.
func (ts *Triggers) shareFailures() {
	var ops store.Ops
	for t := range ts.unshared.Range {
		if f, _ := ts.unshared.LoadAndDelete(t); t.(*trigger).life.Err() == nil {
			ops.PutFailure(f.(store.Failure))
		}
	}
	if ops.Len() > 0 {
		_ = ts.engine.Store.Commit(&ops) // this node still shows them
	}
}
