package engine

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// A restoration rebuilds what every org's limits know from the store alone:
// windows, pauses, slots, grants and lanes. It loads no run, and is called without the mutex.
type restoration struct {
	*Engine
	from    *store.Reader
	now     time.Time
	failure error
}

func (r *restoration) restore() error {
	for _, step := range []func() error{r.windows, r.pauses, r.slots, r.grants, r.lanes, r.loans} {
		if err := step(); err != nil {
			return err
		}
	}
	return r.failure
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

// with changes one tenant.
func (r *restoration) with(org int64, change func(*tenant)) {
	if r.unknown(org) {
		r.failure = fmt.Errorf("%w: the org %d", errUnread, org)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	change(r.tenantOf(org))
}

func (r *restoration) windows() error {
	for quota, restore := range map[string]func(*tenant, store.Grant){
		runsQuota:   func(t *tenant, g store.Grant) { t.backlog.RestoreStart(r.now, g.Key, g.Grant, g.Memory) },
		emailsQuota: func(t *tenant, g store.Grant) { t.emails.Restore(r.now, g.Grant, g.Memory) },
		limitsQuota: func(t *tenant, g store.Grant) {
			rule, key, _ := strings.Cut(g.Key, " ")
			t.waiters.Keys.Restore(r.now, flow.Claim{Rule: rule, Key: key, Cost: g.N}, g.At)
		},
	} {
		if err := visit(r.from.Grants(quota, r.now), func(g store.Grant) { r.with(g.Org, func(t *tenant) { restore(t, g) }) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *restoration) pauses() error {
	return visit(r.from.Pauses(r.now), func(p store.Pause) {
		r.with(p.Org, func(t *tenant) { t.waiters.Keys.Pause(r.now, p.Claim, p.Until) })
	})
}

func (r *restoration) slots() error {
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
		r.with(s.Org, func(t *tenant) { t.keys(s.Named).Hold(s.Hold) })
	})
	for _, s := range sharers {
		if unowned[owner(s)] {
			s = owner(s)
			delete(unowned, s)
		}
		r.with(s.Org, func(t *tenant) {
			t.keys(s.Named).Hold(s.Hold)
			t.cycles.again = true
		})
	}
	return err
}

func (r *restoration) grants() error {
	return visit(r.from.GrantedWaiters(), func(w *store.Waiter) {
		g := new(grant)
		_ = decoding.Unmarshal(w.Granted, g) // damaged, it holds nothing
		r.with(w.Org, func(t *tenant) {
			for _, h := range g.Holds {
				t.waiters.Keys.Hold(h)
			}
			for _, c := range g.Paced {
				t.waiters.Keys.Reserve(r.now, c)
			}
			key := grantKey{w.ID, w.Round}
			if t.grants[key] = g; !r.shared { // whatever the clock has done since
				r.doubted[key] = true
			}
		})
	})
}

func (r *restoration) lanes() error {
	err := visit(r.from.Lanes(), func(l store.LaneSummary) {
		r.with(l.Org, func(t *tenant) {
			if r.markBusy(t, r.now); !aside(l.Lane) {
				t.backlog.RestoreLane(r.now, l.Lane, l.Waiting, l.Oldest, l.LastPlace)
				return
			}
			t.backlog.SetAside(l.Waiting)
			t.offer(l.Oldest, store.Standing{Lane: l.Lane}, r.now)
			t.burstAt = time.UnixMicro(1)
		})
	})
	if err != nil {
		return err
	}
	return visit(r.from.WaiterLanes(), func(l store.LaneSummary) {
		r.with(l.Org, func(t *tenant) { t.waiters.Add(r.now, l.Lane, l.Oldest, l.Waiting) })
	})
}

func (r *restoration) loans() error {
	if !r.shared {
		return nil
	}
	return visit(r.from.LentRuns(0), func(row *store.Run) {
		var a admission
		_ = decoding.Unmarshal(row.Admission, &a) // damaged, it holds nothing, and its node gives it back
		r.with(row.Org, func(t *tenant) {
			for _, h := range a.Holds {
				t.backlog.Keys.Hold(h)
			}
			t.backlog.Remove(row.Lane)
			t.backlog.RestoreAdmission(r.now, row.Source)
			t.lend(row.ID, r.loanOf(row.Owner, row, a))
		})
	})
}
