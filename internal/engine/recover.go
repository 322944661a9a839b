package engine

import (
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// The quotas under which grants are stored.
const (
	tasksQuota  = "tasks"
	runsQuota   = "runs"
	emailsQuota = "emails"
)

// recover rebuilds the lanes and the windows. It loads no run: the writer does
// that as memory allows, just as it does later.
func (e *Engine) recover() (err error) {
	now := time.Now()
	if e.names, err = loadNames(e.Store); err != nil {
		return err
	}
	if err := e.finishWrites(now); err != nil {
		return err
	}
	if e.lastID, err = e.Store.LastRunID(); err != nil {
		return err
	}
	for _, org := range e.Directory.Orgs() {
		t := e.tenant(org, now)
		t.runningFrom, t.timerAt, t.hasLetters = 1, 1, true
	}
	if err := e.restoreWindows(now); err != nil {
		return err
	}
	for lane, err := range e.Store.Lanes() {
		if err != nil {
			return err
		}
		e.tenantOf(lane.Org).backlog.RestoreLane(now, lane.Lane, lane.Waiting, lane.Oldest, lane.LastPlace)
		e.markBusy(e.tenantOf(lane.Org), now)
	}
	if err := e.restoreDelivery(); err != nil {
		return err
	}
	return e.restoreThrottle(now)
}

// finishWrites completes what a crash can leave half done by design.
func (e *Engine) finishWrites(now time.Time) error {
	staged, err := e.Store.Staged()
	if err != nil {
		return err
	}
	var ops store.Ops
	for _, rows := range staged {
		ops.Unstage(rows)
	}
	ops.SpendReservation(now)
	return e.Store.Commit(&ops)
}

func (e *Engine) restoreWindows(now time.Time) error {
	var tasks []flow.Grant
	restorers := map[string]func(store.Grant){
		tasksQuota:  func(g store.Grant) { tasks = append(tasks, g.Grant) },
		runsQuota:   func(g store.Grant) { e.tenantOf(g.Org).backlog.RestoreStart(now, g.Key, g.Grant, g.Memory) },
		emailsQuota: func(g store.Grant) { e.tenantOf(g.Org).emails.Restore(now, g.Grant, g.Memory) },
	}
	for quota, restore := range restorers {
		for g, err := range e.Store.Grants(quota, now) {
			if err != nil {
				return err
			}
			restore(g)
		}
	}
	rate := flow.Rate{Limit: int64(e.Settings.RateLimit), Period: time.Duration(e.Settings.RateLimitPeriod) * time.Second}
	e.gate.limiter = flow.NewLimiter(now, rate, tasks)
	return nil
}

// tenantOf also finds an org that has been deleted, and left records behind.
func (e *Engine) tenantOf(org int64) *tenant { return e.tenant(e.Directory.OrgByID(org), e.booted) }
