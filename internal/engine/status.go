package engine

import (
	"strconv"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/version"
)

// Status returns the state of the node, with one org's counts.
func (e *Engine) Status(org *directory.Org) (client.Status, error) {
	status := client.Status{Version: version.String(), StartedAt: client.Time{Time: e.booted}, Workers: e.Workers()}
	backlog, pending, err := e.viewBacklog(org)
	status.Backlog = backlog
	e.mu.Lock()
	defer e.mu.Unlock()
	t := e.tenant(org, time.Now())
	status.RateLimit, status.Throttle = e.rateLimit(), e.viewThrottle()
	status.Runs = client.RunCounts{
		Pending: pending, InMemory: int64(len(t.live)), Active: e.active(t),
		Completed: t.ended[store.Completed], Faulted: t.ended[store.Faulted], Cancelled: t.ended[store.Cancelled],
	}
	status.Tasks = client.TaskCounts{Ready: int64(t.ready.Len() + t.callWaiters.Len()), InFlight: int64(t.inFlight), Started: t.started.Load()}
	return status, err
}

// Progress counts, since boot, the ended runs that no other run started, those
// of them that did not complete, and the tasks started.
func (e *Engine) Progress(org *directory.Org) (ended, failed, tasks int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	t := e.tenant(org, time.Now())
	counts := t.endedTopLevel
	failed = counts[store.Faulted] + counts[store.Cancelled]
	return counts[store.Completed] + failed, failed, t.started.Load()
}

// viewBacklog says what holds the newest waiting run, and where the backlog is heading.
func (e *Engine) viewBacklog(org *directory.Org) (backlog client.Backlog, pending int64, err error) {
	newest, err := collect(e.Store.Runs(store.Filter{Org: org.ID, Statuses: []store.Status{store.Pending}, Limit: 1}))
	if len(newest) > 0 {
		backlog.HeldBy, err = e.hold(org, newest[0], 0)
	}
	f, silence := e.consult(org, question{Trend: true}, viewPatience)
	if silence != nil { // the rest of the status is most wanted then
		e.mu.Lock()
		f.Trend.Waiting = e.tallies[org.ID].Waiting
		e.mu.Unlock()
	}
	now := time.Now()
	backlog.Arriving, backlog.Starting, pending = f.Trend.Arriving, f.Trend.Starting, f.Trend.Waiting
	switch hold, shrinking := backlog.HeldBy, backlog.Starting-backlog.Arriving; {
	case hold == nil:
	case backlog.Arriving == 0 && hold.EstimatedStart != nil:
		backlog.EmptyAt = hold.EstimatedStart // a quota starts runs in bursts, which a rate of late would miss
	case shrinking > 0:
		backlog.EmptyAt = optional(now.Add(time.Duration(min(float64(pending)/shrinking, 1e9) * float64(time.Second))))
		if last := hold.EstimatedStart; last != nil && last.After(backlog.EmptyAt.Time) {
			backlog.EmptyAt = last // the burst that a quota has just let through will not go on
		}
	}
	return backlog, pending, err
}

// A trendState is the size of a backlog, and how many runs a second come into it and leave it.
type trendState struct {
	Waiting            int64
	Arriving, Starting float64
}

func (t *tenant) trendState(now time.Time) trendState {
	s := trendState{Waiting: t.backlog.Waiting()}
	if t.busy {
		s.Arriving, s.Starting = t.trend.Rates(t.tally(now))
	}
	return s
}

const busiestSources = 100

// Usage returns how much of each quota an org is using.
func (e *Engine) Usage(org *directory.Org) (client.Usage, error) {
	creates := client.QuotaUse{Name: "creates", Limit: spellRate(org.Plan.Creates), Used: e.Catalog.Creates(org)}
	f, err := e.consult(org, question{Usage: true}, viewPatience)
	return client.Usage{Org: org.Name, Plan: org.Plan.Name, Quotas: append([]client.QuotaUse{creates}, f.Usage...)}, err
}

func (t *tenant) usage(now time.Time) []client.QuotaUse {
	p := t.org.Load().Plan
	runs, sources := t.backlog.Uses(now, busiestSources)
	buffer := client.QuotaUse{Name: "buffer", Used: runs.Waiting}
	if p.Buffer != plan.None {
		buffer.Limit = strconv.FormatInt(int64(p.Buffer), 10)
	}
	quotas := []client.QuotaUse{
		{Name: "emails", Limit: spellRate(p.Emails), Used: t.emails.Used(now)},
		buffer,
		{Name: flow.Runs, Limit: spellRate(p.Runs), Used: runs.Used, Waiting: runs.Waiting},
	}
	for _, use := range sources {
		quotas = append(quotas, client.QuotaUse{Name: flow.RunsPerSource, Source: use.Source, Limit: spellRate(p.RunsPerSource), Used: use.Used, Waiting: use.Waiting})
	}
	return quotas
}

func spellRate(rate flow.Rate) string {
	if rate.Limit == 0 {
		return ""
	}
	return rate.String()
}

// active counts the runs that would make progress with no help from outside and
// no passing of time beyond their limits. Draining waits for these.
func (e *Engine) active(t *tenant) int64 {
	n := e.waiting(t)
	for _, r := range t.live {
		if r.lane == "" && (r.busy || r.queued || r.saving || r.loading || r.tickets > 0 || r.saved.Status == store.Running) {
			n++
		}
	}
	if t.runningFrom != 0 || t.rewinds > 0 || t.hasLetters || t.timersBehind || t.deliveries.backlog > 0 || len(t.grants) > 0 || t.waiters.Any() {
		n++ // at least one more is on disk
	}
	return n
}

// ActiveEverywhere counts the active runs of all orgs on all nodes. Runs move
// between nodes, so only one reading of the store can show that there are none.
func (e *Engine) ActiveEverywhere() (int64, error) {
	if !e.shared {
		return e.ActiveRuns(), nil
	}
	activity, err := e.Store.Activity(time.Now())
	if !activity.Queued {
		return activity.Started, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	var pending int64
	for _, t := range e.tenants {
		pending += e.waiting(t)
	}
	return activity.Started + max(pending, 1), err
}

// ActiveRuns counts the active runs of all orgs that this node knows of.
func (e *Engine) ActiveRuns() (n int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, t := range e.tenants {
		n += e.active(t)
	}
	return n
}
