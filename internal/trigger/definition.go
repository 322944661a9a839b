package trigger

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

func declares(s *workflow.Schedule, kind string) bool {
	return s != nil && map[string]bool{everyKind: s.Every > 0, cronKind: s.Cron != nil, afterKind: s.After != nil, onKind: s.On != nil}[kind]
}

var declarable = []string{everyKind, cronKind, afterKind, onKind}

func idOf(kind string, w *catalog.Workflow) string {
	return kind + ":" + strings.ReplaceAll(w.Name, "/", ":")
}

// lags reports whether the trigger of a kind is not yet as a version declares it. The board is locked.
func (b *board) lags(kind string, w *catalog.Workflow) bool {
	if old := b.triggers[idOf(kind, w)]; old != nil {
		return workflow.CompareVersions(old.workflow.Version, w.Version) < 0
	}
	return declares(w.Def.Schedule, kind)
}

func (ts *Triggers) newest(w *catalog.Workflow) *catalog.Workflow {
	versions := ts.engine.Catalog.Versions(w.Org, w.Name)
	return versions[len(versions)-1]
}

func (ts *Triggers) followAll() {
	for _, org := range ts.engine.Directory.Orgs() {
		for _, w := range ts.engine.Catalog.Newest(org.ID) {
			ts.follow(w)
		}
	}
}

// follow makes a workflow's triggers those of its newest version.
func (ts *Triggers) follow(w *catalog.Workflow) {
	b := ts.board(w.Org)
	lagging := func() []string {
		return slices.DeleteFunc(slices.Clone(declarable), func(kind string) bool { return !b.lags(kind, w) })
	}
	w = ts.newest(w)
	b.mu.RLock()
	behind := len(lagging()) > 0
	b.mu.RUnlock()
	if !behind {
		return
	}
	failure := ts.edit(w.Org, func(*board) (err error) {
		if err := ts.engine.Catalog.Refresh(); err != nil {
			return err
		}
		w = ts.newest(w)
		for _, kind := range lagging() {
			err = errors.Join(err, ts.followKind(b, w, kind))
		}
		return err
	})
	if failure == nil {
		return
	}
	b.mu.RLock()
	defer b.mu.RUnlock()
	for _, kind := range lagging() {
		if old := b.triggers[idOf(kind, w)]; old != nil {
			old.retire() // better late than the wrong version
			ts.hold(old, fmt.Errorf("the schedule of version %s is not stored yet: %w", w.Version, failure))
		}
	}
	ts.engine.Log.Error("Storing a schedule failed, and will be tried again", "workflow", w.Name, "error", failure)
	time.AfterFunc(retryAfter, func() { ts.followLater(w) })
}

func (ts *Triggers) followKind(b *board, w *catalog.Workflow, kind string) error {
	id := idOf(kind, w)
	old, wanted := b.triggers[id], declares(w.Def.Schedule, kind)
	var ops store.Ops
	if old != nil && kind == onKind && (!wanted || !bytes.Equal(scope(old.workflow), scope(w))) {
		ops.DeleteMatches(scope(old.workflow))
	}
	if !wanted {
		return ts.drop(b, old, &ops)
	}
	row := store.Trigger{Org: w.Org, ID: id, Workflow: w.ID}
	if old != nil && old.row.State != store.TriggerDeleted {
		last, err := ts.latest(old, &ops)
		if err != nil {
			return err
		}
		row.State, row.Firing = last.State, last.Firing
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
