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
func (e *Engine) Status(org *directory.Org) client.Status {
	status := client.Status{Version: version.String(), StartedAt: client.Time{Time: e.booted}, Workers: e.Workers()}
	e.mu.Lock()
	defer e.mu.Unlock()
	t := e.tenant(org, time.Now())
	status.RateLimit = e.rateLimit()
	status.Runs = client.RunCounts{
		Pending: t.backlog.Waiting(), InMemory: int64(len(t.live)),
		Completed: t.ended[store.Completed], Faulted: t.ended[store.Faulted], Cancelled: t.ended[store.Cancelled],
	}
	status.Tasks = client.TaskCounts{Ready: int64(t.ready.Len() + t.callWaiters.Len()), InFlight: int64(t.inFlight), Started: t.started.Load()}
	return status
}

// EndedTopLevel counts the runs that no other run started and that have ended
// since boot, and those of them that did not complete.
func (e *Engine) EndedTopLevel(org *directory.Org) (ended, failed int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	counts := e.tenant(org, time.Now()).endedTopLevel
	failed = counts[store.Faulted] + counts[store.Cancelled]
	return counts[store.Completed] + failed, failed
}

// Ready says why the node takes no new runs, or nil if it does.
func (e *Engine) Ready() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.closed()
}

const busiestSources = 100

// Usage returns how much of each quota an org is using.
func (e *Engine) Usage(org *directory.Org) client.Usage {
	p, creates := org.Plan, e.Catalog.Creates(org)
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	t := e.tenant(org, now)
	runs, sources := t.backlog.Uses(now, busiestSources)
	buffer := client.QuotaUse{Name: "buffer", Used: runs.Waiting}
	if p.Buffer != plan.None {
		buffer.Limit = strconv.FormatInt(int64(p.Buffer), 10)
	}
	quotas := []client.QuotaUse{
		{Name: "creates", Limit: spellRate(p.Creates), Used: creates},
		{Name: "emails", Limit: spellRate(p.Emails), Used: t.emails.Used(now)},
		buffer,
		{Name: flow.Runs, Limit: spellRate(p.Runs), Used: runs.Used, Waiting: runs.Waiting},
	}
	for _, use := range sources {
		quotas = append(quotas, client.QuotaUse{Name: flow.RunsPerSource, Source: use.Source, Limit: spellRate(p.RunsPerSource), Used: use.Used, Waiting: use.Waiting})
	}
	return client.Usage{Org: org.Name, Plan: p.Name, Quotas: quotas}
}

func spellRate(rate flow.Rate) string {
	if rate.Limit == 0 {
		return ""
	}
	return rate.String()
}
