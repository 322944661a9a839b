package directory

import (
	"bytes"
	"maps"
	"slices"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/store"
)

// A reading is some orgs as they were stored at one moment, and the plans.
type reading struct {
	*store.Reader
	planSet
	// orgs is nil for all of them.
	orgs    []int64
	tenants map[int64]*tenant
}

// Refresh takes in the changes that other nodes have answered by now. It waits
// for watchers, so the caller must hold no lock that they take.
func (d *Directory) Refresh() error { return d.changing.Refresh() }

// load reads the plans and some orgs again, or with nil all. A change of a plan comes as org 0.
func (d *Directory) load(orgs []int64) error {
	r := &reading{orgs: orgs, tenants: map[int64]*tenant{}}
	err := d.store.Snapshot(func(snapshot *store.Reader) error {
		r.Reader = snapshot
		if orgs != nil {
			// Plans and orgs name each other, so all that this moment shows must be read.
			var err error
			if r.orgs, err = d.changing.Pending(snapshot); err != nil {
				return err
			}
		}
		for _, step := range []func(*reading) error{d.loadPlans, d.loadOrgs, d.loadLimits, d.loadTokens, d.loadSecrets} {
			if err := step(r); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		d.announce(d.adopt(r))
	}
	return err
}

// adopt returns the snapshots that are new.
func (d *Directory) adopt(r *reading) (changed []*Org) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(r.tenants)) {
		t := r.tenants[id]
		if old := d.byID[id]; old != nil && old.org.same(t.org) {
			t.org = old.org
		} else {
			changed = append(changed, t.org)
		}
		d.install(t)
	}
	if !maps.Equal(d.plans, r.plans) {
		for _, t := range d.byName {
			if p := r.plans[t.org.Plan.Name]; p != t.org.Plan {
				next := *t.org
				next.Plan = p
				t.org, changed = &next, append(changed, &next)
			}
		}
	}
	d.planSet = r.planSet
	return changed
}

// install puts a tenant in the place of any with its id. It needs both locks.
func (d *Directory) install(t *tenant) {
	if old := d.byID[t.org.ID]; old != nil {
		for _, token := range old.tokens {
			delete(d.byHash, token.hash)
		}
		if d.byName[old.org.Name] == old {
			delete(d.byName, old.org.Name)
		}
	}
	if d.byID[t.org.ID] = t; !t.deleted {
		d.byName[t.org.Name] = t
	}
	for _, token := range t.tokens {
		d.byHash[token.hash] = token
	}
}

func (o *Org) same(other *Org) bool {
	return o.Plan == other.Plan && bytes.Equal(encode(o.spec()), encode(other.spec())) && bytes.Equal(encode(o.Sink), encode(other.Sink)) &&
		maps.EqualFunc(o.Limits, other.Limits, func(a, b flow.Limit) bool {
			return plan.LimitSpec(a) == plan.LimitSpec(b) && a.Paused == b.Paused && slices.Equal(a.PausedKeys, b.PausedKeys)
		})
}
