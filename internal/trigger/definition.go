package trigger

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

func declares(s *workflow.Schedule, kind string) bool {
	return s != nil && map[string]bool{everyKind: s.Every > 0, cronKind: s.Cron != nil, afterKind: s.After != nil, onKind: s.On != nil}[kind]
}

// follow makes a workflow's triggers those of its newest version.
func (ts *Triggers) follow(w *catalog.Workflow) {
	b := ts.board(w.Org)
	b.mu.Lock()
	defer b.mu.Unlock()
	var failure error
	for _, kind := range []string{everyKind, cronKind, afterKind, onKind} {
		id := kind + ":" + strings.ReplaceAll(w.Name, "/", ":")
		old := b.triggers[id]
		if err := ts.followKind(b, w, kind, id, old); err != nil {
			if failure = err; old != nil {
				old.retire() // better late than the wrong version
				ts.hold(old, fmt.Errorf("the schedule of version %s is not stored yet: %w", w.Version, err))
			}
		}
	}
	if failure != nil {
		ts.engine.Log.Error("Storing a schedule failed, and will be tried again", "workflow", w.Name, "error", failure)
		time.AfterFunc(retryAfter, func() {
			ts.spawn(func() {
				newest, _ := ts.engine.Catalog.Find(w.Org, w.Name, "")
				ts.follow(newest)
			})
		})
	}
}

func (ts *Triggers) followKind(b *board, w *catalog.Workflow, kind, id string, old *trigger) error {
	wanted := declares(w.Def.Schedule, kind)
	if old == nil && !wanted || old != nil && workflow.CompareVersions(old.workflow.Version, w.Version) >= 0 {
		return nil
	}
	var ops store.Ops
	if old != nil && kind == onKind && (!wanted || !bytes.Equal(scope(old.workflow), scope(w))) {
		ops.DeleteMatches(scope(old.workflow))
	}
	if !wanted {
		return ts.drop(b, old, &ops)
	}
	row := store.Trigger{Org: w.Org, ID: id, Workflow: w.ID}
	if old != nil && old.row.State != store.TriggerDeleted {
		row.State, row.Firing = old.row.State, old.snapshot().Firing
	}
	// Counting from when the version was stored gives a boot the same answer.
	if since := time.UnixMicro(max(w.CreatedAt, row.LastAt)); row.NextAt == 0 || !keepsTick(kind, old.workflow, w, time.UnixMicro(row.NextAt), since) {
		row.NextAt = firstTick(kind, w.Def.Schedule, since)
	}
	_, err := ts.replace(b, row, &ops)
	return err
}

// keepsTick reports whether the old version's next tick is also the new one's,
// so that applying a version neither skips a tick nor shifts the rhythm.
func keepsTick(kind string, old, w *catalog.Workflow, tick, since time.Time) bool {
	switch s := w.Def.Schedule; kind {
	case everyKind:
		return s.Every == old.Def.Schedule.Every
	case cronKind:
		return !tick.After(since) && s.Cron.Next(tick.Add(-time.Second)).Equal(tick)
	}
	return false
}

// declared returns a part of the schedule as its author wrote it.
func declared(w *catalog.Workflow, part string) any {
	schedule, _ := w.Def.Document["schedule"].(map[string]any)
	return schedule[part]
}
