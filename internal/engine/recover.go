package engine

import (
	"os"
	"path/filepath"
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
	e.doubts = doubts{now.UnixMicro(), map[grantKey]bool{}}
	if e.names, err = loadNames(e.Store); err != nil {
		return err
	}
	if e.lastID, err = e.Store.LastRunID(); err != nil {
		return err
	}
	for _, org := range e.Directory.Orgs() {
		if t := e.tenant(org, now); !e.shared { // a sweep finds what there is for a node among others
			t.runningFrom, t.timerAt, t.hasLetters = 1, 1, true
		}
	}
	if err := e.restoreLimiter(now); err != nil {
		return err
	}
	if e.Cluster.IsSteward() {
		e.mu.Lock()
		err := e.takeOver()
		if e.mu.Unlock(); err != nil {
			return err
		}
	}
	if err := e.restoreThrottle(now); err != nil {
		return err
	}
	return e.readSettings(true)
}

// unstageAll completes the batches that a crash has left half done.
func (e *Engine) unstageAll() error {
	staged, err := e.Store.Staged()
	if err != nil || len(staged) == 0 {
		return err
	}
	var ops store.Ops
	for _, rows := range staged {
		ops.Unstage(rows)
	}
	if err = e.Store.Commit(&ops); err != nil {
		return err
	}
	last := staged[len(staged)-1]
	e.PassID(last[len(last)-1].ID)
	return nil
}

func (e *Engine) restoreLimiter(now time.Time) error {
	if e.ledger.Quota = tasksQuota; e.shared {
		// Each node has a limit of its own, and is the same node after a restart if it has the same folder.
		host, _ := os.Hostname()
		folder, _ := filepath.Abs(e.Settings.Data)
		e.ledger.Key = host + " " + folder
	}
	var ops store.Ops
	ops.SpendReservation(e.ledger, now)
	if err := e.Store.Commit(&ops); err != nil {
		return err
	}
	var tasks []flow.Grant
	err := visit(e.Store.Grants(tasksQuota, now), func(g store.Grant) {
		if g.Key == e.ledger.Key || g.Key == "" {
			tasks = append(tasks, g.Grant)
		}
	})
	if err != nil {
		return err
	}
	rate := flow.Rate{Limit: int64(e.Settings.RateLimit), Period: time.Duration(e.Settings.RateLimitPeriod) * time.Second}
	e.gate.limiter = flow.NewLimiter(now, rate, tasks)
	return nil
}
