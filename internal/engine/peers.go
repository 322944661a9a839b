package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/flow"
)

// Several nodes
//
// A run in memory is owned by its node, and every write checks the node's lease.
// A run at rest has no owner, and any node claims it when a timer or a letter is
// due (ownership.go). Pending runs and all limits but the node's own belong to
// one node, the steward, which decides in memory just as a lone node does. The
// others tell it what their commits did, by notices in those commits (steward.go),
// and it lends admitted runs to the nodes that have room (lending.go).
//
// Messages between nodes only save time, or carry a caller who is waiting. What
// is lost with one is found by the next sweep, or by the next steward.

// The kinds of message, and of hint.
const (
	offerKind    = "offer"    // what a node can take
	talliesKind  = "tallies"  // from the steward
	pauseKind    = "pause"    // from the steward
	lendKind     = "lend"     // from the steward: runs to start
	nudgeKind    = "nudge"    // an org has letters or timers
	orderKind    = "order"    // to a run's owner
	questionKind = "question" // to the steward

	noticesHint  = "notices"
	settingsHint = "settings"
	workHint     = "work"
)

// company is what a node knows of the others. The engine's mutex guards it.
type company struct {
	doubts
	// steward says that this node has taken over the limits. Only the writer changes it.
	steward bool
	// peers holds the other live nodes, with what each last offered.
	peers, offers map[int64]*offer
	others        []int64 // the peers, in order
	turn          int     // in that order, for lending
	// changed, unheard and lentUnread are work for the writer.
	changed, unheard, lentUnread bool
	hearers                      []chan struct{}

	offered     offer
	hasOffered  bool
	tallies     map[int64]tally // by org: as last sent or heard
	talliedAt   time.Time
	consulting  int
	silentUntil time.Time // the steward did not answer
	lastHold    lastHold

	reservations map[int64]*reservation
	polling      bool // for runs that end elsewhere
	watchedAt    time.Time
	settings     map[string]string // the shared ones, as last read
	hadPeers     bool              // when they were
	sweeping     bool
	sweepAfter   time.Time
	sweepRunning bool
}

// An offer is a node's room for runs that have not started.
type offer struct {
	// Appetite is how many of each org's it would have in line.
	Appetite int64
	Works    bool
	Rate     flow.Rate
}

// A tally is the size of an org's backlog, and how much of it is not admitted.
type tally struct {
	Waiting, Queued int64
	// Load is how much of it only the nodes' capacity holds up, and Since for how long.
	Load  int64
	Since time.Duration
}

// listen connects a node that shares its store to the others.
func (e *Engine) listen() {
	handle(e, offerKind, func(from int64, o offer, now time.Time) {
		e.offers[from] = &o // it may be so new that this node has yet to be told of it
		if was := e.peers[from]; was != nil {
			if e.peers[from] = &o; o.Works && !was.Works && !e.works() {
				e.standDown(now)
			}
			e.craveBusy(now)
		}
	})
	handle(e, talliesKind, func(_ int64, tallies map[int64]tally, now time.Time) {
		if !e.steward {
			e.tallies = tallies
			for org := range tallies {
				if t := e.tenants[org]; t != nil {
					e.markBusy(t, now)
				}
			}
		}
	})
	handle(e, pauseKind, func(_ int64, p pauseNews, now time.Time) {
		if t := e.tenants[p.Org]; t != nil && !e.steward {
			t.waiters.Keys.Pause(now, p.Claim, now.Add(p.Length))
			t.pausedAt = p.At
		}
	})
	handleFor(e, lendKind, e.borrow)
	handleFor(e, nudgeKind, e.nudged)
	serve(e, orderKind, e.obeyPeer)
	serve(e, questionKind, e.answerPeer)
	e.Cluster.OnHint(noticesHint, e.locked(func(time.Time) {
		if e.steward && len(e.peers) > 0 {
			e.unheard = true
			e.writer.Signal()
		}
	}))
	e.Cluster.OnHint(settingsHint, e.followSettings)
	e.Cluster.OnHint(workHint, e.locked(e.startSweep))
	e.Cluster.OnChange(e.locked(e.regroup))
}

func (e *Engine) locked(f func(now time.Time)) func() {
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.phase == serving || e.phase == draining {
			f(time.Now())
		}
	}
}

// regroup follows a change of the nodes or the steward.
func (e *Engine) regroup(now time.Time) {
	peers := map[int64]*offer{}
	for _, node := range e.Cluster.Nodes() {
		if node.ID != e.Cluster.ID() {
			peers[node.ID] = cmp.Or(e.offers[node.ID], new(offer))
		}
	}
	for node := range e.peers {
		if peers[node] == nil {
			delete(e.offers, node)
			e.departure = now.UnixMicro()
		}
	}
	e.peers, e.others = peers, slices.Sorted(maps.Keys(peers))
	e.changed, e.lentUnread, e.sweepRunning, e.sweepAfter = true, true, true, time.Time{}
	e.talliedAt, e.hasOffered = time.Time{}, false
	e.writer.Signal()
	e.startSweep(now)
	if e.watchAfar(); !e.works() && e.anyPeerWorks() {
		e.standDown(now)
	}
	e.keepInTouch(now)
}

// works reports whether the node starts tasks.
func (e *Engine) works() bool { return e.gate.active && e.phase == serving }

// appetite is how many of an org's admitted runs the node keeps in line. With
// others to share them, that is only what it would start in a moment.
func (e *Engine) appetite() int64 {
	rate := e.gate.limiter.Rate()
	switch {
	case len(e.peers) == 0 && e.Cluster.Role() != cluster.Front:
		return lineLength
	case !e.works() || e.bytes >= e.Settings.MaxLiveRunMemory || e.calls.inFlight >= e.Settings.MaxCallsInFlight:
		return 0
	case rate.Limit > 0:
		return min(1+int64(100*time.Millisecond/max(rate.Interval(), 1)), lineLength)
	}
	return lineLength
}

// fleet sums up the nodes that could start a pending run: whether there is one,
// and their rate, which is off if any has none.
func (e *Engine) fleet() (works bool, rate flow.Rate) {
	if works = e.gate.active; works {
		rate = e.gate.limiter.Rate()
	}
	for _, peer := range e.peers {
		switch {
		case !peer.Works:
		case !works || peer.Rate.Limit == 0:
			works, rate = true, peer.Rate
		case rate.Limit > 0:
			rate.Limit += peer.Rate.Limit * int64(rate.Period/time.Millisecond) / int64(peer.Rate.Period/time.Millisecond)
		}
	}
	return works, rate
}

// anyOpen reports whether some node would start a run at once.
func (e *Engine) anyOpen() bool {
	works, rate := e.fleet()
	return works && rate.Limit == 0 && (e.phase == serving || len(e.peers) > 0)
}

const tallyPeriod = 50 * time.Millisecond

// keepInTouch tells the others of this node's room and, on the steward, of the backlogs.
func (e *Engine) keepInTouch(now time.Time) {
	if len(e.peers) == 0 {
		return
	}
	if o := (offer{e.appetite(), e.works(), e.gate.limiter.Rate()}); o != e.offered || !e.hasOffered {
		e.offered, e.hasOffered = o, true
		e.broadcast(offerKind, encodeMessage(o))
		e.craveBusy(now)
	}
	if !e.steward || now.Sub(e.talliedAt) < tallyPeriod {
		return
	}
	tallies := map[int64]tally{}
	for t := range e.monitor.busy {
		if waiting := t.backlog.Waiting(); waiting > 0 {
			tally := tally{Waiting: waiting, Queued: waiting - t.backlog.Admitted()}
			if load, since := e.backlogLoad(t, now); load > 0 {
				tally.Load, tally.Since = load, now.Sub(since)
			}
			tallies[t.id] = tally
		}
	}
	// A node adds its own runs to what it heard, so it hears again even if nothing has changed.
	if !maps.Equal(tallies, e.tallies) || now.Sub(e.talliedAt) >= idlePulse/2 {
		e.tallies, e.talliedAt = tallies, now
		e.broadcast(talliesKind, encodeMessage(tallies))
	}
}

// waiting counts an org's pending runs in the whole cluster.
func (e *Engine) waiting(t *tenant) int64 {
	if e.steward {
		return t.backlog.Waiting()
	}
	return e.tallies[t.id].Waiting
}

func (e *Engine) craveBusy(now time.Time) {
	for t := range e.monitor.busy {
		e.crave(t, now)
	}
}
