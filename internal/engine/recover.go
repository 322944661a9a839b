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
	limitsQuota = "limits" // its keys are a limit's name, a space and a key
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
	if err := e.restoreLimiter(now); err != nil {
		return err
	}
	if err := (restoration{e, e.Store.Reader, now}).restore(); err != nil {
		return err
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

func (e *Engine) restoreLimiter(now time.Time) error {
	var tasks []flow.Grant
	if err := visit(e.Store.Grants(tasksQuota, now), func(g store.Grant) { tasks = append(tasks, g.Grant) }); err != nil {
		return err
	}
	rate := flow.Rate{Limit: int64(e.Settings.RateLimit), Period: time.Duration(e.Settings.RateLimitPeriod) * time.Second}
	e.gate.limiter = flow.NewLimiter(now, rate, tasks)
	return nil
}

// tenantOf also finds an org that has been deleted, and left records behind.
func (e *Engine) tenantOf(org int64) *tenant { return e.tenant(e.Directory.OrgByID(org), e.booted) }
