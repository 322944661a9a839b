package directory

import (
	"bytes"
	"fmt"
	"maps"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cluster/mirror"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

type planSet struct {
	specs plan.Specs
	plans map[string]*plan.Plan // the custom and the built-in
}

// loadPlans keeps the pointers of those whose limits are as they were.
func (d *Directory) loadPlans(r *reading) error {
	r.planSet = planSet{plan.Specs{}, maps.Clone(plan.Builtin)}
	for row, err := range r.Plans() {
		if err != nil {
			return err
		}
		if old, ok := d.specs[row.Name]; ok && bytes.Equal(encode(old), row.Spec) {
			r.specs[row.Name] = old
		} else if r.specs[row.Name], err = plan.ParsePlan(row.Spec); err != nil {
			return fmt.Errorf("the stored plan %s: %w", row.Name, err)
		}
	}
	for name := range r.specs {
		p, err := r.specs.Resolve(name)
		if err != nil {
			return err
		}
		if old := d.plans[name]; old != nil && *old == *p {
			p = old
		}
		r.plans[name] = p
	}
	return nil
}

// PutPlan creates or replaces a custom plan, whose definition is in JSON or YAML.
func (d *Directory) PutPlan(caller Caller, name string, text []byte) (client.Plan, error) {
	if err := plan.CheckCustom(name); err != nil {
		return client.Plan{}, invalid(err)
	}
	spec, err := plan.ParsePlan(text)
	if err != nil {
		return client.Plan{}, invalid(err)
	}
	return mirror.Changing(d.changing, func() (client.Plan, error) {
		c := change{entry: store.Change{Subject: name, After: encode(spec)}}
		old, existed := d.specs[name]
		if existed {
			c.entry.Before = encode(old)
		}
		if bytes.Equal(c.entry.Before, c.entry.After) {
			return d.planView(name, client.Unchanged), nil
		}
		specs := maps.Clone(d.specs)
		specs[name] = spec
		altered, err := d.altered(specs, name)
		if err != nil {
			return client.Plan{}, invalid(err)
		}
		for _, org := range d.Orgs() {
			if p := altered[org.Plan.Name]; p != nil {
				next := *org
				next.Plan = p
				c.orgs = append(c.orgs, &next)
			}
		}
		outcome, action := put("plan", existed)
		c.entry.Action, c.apply = action, func() {
			d.specs = specs
			maps.Copy(d.plans, altered)
		}
		c.PutPlan(store.Plan{Name: name, Spec: c.entry.After})
		if err := d.commit(caller, &c); err != nil {
			return client.Plan{}, err
		}
		return d.planView(name, outcome), nil
	})
}

// altered resolves a plan and all that descend from it, and returns those
// whose limits come out differently.
func (d *Directory) altered(specs plan.Specs, name string) (map[string]*plan.Plan, error) {
	heirs := map[string][]string{}
	for heir, spec := range specs {
		heirs[spec.Extends] = append(heirs[spec.Extends], heir)
	}
	altered := map[string]*plan.Plan{}
	for queue := []string{name}; len(queue) > 0; queue = append(queue[1:], heirs[queue[0]]...) {
		p, err := specs.Resolve(queue[0])
		if err != nil {
			return nil, err
		}
		if old := d.plans[p.Name]; old == nil || *old != *p {
			altered[p.Name] = p
		}
	}
	return altered, nil
}

// planView needs a lock.
func (d *Directory) planView(name string, outcome client.Outcome) client.Plan {
	spec, custom := d.specs[name]
	view := client.Plan{Name: name, Builtin: !custom, Extends: spec.Extends, Limits: d.plans[name].Limits(), Outcome: outcome}
	for _, field := range plan.Fields() {
		if _, ok := spec.Limits[field]; ok {
			view.Sets = append(view.Sets, field)
		}
	}
	return view
}

// Plans lists all plans for the instance's admin, and its own for an org.
func (d *Directory) Plans(caller Caller) []client.Plan {
	d.mu.RLock()
	defer d.mu.RUnlock()
	names := []string{d.byID[caller.Org.ID].org.Plan.Name}
	if caller.Instance {
		names = d.specs.Names()
	}
	views := make([]client.Plan, len(names))
	for i, name := range names {
		views[i] = d.planView(name, "")
	}
	return views
}

// Plan returns a plan that Plans would list.
func (d *Directory) Plan(caller Caller, name string) (client.Plan, error) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if d.plans[name] == nil || !caller.Instance && caller.Org.Plan.Name != name {
		return client.Plan{}, noPlan(name)
	}
	return d.planView(name, ""), nil
}

func noPlan(name string) error {
	return problem.NotFound("there is no plan %.80q; `weir plans` lists those that this token can read", name)
}

// DeletePlan removes a custom plan that nothing uses.
func (d *Directory) DeletePlan(caller Caller, name string) error {
	return d.changing.Change(func() error {
		spec, custom := d.specs[name]
		switch {
		case plan.Builtin[name] != nil:
			return problem.Conflict("the plan %s is built in and cannot be deleted", name)
		case !custom:
			return noPlan(name)
		}
		for _, org := range d.Orgs() {
			if org.Plan.Name == name {
				return problem.Conflict("the org %s is on the plan %s; move it to another plan first", org.Name, name)
			}
		}
		for _, heir := range d.specs.Names() {
			if d.specs[heir].Extends == name {
				return problem.Conflict("the plan %s extends %s; change or delete it first", heir, name)
			}
		}
		c := change{entry: store.Change{Action: "plan.delete", Subject: name, Before: encode(spec)}, apply: func() {
			delete(d.specs, name)
			delete(d.plans, name)
		}}
		c.DeletePlan(name)
		return d.commit(caller, &c)
	})
}
