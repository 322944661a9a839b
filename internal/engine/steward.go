package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// mind is the writer's work for the cluster, between commits. It unlocks while it reads.
func (e *Engine) mind() {
	if e.changed {
		e.changed = false
		if err := e.reorganise(); err != nil {
			e.Log.Error("Taking over as the steward failed, and is tried again", "error", err)
			time.AfterFunc(time.Second, e.locked(e.regroup))
		}
	}
	if e.unheard {
		if err := e.hear(); err != nil {
			e.Log.Error("Reading other nodes' notices failed", "error", err)
		}
	}
	if e.lentUnread {
		e.lentUnread = false
		e.findLent()
	}
}

func (e *Engine) reorganise() error {
	if !e.steward && e.phase == serving && e.Cluster.IsSteward() {
		began := time.Now()
		if err := e.takeOver(); err != nil {
			return err
		}
		e.Log.Info("This node is now the steward, which admits runs for the cluster", "took", time.Since(began).Round(time.Millisecond))
	}
	if !e.steward {
		return nil
	}
	peers := e.peers // as they were before the last notices of those that have gone
	if err := e.hear(); err != nil {
		return err
	}
	now := time.Now()
	for _, t := range e.tenants {
		for id, l := range t.lent {
			if peers[l.node] == nil && l.node != e.Cluster.ID() {
				e.takeBack(t, id, now)
			}
		}
		if e.crave(t, now); t.cycles.again {
			e.suspectCycle(t)
		}
	}
	e.resumeDelivery()
	return nil
}

// takeOver rebuilds the limits from the store, as a lone node does at boot. The
// notices that it can see are already part of what it reads, so they are dropped.
func (e *Engine) takeOver() error {
	now := time.Now()
	for _, t := range e.tenants {
		e.clearLimits(t, now)
	}
	e.mu.Unlock()
	err := e.unstageAll()
	if err == nil && e.shared {
		err = e.Directory.Refresh() // a window means nothing without its limit
	}
	if err == nil {
		err = e.Store.Snapshot(func(from *store.Reader) error {
			if e.shared {
				if _, err := from.TakeNotices(); err != nil {
					return err
				}
			}
			return (&restoration{Engine: e, from: from, now: now}).restore()
		})
	}
	e.mu.Lock()
	for t := range e.monitor.busy { // what was found in the store has not just arrived
		t.trend = flow.Trend{}
		t.trend.Add(t.tally(now))
	}
	e.steward = err == nil
	e.talliedAt, e.sweepAfter = time.Time{}, time.Time{}
	return err
}

// joins returns facts for the runs that a change makes pending, and that no backlog has counted.
func (c *change) joins() (facts []fact) {
	for _, row := range c.born {
		if row.Status != store.Pending || row.Place != 0 {
			continue
		}
		if last := len(facts) - 1; last >= 0 && facts[last].Lane == row.Lane {
			facts[last].Round++
			facts[last].At = min(cmp.Or(facts[last].At, row.WakeAt), cmp.Or(row.WakeAt, facts[last].At))
		} else {
			facts = append(facts, fact{Kind: joined, Org: row.Org, ID: row.ID, Round: 1, Lane: row.Lane, At: row.WakeAt})
		}
	}
	return facts
}

// store commits changes, with a notice of their facts unless this node is the steward.
func (e *Engine) store(changes ...*change) error {
	lists := make([]*store.Ops, len(changes), len(changes)+1)
	var facts []fact
	for i, c := range changes {
		if lists[i] = &c.ops; !e.steward {
			facts = append(append(facts, c.facts...), c.joins()...)
		}
	}
	if len(facts) == 0 {
		return e.Store.Commit(lists...)
	}
	var ops store.Ops
	shift(facts, e.skew())
	ops.PostNotice(mustEncode(&facts))
	err := e.Store.Commit(append(lists, &ops)...)
	if err == nil {
		e.Cluster.Hint(noticesHint)
	}
	return err
}

// skew is the database's clock minus the node's. Too little to tell from the error of measuring it counts as none.
func (e *Engine) skew() time.Duration {
	if skew := e.Cluster.Skew(); skew.Abs() > 5*time.Millisecond {
		return skew
	}
	return 0
}

// shift moves the moments that windows count from one clock to another.
func shift(facts []fact, by time.Duration) {
	for i := range facts {
		if f := &facts[i]; f.Kind == begun || f.Kind == used || f.Kind == heard {
			f.At += by.Microseconds()
		}
	}
}

// tell passes on a fact that belongs to no run's change.
func (e *Engine) tell(t *tenant, f fact, now time.Time) {
	if f.Org = t.id; e.steward {
		e.apply(t, &f, now)
		e.crave(t, now)
	} else {
		e.submit(&change{tenant: t, facts: []fact{f}})
	}
}

// hear applies the notices that other nodes have committed. A row that the
// steward has read may be one of those commits, so it hears before it acts on rows.
func (e *Engine) hear() error {
	hearers := e.hearers
	e.unheard, e.hearers = false, nil
	defer func() {
		for _, heard := range hearers {
			close(heard)
		}
	}()
	if !e.steward {
		return nil
	}
	e.mu.Unlock()
	notices, err := e.Store.Claimer.TakeNotices()
	var facts []fact
	for _, notice := range notices {
		var some []fact
		err = cmp.Or(err, decoding.Unmarshal(notice, &some))
		facts = append(facts, some...)
	}
	// Notices are read only once. A steward that may have lost one makes way for another, which reads the tables.
	if err != nil || slices.ContainsFunc(facts, func(f fact) bool { return e.unknown(f.Org) }) {
		err, facts = cmp.Or(err, errUnread), nil
		e.Cluster.Lose(fmt.Errorf("other nodes' notices could not be read: %w", err))
	}
	shift(facts, -e.skew())
	e.mu.Lock()
	now := time.Now()
	for i := range facts {
		t := e.tenantOf(facts[i].Org)
		if e.apply(t, &facts[i], now); i+1 == len(facts) || facts[i+1].Org != t.id {
			e.crave(t, now)
		}
	}
	return err
}

// hearOthers is hear, if any other node could have written since the last time.
func (e *Engine) hearOthers() error {
	if !e.shared || !e.steward {
		return nil
	}
	return e.hear()
}
