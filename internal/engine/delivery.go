package engine

import (
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

// A deliveryGate is the delivery throttle.
type deliveryGate struct {
	throttle, inProgress atomic.Int64
	overridden           bool // guarded by the engine's mutex
}

// deliveries is a tenant's share of both paths.
type deliveries struct {
	paths client.DeliveryPaths
	// backlog counts the deferred events. The deliverer can be quicker than the
	// request that counts one in, so for a moment it may be short.
	backlog int64
	oldest  time.Time
	// running says that the tenant has a deliverer, and stirred that there may be items which it has not read.
	running, stirred bool
	loaded           int64 // the newest item that is counted in paths
}

func (e *Engine) adoptThrottle(fact []byte) {
	throttle, err := strconv.Atoi(string(fact))
	if e.delivery.overridden = err == nil; err != nil {
		throttle = e.Settings.DeliveryThrottle
	}
	e.delivery.throttle.Store(int64(throttle))
}

// SetDeliveryThrottle changes the throttle at once and for later boots. Nil leaves it to the settings again.
func (e *Engine) SetDeliveryThrottle(throttle *int) error {
	fact := []byte{}
	if throttle != nil {
		if *throttle < 0 || *throttle > config.MaxDeliveryThrottle {
			return problem.New(http.StatusUnprocessableEntity, "the throttle is %d; it must be from 0, which defers all, to %d", *throttle, config.MaxDeliveryThrottle)
		}
		fact = strconv.AppendInt(fact, int64(*throttle), 10)
	}
	c := new(change)
	c.ops.SetFact(deliveryFact, fact)
	defer e.Cluster.Hint(settingsHint)
	e.following.Lock()
	defer e.following.Unlock()
	return e.commit(c, func() {
		e.settings[deliveryFact] = string(fact) // or another node's change back to the last one read would go unnoticed
		e.adoptThrottle(fact)
	})
}

// Delivery returns the state of the throttle, with the counts of one org or, for nil, of all.
func (e *Engine) Delivery(org *directory.Org) client.DeliveryStatus {
	e.mu.Lock()
	defer e.mu.Unlock()
	g := &e.delivery
	status := client.DeliveryStatus{Throttle: int(g.throttle.Load()), InProgress: int(g.inProgress.Load()), Overridden: g.overridden}
	for id, t := range e.tenants {
		if d := &t.deliveries; org == nil || org.ID == id {
			addCounts(&status.Paths.Inline, d.paths.Inline)
			addCounts(&status.Paths.Deferred, d.paths.Deferred)
			if d.backlog > 0 {
				status.Deferred += d.backlog
				status.OldestAge = max(status.OldestAge, time.Since(d.oldest).Round(time.Millisecond).Seconds())
			}
		}
	}
	return status
}

func addCounts(sum *client.PathCounts, more client.PathCounts) {
	sum.EventsLoaded += more.EventsLoaded
	sum.EventsCompleted += more.EventsCompleted
	sum.RunsLoaded += more.RunsLoaded
	sum.RunsCompleted += more.RunsCompleted
}

func (e *Engine) countDeferred() error {
	totals, err := e.Store.DeferredTotals()
	if err != nil {
		return err
	}
	totals = slices.DeleteFunc(totals, func(total store.Deferral) bool { return e.unknown(total.Org) })
	e.mu.Lock()
	defer e.mu.Unlock()
	for t := range e.monitor.busy {
		t.deliveries.backlog = 0
	}
	for _, total := range totals {
		t := e.tenantOf(total.Org)
		t.deliveries.backlog, t.deliveries.oldest = total.Events, fromMicros(total.At)
		e.wakeDeliverer(t)
	}
	return nil
}
