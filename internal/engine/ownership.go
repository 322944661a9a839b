package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/store"
)

// An elsewhere says that a run is another node's. Node is 0 if it has just been let go.
type elsewhere struct{ Node int64 }

func (e *elsewhere) Error() string { return fmt.Sprint("the run belongs to node ", e.Node) }

// own decides whether the node keeps the run beyond the commit that is being
// made. Letting go in that commit saves another when the run leaves memory.
func (t *turn) own(now time.Time) {
	row := &t.row
	var keeps bool
	switch {
	case row.Status == store.Pending:
		if keeps = t.isLent; !keeps && !t.onSteward {
			t.state(fact{Kind: joined, ID: t.id, Round: 1, Lane: row.Lane, At: row.WakeAt})
		}
	case row.Status.Ended():
	case row.Status == store.Running, len(t.calls) > 0, t.looks > 0, len(t.grants) > 0:
		keeps = true
	case row.Status == store.Waiting && t.working:
		keeps = row.HeldBy == heldByNode || t.worthKeeping(t.size, now.Add(linger))
	}
	if row.Owner = 0; keeps {
		row.Owner = t.engine.Cluster.ID()
	}
	t.letsGo = !keeps && (row.Status != store.Pending || !t.onSteward)
}

// disown stores that a run which is leaving memory has no owner. It stays until then.
func (e *Engine) disown(r *run) {
	c := &change{run: r, tenant: r.tenant, sealed: true, row: store.Run{Standing: r.saved}}
	c.row.Owner, r.saving, r.disowned = 0, true, true
	c.ops.DisownRun(r.id)
	e.submit(c)
}

// handOn takes a run out of memory that is not this node's, and sends on what has come for it.
func (e *Engine) handOn(r *run, to int64, now time.Time) {
	t := r.tenant
	for _, m := range r.mail {
		if m.order != nil {
			m.order.reply <- reply{err: &elsewhere{to}}
		} else if m.letterID != 0 && to == 0 {
			t.letterAfter, t.hasLetters = min(t.letterAfter, m.letterID-1), true
		}
	}
	if to != 0 && slices.ContainsFunc(r.mail, func(m mail) bool { return m.letterID != 0 }) {
		e.point(to, t, nudge{})
	}
	for _, o := range r.patient {
		o.reply <- reply{err: &elsewhere{to}}
	}
	e.moveOut(r, now)
	if r.stored && r.saved.Status != store.Pending || e.steward {
		t.offer(r.id, r.saved, now)
	}
	if r.saved.WakeAt != 0 && !e.works() {
		e.point(0, t, nudge{r.saved.WakeAt})
	}
	e.crave(t, now)
}

// A nudge tells a node that an org has letters for it, or a timer.
type nudge struct{ WakeAt int64 }

// point sends a nudge to a node or, for 0, to all.
func (e *Engine) point(node int64, t *tenant, l nudge) {
	if len(e.peers) == 0 || node == e.Cluster.ID() {
		return
	}
	if data := encodeMessage(addressed[nudge]{t.id, l}); node == 0 {
		e.broadcast(nudgeKind, data)
	} else {
		e.Cluster.Send(node, nudgeKind, data)
	}
}

func (e *Engine) nudged(t *tenant, l nudge, now time.Time) {
	t.hasLetters = t.hasLetters || l.WakeAt == 0
	t.offer(0, store.Standing{Status: store.Waiting, WakeAt: l.WakeAt}, now)
	e.crave(t, now)
}

// claims reports whether this node may load a run at rest, for a letter or a timer.
func (e *Engine) claims(s store.Standing) bool {
	switch {
	case !e.shared:
		return true
	case s.Owner != 0:
		return s.Owner == e.Cluster.ID()
	case s.Status == store.Pending:
		return e.steward
	}
	// A node that starts no tasks leaves it to one that does, if there is one.
	return e.works() || e.Cluster.Role() != cluster.Front && !e.anyPeerWorks()
}

func (e *Engine) anyPeerWorks() bool {
	return slices.ContainsFunc(e.others, func(node int64) bool { return e.peers[node].Works })
}

// holder returns the node that a run belongs to, or 0 for none.
func (e *Engine) holder(s store.Standing) int64 {
	if s.Owner == 0 && s.Status == store.Pending {
		return e.Cluster.Steward()
	}
	return s.Owner
}

// claimRows makes this node the owner of those of some rows that it may load,
// and returns those as they are now. Pending ones need no claim, being the steward's.
func (e *Engine) claimRows(t *tenant, rows []*store.Run) (map[int64]*store.Run, error) {
	ours := make(map[int64]*store.Run, len(rows))
	var ids []int64
	for _, row := range rows {
		switch {
		case t.live[row.ID] != nil || !e.claims(row.Standing):
		case e.shared && row.Status != store.Pending:
			ids = append(ids, row.ID)
		default:
			ours[row.ID] = row
		}
	}
	if len(ids) == 0 {
		return ours, nil
	}
	e.mu.Unlock()
	defer e.mu.Lock()
	claimed, err := e.Store.Claimer.ClaimRuns(e.Cluster.ID(), t.id, ids)
	for _, row := range claimed {
		ours[row.ID] = row
	}
	return ours, e.learn(claimed, err)
}

// learn has the catalog read any definitions that another node has only just
// stored. That tells the engine of them, so it is called without the mutex.
func (e *Engine) learn(rows []*store.Run, err error) error {
	for _, row := range rows {
		if err == nil && e.shared && row != nil && e.Catalog.ByID(row.Workflow) == nil {
			err = fmt.Errorf("%w: the definition of the run %s could not be read", store.ErrUnavailable, e.Name(row.ID))
		}
	}
	return err
}

// readRuns reads the rows of runs, and claims those that no node owns.
func (e *Engine) readRuns(runs []*run) (rows []*store.Run, errs []error) {
	ids, claimed := map[int64][]int64{}, map[int64]*store.Run{}
	for _, r := range runs {
		if e.shared {
			ids[r.tenant.id] = append(ids[r.tenant.id], r.id)
		}
	}
	var failure error
	for org, ids := range ids {
		some, err := e.Store.Claimer.ClaimRuns(e.Cluster.ID(), org, ids)
		failure = errors.Join(failure, err)
		for _, row := range some {
			claimed[row.ID] = row
		}
	}
	rows, errs = make([]*store.Run, len(runs)), make([]error, len(runs))
	for i, r := range runs {
		if rows[i], errs[i] = claimed[r.id], failure; rows[i] == nil && failure == nil {
			rows[i], errs[i] = e.Store.Loader.Run(r.tenant.id, r.id)
		}
		errs[i] = e.learn(rows[i:i+1], errs[i])
	}
	return rows, errs
}
