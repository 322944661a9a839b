package engine

import (
	"crypto/rand"
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/problem"
)

// restoreThrottle puts the reasons that are known at boot in force before any request comes.
func (e *Engine) restoreThrottle(now time.Time) (err error) {
	s := e.Settings.Throttle
	e.throttle.Thresholds = flow.Thresholds{Queue: int64(s.MaxTaskQueue), Wait: s.MaxTaskWait, Memory: s.MaxMemory, FreeDisk: s.MinFreeDisk, Commit: s.MaxCommitTime}
	v := flow.Vitals{Startup: s.PausePickups}
	if v.Memory, v.FreeDisk, err = e.Gauge(); err == nil {
		e.observe(now, v)
	}
	return err
}

// observe gives the throttle a reading, and logs what it makes of it.
func (e *Engine) observe(now time.Time, v flow.Vitals) {
	for _, s := range e.throttle.Observe(now, v) {
		if reading := e.throttle.Reading(s.Reason, v); s.Engaged {
			e.Log.Warn("System throttle engaged", "reason", s.Reason, "setting", reading.Setting, "limit", reading.Limit, "current", reading.Current)
		} else {
			e.Log.Info("System throttle released", "reason", s.Reason, "lasted", s.Lasted.Round(time.Millisecond))
		}
	}
	e.throttled.Store(len(e.throttle.Engaged()) > 0)
}

// Admits says why the system throttle refuses an org's new work, or nil. It is
// cheap enough to ask before a request's body is read.
func (e *Engine) Admits(org *directory.Org) error {
	if !e.throttled.Load() {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	return e.admits(e.tenant(org, now), now)
}

func (e *Engine) admits(t *tenant, now time.Time) error {
	if !e.throttled.Load() {
		return nil
	}
	reason, refused := e.refuses(t)
	if !refused {
		return nil
	}
	t.counts.refuse(throttledFor(reason), 1)
	wait := 5 * time.Second // nothing tells when these pass
	if reason == flow.Load {
		_, starting := t.trend.Rates(t.tally(now))
		wait = time.Duration(min(float64(t.load.ready)/max(starting, 1), 30) * float64(time.Second))
	}
	return e.throttleProblem(reason, wait)
}

// Throttles is Admits for a caller that may have no work to bring, so it counts no refusal.
func (e *Engine) Throttles(org *directory.Org) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if reason, refused := e.refuses(e.tenant(org, time.Now())); refused {
		return e.throttleProblem(reason, time.Second)
	}
	return nil
}

func (e *Engine) refuses(t *tenant) (flow.Reason, bool) {
	weight := max(1, t.work.Weight)
	others := e.monitor.weight - t.load.weight
	return e.throttle.Refuses(t.load.ready, float64(weight)/float64(weight+others))
}

func (e *Engine) throttleProblem(reason flow.Reason, wait time.Duration) error {
	if reason >= flow.Startup {
		return problem.Later(http.StatusServiceUnavailable, wait, "the system throttle is engaged (%v): pickups are paused until `weir throttle restart`", reason)
	}
	reading := e.throttle.Reading(reason, e.throttle.Vitals)
	return problem.Later(http.StatusServiceUnavailable, wait, "the system throttle is engaged (%v): %s, and %s is %s", reason, reading.Current, reading.Setting, reading.Limit)
}

// Ready says why the node takes no new runs, or nil if it does.
func (e *Engine) Ready() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if engaged := e.throttle.Engaged(); len(engaged) > 0 {
		return e.throttleProblem(engaged[0], time.Second)
	}
	return e.closed()
}

// SetPaused pauses new work until it is restarted, boots included. Restarting
// also lets go a node that booted throttled. It takes effect even if it cannot
// be stored, since a failing store is a time to pause.
func (e *Engine) SetPaused(paused bool) (client.Throttle, error) {
	c := new(change)
	c.ops.SetFact(pausedFact, strconv.AppendBool(nil, paused))
	if !paused {
		c.ops.SetFact(restartedFact, []byte(rand.Text()))
	}
	defer e.Cluster.Hint(settingsHint)
	e.mu.Lock()
	v := e.throttle.Vitals
	v.Manual, v.Startup = paused, v.Startup && paused
	e.observe(time.Now(), v)
	view := e.viewThrottle()
	e.mu.Unlock()
	if err := e.commit(c, nil); err != nil {
		return view, problem.Later(http.StatusServiceUnavailable, time.Second, "the change is in force, but a restart would forget it: %v", err)
	}
	return view, nil
}

// ThrottleState returns that of the system throttle.
func (e *Engine) ThrottleState() client.Throttle {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.viewThrottle()
}

func (e *Engine) viewThrottle() client.Throttle {
	view := client.Throttle{Reasons: []string{}}
	for _, reason := range e.throttle.Engaged() {
		reading := e.throttle.Reading(reason, e.throttle.Vitals)
		view.Engaged, view.Reasons = true, append(view.Reasons, reason.String())
		view.Details = append(view.Details, client.ThrottleReason{
			Reason: reason.String(), Since: client.Time{Time: e.throttle.Since(reason)}, Setting: reading.Setting, Limit: reading.Limit, Current: reading.Current,
		})
	}
	return view
}
