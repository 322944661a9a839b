package engine

import (
	"iter"
	"strings"
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// A restoration rebuilds what every org's limits know from the store alone:
// windows, pauses, slots, grants and lanes. It loads no run.
type restoration struct {
	*Engine
	from *store.Reader
	now  time.Time
}

func (r restoration) restore() error {
	for _, step := range []func() error{r.windows, r.pauses, r.slots, r.grants, r.lanes} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func visit[T any](items iter.Seq2[T, error], each func(T)) error {
	for item, err := range items {
		if err != nil {
			return err
		}
		each(item)
	}
	return nil
}

func (r restoration) windows() error {
	for quota, restore := range map[string]func(store.Grant){
		runsQuota:   func(g store.Grant) { r.tenantOf(g.Org).backlog.RestoreStart(r.now, g.Key, g.Grant, g.Memory) },
		emailsQuota: func(g store.Grant) { r.tenantOf(g.Org).emails.Restore(r.now, g.Grant, g.Memory) },
		limitsQuota: func(g store.Grant) {
			rule, key, _ := strings.Cut(g.Key, " ")
			r.tenantOf(g.Org).waiters.Keys.Restore(r.now, flow.Claim{Rule: rule, Key: key, Cost: g.N}, g.At)
		},
	} {
		if err := visit(r.from.Grants(quota, r.now), restore); err != nil {
			return err
		}
	}
	return nil
}

func (r restoration) pauses() error {
	return visit(r.from.Pauses(r.now), func(p store.Pause) { r.tenantOf(p.Org).waiters.Keys.Pause(r.now, p.Claim, p.Until) })
}

func (r restoration) slots() error {
	// A slot that is shared stays taken even if its owner has ended.
	unowned := map[store.Slot]bool{}
	owner := func(s store.Slot) store.Slot {
		s.Run, s.Request, s.Kind = 0, 0, flow.Owned
		return s
	}
	sharers, err := collect(r.from.Slots(true))
	if err != nil {
		return err
	}
	for _, s := range sharers {
		unowned[owner(s)] = true
	}
	err = visit(r.from.Slots(false), func(s store.Slot) {
		delete(unowned, owner(s))
		r.tenantOf(s.Org).keys(s.Named).Hold(s.Hold)
	})
	for _, s := range sharers {
		t := r.tenantOf(s.Org)
		if unowned[owner(s)] {
			s = owner(s)
			delete(unowned, s)
		}
		t.keys(s.Named).Hold(s.Hold)
		t.cycles.again = true
	}
	return err
}

func (r restoration) grants() error {
	return visit(r.from.GrantedWaiters(), func(w *store.Waiter) {
		t, g := r.tenantOf(w.Org), &grant{suspect: true}
		_ = decoding.Unmarshal(w.Granted, g) // damaged, it holds nothing
		for _, h := range g.Holds {
			t.waiters.Keys.Hold(h)
		}
		for _, c := range g.Paced {
			t.waiters.Keys.Reserve(r.now, c)
		}
		t.grants[grantKey{w.ID, w.Round}] = g
	})
}

func (r restoration) lanes() error {
	err := visit(r.from.Lanes(), func(l store.LaneSummary) {
		t := r.tenantOf(l.Org)
		if r.markBusy(t, r.now); !aside(l.Lane) {
			t.backlog.RestoreLane(r.now, l.Lane, l.Waiting, l.Oldest, l.LastPlace)
			return
		}
		t.backlog.SetAside(l.Waiting)
		t.offer(l.Oldest, store.Standing{Lane: l.Lane}, r.now)
		t.burstAt = time.UnixMicro(1)
	})
	if err != nil {
		return err
	}
	return visit(r.from.WaiterLanes(), func(l store.LaneSummary) {
		r.tenantOf(l.Org).waiters.Add(r.now, l.Lane, l.Oldest, l.Waiting)
	})
}
