package engine

import (
	"cmp"
	"container/list"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// The monitor reads the node often while it works, and seldom while it sleeps.
const (
	busyPulse = 25 * time.Millisecond
	idlePulse = time.Second
)

type monitor struct {
	alarm alarm
	// busy holds the tenants that have runs in memory or waiting to start.
	busy map[*tenant]struct{}
	// weight adds up that of the tenants which have load.
	weight int
	// stirred says that there has been a commit since the last reading.
	stirred, drowsy bool
	relieved        time.Time // when something was last done about memory or the store

	committing time.Time // since when, or zero
	lastCommit time.Duration
	failure    error
}

// A load is the work of one tenant that only the node's own capacity holds up.
type load struct {
	ready  int64
	weight int // 0 while it has none
	// since is when it began, or zero. No work has been held up for longer, however old it is.
	since time.Time
	// computing holds the start of each script and slow turn, oldest first.
	computing list.List
	// lastBegun is when the newest run to leave the backlog was accepted.
	lastBegun time.Time
}

func (e *Engine) markBusy(t *tenant, now time.Time) {
	if !t.busy {
		t.busy, e.monitor.busy[t] = true, struct{}{}
		t.trend = flow.Trend{}
		t.trend.Add(t.tally(now))
	}
}

func (t *tenant) tally(now time.Time) flow.Tally {
	return flow.Tally{At: now, In: t.left + t.backlog.Waiting(), Out: t.left}
}

// stir notes that the writer has work.
func (e *Engine) stir(now time.Time) {
	m := &e.monitor
	if m.stirred, m.committing = true, now; m.drowsy && e.phase == serving {
		m.drowsy = false
		m.alarm.set(now.Add(busyPulse), e.pulse)
	}
}

func (e *Engine) pulse() {
	memory, freeDisk, err := e.Gauge()
	e.mu.Lock()
	defer e.mu.Unlock()
	m, now := &e.monitor, time.Now()
	if m.alarm.rang(); e.phase != serving {
		return
	}
	v := e.throttle.Vitals
	if err == nil { // otherwise, as when no file can be opened, the last reading stands
		v.Memory, v.FreeDisk = memory, freeDisk
	}
	if v.Commit, v.CommitFailure = m.lastCommit, m.failure; !m.committing.IsZero() {
		v.Commit = max(v.Commit, now.Sub(m.committing))
	}
	v.Ready, v.OldestWait, m.weight = 0, 0, 0
	for t := range m.busy {
		v.OldestWait = max(v.OldestWait, e.weigh(t, now))
		v.Ready, m.weight = v.Ready+t.load.ready, m.weight+t.load.weight
		if t.trend.Add(t.tally(now)); len(t.live) == 0 && e.waiting(t) == 0 && t.load.ready == 0 {
			t.busy = false
			delete(m.busy, t)
		}
	}
	e.observe(now, v)
	e.relieve(now)
	e.keepInTouch(now)
	e.expireReservations(now)
	next := busyPulse
	if m.drowsy = !m.stirred && m.committing.IsZero() && v.Ready == 0 && len(e.peers) == 0; m.drowsy {
		next = idlePulse
	}
	m.stirred = false
	m.alarm.set(now.Add(next), e.pulse)
}

// weigh measures a tenant's load, and returns how long the oldest of it has waited.
func (e *Engine) weigh(t *tenant, now time.Time) time.Duration {
	l := &t.load
	l.ready, l.weight = 0, 0
	var oldest time.Time
	count := func(n int64, since time.Time) {
		if n > 0 {
			l.ready, oldest = l.ready+n, sooner(oldest, since)
		}
	}
	if t.work.Len() > 0 {
		count(int64(t.work.Len())-t.lined, t.work.Front().queuedAt) // the admitted are counted below
	}
	if first := l.computing.Front(); first != nil {
		count(int64(l.computing.Len()-runtime.GOMAXPROCS(0)), first.Value.(time.Time))
	}
	if e.open.Load() || e.gate.active && e.Settings.Throttle.CountLimitedTasks {
		if t.ready.Len() > 0 {
			count(int64(t.ready.Len()), t.ready.Front().at)
		}
		if t.callWaiters.Len() > 0 {
			count(int64(t.callWaiters.Len()), t.callWaiters.Front().at)
		}
		if due := fromMicros(t.timerAt); t.timersBehind && due.Before(now) {
			count(page, due) // more are due than one load took; how many more is not known
		}
	}
	count(e.backlogLoad(t, now))
	count(t.deliveries.backlog-l.ready, t.deliveries.oldest) // the runs of deferred events are mostly counted above
	if l.ready == 0 {
		l.since = time.Time{}
		return 0
	}
	l.weight, l.since = max(1, t.work.Weight), cmp.Or(l.since, now)
	return min(now.Sub(oldest), now.Sub(l.since))
}

// backlogLoad counts the pending runs that no limit holds, and says since when the oldest has waited.
func (e *Engine) backlogLoad(t *tenant, now time.Time) (int64, time.Time) {
	if !e.steward {
		tally := e.tallies[t.id]
		return tally.Load, now.Add(-tally.Since)
	}
	if works, rate := e.fleet(); !works || rate.Limit > 0 && !e.Settings.Throttle.CountLimitedTasks {
		return 0, now
	}
	return t.backlog.Startable(now) + t.backlog.Admitted(), cmp.Or(t.load.lastBegun, e.booted)
}

// relieve helps the reasons that would not pass while nothing happens.
func (e *Engine) relieve(now time.Time) {
	if !e.throttled.Load() || now.Sub(e.monitor.relieved) < time.Second {
		return
	}
	e.monitor.relieved = now
	engaged := e.throttle.Engaged()
	if slices.Contains(engaged, flow.Memory) {
		go debug.FreeOSMemory()
	}
	if slices.Contains(engaged, flow.Store) && !e.writing {
		e.submit(&change{ops: *probe()})
	}
}

// probe is a write that shows whether the store takes any.
func probe() *store.Ops {
	ops := new(store.Ops)
	ops.SetFact("probe", strconv.AppendInt(make([]byte, 32<<10), time.Now().UnixNano(), 10))
	return ops
}

// computes counts work for a processor as load, until done is called under the mutex.
func (t *tenant) computes(now time.Time) (done func()) {
	entry := t.load.computing.PushBack(now)
	return func() { t.load.computing.Remove(entry) }
}
