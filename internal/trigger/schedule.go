package trigger

import (
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

const (
	// retryAfter is how soon what was refused, or could not be stored, is tried again.
	retryAfter = time.Second
	// longestSleep bounds how late a tick is when the clock is set or the machine has slept.
	longestSleep = time.Minute
)

// firstTick is a schedule's first after a time, or 0 if the clock does not decide it.
func firstTick(kind string, s *workflow.Schedule, since time.Time) int64 {
	switch kind {
	case everyKind:
		return since.Add(s.Every).UnixMicro()
	case cronKind:
		if next := s.Cron.Next(since); !next.IsZero() {
			return next.UnixMicro()
		}
	}
	return 0
}

// plan sets the timer for a schedule's next tick.
func (ts *Triggers) plan(t *trigger) {
	if t.kind == afterKind && !ts.awaitLastRun(t) {
		return
	}
	if next := t.snapshot().NextAt; next != 0 {
		ts.sleep(t, time.Until(time.UnixMicro(next))+ts.deference())
	}
}

func (ts *Triggers) sleep(t *trigger, d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.life.Err() == nil {
		t.timer = time.AfterFunc(min(d, longestSleep), func() { ts.spawn(func() { ts.tick(t) }) })
	}
}

// tick starts one run, however many ticks are overdue.
func (ts *Triggers) tick(t *trigger) {
	now, due, s := time.Now(), time.UnixMicro(t.snapshot().NextAt), t.workflow.Def.Schedule
	if due.After(now) || t.life.Err() != nil {
		ts.sleep(t, due.Sub(now)+ts.deference())
		return
	}
	since := now
	if t.kind == everyKind {
		since = now.Add(-(now.Sub(due) % s.Every)) // keeps the rhythm
	}
	start := engine.Start{Workflow: t.workflow, Input: value.Of(map[string]any{}), Source: t.row.ID}
	var unfired store.Ops
	last, err := ts.latest(t, &unfired)
	if err == nil && !t.overtaken(last.Firing) {
		_, err = ts.fire(t, []engine.Start{start}, firstTick(t.kind, s, since), func(_ engine.Receipt, ops *store.Ops) { ops.Append(&unfired) })
	}
	if errors.Is(err, store.ErrStale) {
		err = ts.edits.Refresh() // another node has fired it, or edited it
	}
	if err == nil {
		ts.plan(t)
	} else if t.life.Err() == nil {
		ts.hold(t, err)
		ts.sleep(t, retryAfter)
	}
}

// overtaken takes on the stored firing, if another node has fired or moved the tick.
func (t *trigger) overtaken(stored store.Firing) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if stored.LastRun == t.row.LastRun && (t.kind == afterKind || stored.NextAt == t.row.NextAt) {
		return false
	}
	t.row.Firing, t.heldBy = stored, ""
	return true
}

// awaitLastRun sets the next time of an after schedule, once its last run has
// ended. That time is never stored, since the run's own row says it.
func (ts *Triggers) awaitLastRun(t *trigger) bool {
	e, last := ts.engine, t.snapshot().LastRun
	due := time.Now()
	for last != 0 && t.life.Err() == nil {
		run, err := e.Run(t.life, e.Directory.OrgByID(t.row.Org), e.Name(last), 24*time.Hour)
		if hasStatus(err, http.StatusNotFound) {
			break
		}
		if ts.hold(t, err); err == nil && run.Ended() {
			due = run.EndedAt.Add(*t.workflow.Def.Schedule.After)
			break
		}
		t.pause(retryAfter)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.row.NextAt = due.UnixMicro()
	return t.life.Err() == nil
}

// pause waits for a time, or until the trigger is retired.
func (t *trigger) pause(d time.Duration) {
	select {
	case <-time.After(d):
	case <-t.life.Done():
	}
}
