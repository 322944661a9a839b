package engine

import (
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

const (
	// A round reads so many work items. Between two, the runs get a beat to move in.
	roundItems = 1024
	beat       = 20 * time.Millisecond
	// An item that is not through after pushAfter has its runs pushed. An org has
	// pushPlaces for that, which no inline request can take.
	pushAfter  = 250 * time.Millisecond
	pushPlaces = 256

	afterFailure = time.Second
)

// A deliverer sees one org's work items through.
//
// The commit that stores an item also has the writer load its runs, so mostly
// the deliverer only looks, and costs them neither a turn nor a write. But the
// writer loads only while there is memory, and inline requests reach their runs
// regardless. So the deliverer does the same for the items that fall behind.
type deliverer struct {
	*Engine
	tenant *tenant
	pushes map[int64]push // by item
	pushed int            // runs, in those
}

type push struct {
	runs int
	done chan error
}

func (e *Engine) wakeDeliverer(t *tenant) {
	d := &t.deliveries
	if d.stirred = true; !d.running && e.phase == serving && e.steward && (e.Cluster.Role() != cluster.Front || e.anyPeerWorks()) {
		d.running = true
		e.goroutine.Go((&deliverer{Engine: e, tenant: t, pushes: map[int64]push{}}).deliver)
	}
	e.markBusy(t, time.Now())
}

func (e *Engine) resumeDelivery() {
	for _, t := range e.tenants {
		if t.deliveries.backlog > 0 {
			e.wakeDeliverer(t)
		}
	}
}

func (d *deliverer) deliver() {
	for {
		pause := beat
		read, delivered, err := d.round()
		switch {
		case err != nil:
			d.Log.Error("Deferred delivery failed, and is tried again", "error", err)
			pause = afterFailure
		case read == 0 && d.retire():
			return
		case delivered > roundItems/2:
			pause = 0
		}
		if !d.pause(pause) {
			return
		}
	}
}

func (d *deliverer) retire() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	state := &d.tenant.deliveries
	state.running, state.stirred = state.stirred, false
	return !state.running
}

// round deletes the items that are through, in one change.
func (d *deliverer) round() (read, delivered int, err error) {
	items, err := d.Store.Deferrals(d.tenant.id, roundItems)
	if err != nil || len(items) == 0 {
		return 0, 0, err
	}
	starting := d.takeUp(items)
	c, oldest := new(change), time.Time{}
	var counts client.PathCounts
	var first int64 // of the items in a row that are through
	for i, item := range items {
		through, err := d.woke(item)
		if err != nil {
			return 0, 0, err
		}
		if through = through && !starting[item.Lane]; through {
			delivered++
			addCounts(&counts, client.PathCounts{EventsCompleted: item.Events, RunsCompleted: item.Started + item.Woken})
			if first == 0 {
				first = item.ID
			}
		} else {
			oldest = sooner(oldest, fromMicros(item.At))
			if first != 0 {
				c.ops.DeleteDeferrals(item.Org, first, items[i-1].ID)
				first = 0
			}
		}
	}
	last := items[len(items)-1]
	if first != 0 {
		c.ops.DeleteDeferrals(last.Org, first, last.ID)
	}
	if delivered > 0 {
		err = d.commit(c, func() {
			state := &d.tenant.deliveries
			addCounts(&state.paths.Deferred, counts)
			state.backlog, state.oldest = state.backlog-counts.EventsCompleted, sooner(oldest, fromMicros(last.At))
		})
	}
	return len(items), delivered, err
}

// takeUp counts the items that are new, and says which of their lanes are about
// to start runs. A run that a limit holds is as delivered as it can be.
func (d *deliverer) takeUp(items []store.Deferral) (starting map[string]bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	t, now := d.tenant, time.Now()
	state := &t.deliveries
	starting = map[string]bool{}
	for _, item := range items {
		if item.ID > state.loaded {
			state.loaded = item.ID
			addCounts(&state.paths.Deferred, client.PathCounts{EventsLoaded: item.Events, RunsLoaded: item.Started + item.Woken})
		}
		if _, known := starting[item.Lane]; !known && item.Lane != "" {
			// While the node drains nothing starts, and the item is for the next boot.
			starting[item.Lane] = d.phase != serving || item.Lane == screenLane || d.anyOpen() && t.moves(item.Lane, now)
		}
	}
	return starting
}

// moves reports whether the limits let the head of a lane go.
func (t *tenant) moves(name string, now time.Time) bool {
	if name == limboLane {
		return false
	}
	lane := flow.ParseLane(name)
	_, refused := t.backlog.Keys.Refusal(now, lane.Claims)
	return !refused && t.backlog.Forecast(now, lane.Source, 1).Quota == ""
}

// woke reports whether the runs that an item woke have acted on it, and pushes them if they are late.
func (d *deliverer) woke(item store.Deferral) (bool, error) {
	if p, pushing := d.pushes[item.ID]; pushing {
		select {
		case err := <-p.done:
			delete(d.pushes, item.ID)
			d.pushed -= p.runs
			return err == nil, nil // after a failure, the next round looks again
		default:
			return false, nil
		}
	}
	late := time.Since(fromMicros(item.At)) >= pushAfter && d.pushed < pushPlaces
	switch {
	case item.Woken == 0:
		return true, nil
	case item.Woken > pushPlaces, item.Unread && !late: // a wide event is left to the writer, which keeps within memory
		return !item.Unread, nil
	case item.Answered != 0:
		if item.Unread {
			d.push(item, []int64{item.Answered})
		}
		return !item.Unread, nil
	}
	runs, err := d.Store.Undecided(item)
	if late && len(runs) > 0 {
		d.push(item, runs)
	}
	return len(runs) == 0, err
}

func (d *deliverer) push(item store.Deferral, runs []int64) {
	p := push{len(runs), make(chan error, 1)}
	d.pushes[item.ID], d.pushed = p, d.pushed+p.runs
	d.goroutine.Go(func() {
		var err error
		if org := d.tenant.org.Load(); item.Answered == 0 {
			err = d.catchUpAll(d.calling, org, runs)
		} else {
			_, err = d.order(d.calling, org, instruction{Run: item.Answered, Verb: toAnswer})
		}
		if err != nil {
			d.pause(afterFailure)
		}
		p.done <- err
	})
}
