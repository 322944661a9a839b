package directory

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cluster/mirror"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

func (o *Org) spec() client.OrgSpec {
	egress := make([]string, len(o.Egress))
	for i, prefix := range o.Egress {
		egress[i] = prefix.String()
	}
	return client.OrgSpec{
		Plan: o.Plan.Name, Weight: o.Weight, Egress: egress, Shell: o.Shell,
		Retention: o.Retention.Ended.String(), FaultedRetention: o.Retention.Faulted.String(),
	}
}

func (o *Org) view(outcome client.Outcome) client.Org {
	spec := o.spec()
	return client.Org{
		Name: o.Name, Plan: spec.Plan, Weight: spec.Weight, Egress: spec.Egress, Shell: spec.Shell,
		Retention: spec.Retention, FaultedRetention: spec.FaultedRetention, Outcome: outcome,
	}
}

// row seals the sink, whose URL may hold a credential.
func (d *Directory) row(o *Org) store.Org {
	row := store.Org{ID: o.ID, Name: o.Name, Spec: encode(o.spec())}
	if o.Sink != nil {
		row.Sink = d.vault.Seal(encode(o.Sink))
	}
	return row
}

// newOrg makes a snapshot, without a sink, of settings in JSON or YAML.
func (s planSet) newOrg(id int64, name string, text []byte) (*Org, error) {
	spec, err := plan.ParseOrg(text)
	if err != nil {
		return nil, err
	}
	org := &Org{ID: id, Name: name, Plan: s.plans[spec.Plan], Weight: spec.Weight, Shell: spec.Shell}
	org.Retention = plan.RetentionOf(spec.Retention, spec.FaultedRetention)
	if org.Plan == nil {
		_, err := s.specs.Resolve(spec.Plan)
		return nil, err
	}
	for _, cidr := range spec.Egress {
		org.Egress = append(org.Egress, netip.MustParsePrefix(cidr))
	}
	return org, nil
}

func newTenant(org *Org) *tenant {
	return &tenant{org: org, tokens: map[string]*token{}, secrets: map[string]secret{}}
}

func (d *Directory) loadOrgs(r *reading) error {
	for row, err := range r.Orgs(r.orgs) {
		if err != nil {
			return err
		}
		org, err := r.newOrg(row.ID, row.Name, row.Spec)
		if err == nil && len(row.Sink) > 0 {
			if row.Sink, err = d.vault.Open(row.Sink); err == nil {
				err = json.Unmarshal(row.Sink, &org.Sink)
			}
		}
		if err != nil {
			return fmt.Errorf("the stored org %s: %w", row.Name, err)
		}
		r.tenants[org.ID] = newTenant(org)
		r.tenants[org.ID].deleted = row.Deleted
	}
	return nil
}

// PutOrg creates an org or replaces its settings, which are in JSON or YAML.
func (d *Directory) PutOrg(caller Caller, name string, text []byte) (client.Org, error) {
	if err := plan.CheckName("an org", name); err != nil {
		return client.Org{}, invalid(err)
	}
	return mirror.Changing(d.changing, func() (client.Org, error) {
		org, err := d.newOrg(int64(len(d.byID))+1, name, text)
		if err != nil {
			return client.Org{}, invalid(err)
		}
		c := change{entry: store.Change{Subject: name, After: encode(org.spec())}, orgs: []*Org{org}}
		t, existed := d.byName[name]
		if existed {
			org.ID, org.Sink, org.Limits, c.entry.Before = t.org.ID, t.org.Sink, t.org.Limits, encode(t.org.spec())
		} else {
			t = newTenant(org)
			c.apply = func() { d.install(t) }
		}
		if bytes.Equal(c.entry.Before, c.entry.After) {
			return org.view(client.Unchanged), nil
		}
		outcome, action := put("org", existed)
		c.entry.Org, c.entry.Action = org.ID, action
		c.PutOrg(d.row(org))
		return org.view(outcome), d.commit(caller, &c)
	})
}

// DescribeOrgs lists the orgs that the caller may know of, by name.
func (d *Directory) DescribeOrgs(caller Caller) []client.Org {
	if !caller.Instance {
		return []client.Org{caller.Org.view("")}
	}
	var views []client.Org
	for _, org := range d.Orgs() {
		views = append(views, org.view(""))
	}
	slices.SortFunc(views, func(a, b client.Org) int { return strings.Compare(a.Name, b.Name) })
	return views
}

// DescribeOrg returns the settings of an org that the caller may know of.
func (d *Directory) DescribeOrg(caller Caller, name string) (client.Org, error) {
	org, err := d.Org(name)
	if err != nil || !caller.sees(name) {
		return client.Org{}, noOrg(name)
	}
	return org.view(""), nil
}

// DeleteOrg removes an org with its tokens, secrets and sink. One that has
// workflows stays, since accepted work is never dropped.
func (d *Directory) DeleteOrg(caller Caller, name string) error {
	return d.changing.Change(func() error {
		t := d.byName[name]
		switch {
		case t == nil:
			return noOrg(name)
		case name == DefaultOrg:
			return problem.Conflict("the org %s cannot be deleted, since the instance's admin token acts in it", name)
		}
		if used, err := d.store.HasWorkflows(t.org.ID); err != nil {
			return err
		} else if used {
			return problem.Conflict("the org %s has workflows, so it cannot be deleted; to shut it out, revoke its tokens and disable its triggers", name)
		}
		remains := &Org{ID: t.org.ID, Name: name, Plan: plan.Standard, Weight: 1}
		c := change{entry: store.Change{Org: remains.ID, Action: "org.delete", Subject: name, Before: encode(t.org.spec())}, orgs: []*Org{remains}, apply: func() {
			d.install(&tenant{org: remains, deleted: true})
		}}
		row := d.row(remains)
		row.Deleted = true
		c.PutOrg(row)
		c.DeleteCredentials(remains.ID)
		return d.commit(caller, &c)
	})
}
