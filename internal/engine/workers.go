package engine

import (
	"fmt"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/problem"
)

// RateLimit returns the node's task rate limit.
func (e *Engine) RateLimit() client.RateLimit {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.rateLimit()
}

func (e *Engine) rateLimit() client.RateLimit {
	rate := e.gate.limiter.Rate()
	return client.RateLimit{RateLimit: int(rate.Limit), RateLimitPeriod: int(rate.Period / time.Second), ThreadCount: e.wantThreads}
}

// SetRateLimit changes the task rate limit at once, until the next boot.
func (e *Engine) SetRateLimit(change client.RateLimitChange) (client.RateLimit, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	limit := e.rateLimit()
	for field, given := range map[*int]*int{&limit.RateLimit: change.RateLimit, &limit.RateLimitPeriod: change.RateLimitPeriod, &limit.ThreadCount: change.ThreadCount} {
		if given != nil {
			*field = *given
		}
	}
	if err := config.CheckRate(limit.RateLimit, limit.RateLimitPeriod, limit.ThreadCount); err != nil {
		return client.RateLimit{}, problem.Invalid("%v", err)
	}
	e.setWorkers(flow.Rate{Limit: int64(limit.RateLimit), Period: time.Duration(limit.RateLimitPeriod) * time.Second}, limit.ThreadCount, e.gate.active)
	e.logRate()
	return limit, nil
}

// logRate writes the two lines that operators search for.
func (e *Engine) logRate() {
	limit := e.rateLimit()
	if limit.RateLimit == 0 {
		e.Log.Info("Task rate limit disabled")
	} else {
		e.Log.Info(fmt.Sprintf("Task rate limit enabled at %d tasks per %d seconds", limit.RateLimit, limit.RateLimitPeriod))
	}
	e.Log.Info(fmt.Sprintf("Number of task workers: %d", limit.ThreadCount))
}

func (e *Engine) setWorkers(rate flow.Rate, threads int, active bool) {
	now := time.Now()
	memory := e.gate.limiter.Memory()
	if e.gate.limiter.Set(now, rate); e.gate.limiter.Memory() > memory {
		c := new(change)
		c.ops.RememberGrants(0, tasksQuota, now, e.gate.limiter.Memory())
		e.submit(c)
	}
	active = active && e.Cluster.Role() != cluster.Front
	if active && !e.gate.active {
		e.gate.activated = now
	}
	if e.gate.active = active; !active {
		e.standDown(now)
	}
	e.keepInTouch(now)
	open := rate.Limit == 0 && active && e.phase == serving
	if e.open.Swap(open) != open {
		for _, t := range e.tenants {
			e.openLine(t)
			t.cadence = cadence{}
			e.advanceLine(t, now)
		}
	}
	for e.wantThreads = threads; e.threads < threads && e.phase != stopped; e.threads++ {
		e.goroutine.Go(e.thread)
	}
	e.idle.Broadcast()
}

// Workers says whether the node accepts runs and starts tasks.
func (e *Engine) Workers() client.Workers {
	e.mu.Lock()
	defer e.mu.Unlock()
	return client.Workers{
		JobWorker:  client.Worker{Running: e.accepting, StartupValue: e.Settings.JobWorkerEnabled},
		TaskWorker: client.Worker{Running: e.gate.active, StartupValue: e.Settings.TaskWorkerEnabled},
	}
}

// SetTaskWorker says whether tasks start. Those in flight finish either way.
func (e *Engine) SetTaskWorker(running bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.setWorkers(e.gate.limiter.Rate(), e.wantThreads, running)
	e.Log.Info("Task worker " + activated(running))
}

// SetJobWorker says whether new top-level runs are accepted.
func (e *Engine) SetJobWorker(running bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.accepting = running
	e.Log.Info("Job worker " + activated(running))
}

func activated(running bool) string {
	if running {
		return "activated"
	}
	return "deactivated"
}
