package directory

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cluster/mirror"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

// Each change copies the org's limits, or the limit's paused keys.
const (
	maxLimits     = 10_000
	maxPausedKeys = 1000
	maxPausedKey  = 1024
)

// pauses is a stored format.
type pauses struct {
	All  bool     `json:"all,omitempty"`
	Keys []string `json:"keys,omitempty"`
}

func (d *Directory) loadLimits(r *reading) error {
	for row, err := range r.Limits(r.orgs) {
		if err != nil {
			return err
		}
		t := r.tenants[row.Org]
		if t.deleted {
			continue
		}
		var paused pauses
		limit, err := plan.ParseLimit(row.Spec)
		if err == nil {
			err = json.Unmarshal(row.Pauses, &paused)
		}
		if err != nil {
			return fmt.Errorf("the stored limit %s: %w", row.Name, err)
		}
		limit.Paused, limit.PausedKeys = paused.All, paused.Keys
		org := t.org
		if org.Limits == nil {
			org.Limits = map[string]flow.Limit{}
		}
		org.Limits[row.Name] = limit
	}
	return nil
}

// Limit returns a named limit, or a 404 problem.
func (o *Org) Limit(name string) (flow.Limit, error) {
	limit, ok := o.Limits[name]
	if !ok {
		return limit, problem.NotFound("there is no limit %.80q; `weir limits` lists them, and `weir limits set` makes one", name)
	}
	return limit, nil
}

// PutLimit creates a named limit or replaces its settings, which are in JSON or
// YAML. Its pauses stay.
func (d *Directory) PutLimit(caller Caller, name string, text []byte) (client.Outcome, error) {
	if err := plan.CheckName("a limit", name); err != nil {
		return "", invalid(err)
	}
	limit, err := plan.ParseLimit(text)
	if err != nil {
		return "", invalid(err)
	}
	return mirror.Changing(d.changing, func() (client.Outcome, error) {
		t, err := d.tenantOf(caller)
		if err != nil {
			return "", err
		}
		entry := store.Change{Subject: name, After: encode(plan.LimitSpec(limit))}
		old, existed := t.org.Limits[name]
		switch {
		case existed && plan.LimitSpec(old) == plan.LimitSpec(limit):
			return client.Unchanged, nil
		case existed:
			entry.Before, limit.Paused, limit.PausedKeys = encode(plan.LimitSpec(old)), old.Paused, old.PausedKeys
		case len(t.org.Limits) >= maxLimits:
			return "", problem.Conflict("the org has %d limits, which is the most; for one limit per customer or host, give the task's limit a key", maxLimits)
		}
		outcome, action := put("limit", existed)
		entry.Action = action
		return outcome, d.setLimit(caller, *t.org, entry, &limit)
	})
}

// PauseLimit pauses or resumes one key of a limit, or with a nil key the whole
// of it. Resuming the whole lifts the pauses of its keys too.
func (d *Directory) PauseLimit(caller Caller, name string, key *string, paused bool) (client.Outcome, error) {
	return mirror.Changing(d.changing, func() (client.Outcome, error) {
		org := d.OrgByID(caller.Org.ID)
		old, err := org.Limit(name)
		if err != nil {
			return "", err
		}
		limit, entry := old, store.Change{Action: "limit.resume", Subject: name}
		if paused {
			entry.Action = "limit.pause"
		}
		switch {
		case key == nil && paused:
			limit.Paused = true
		case key == nil:
			limit.Paused, limit.PausedKeys = false, nil
		case old.Paused && !paused:
			return "", problem.Conflict("the whole limit %s is paused, so one key cannot be resumed; resume it without a key", name)
		default:
			entry.Detail = fmt.Sprintf("key %q", *key)
			if limit.PausedKeys, err = withKey(old.PausedKeys, *key, paused); err != nil {
				return "", err
			}
		}
		if limit.Paused == old.Paused && slices.Equal(limit.PausedKeys, old.PausedKeys) {
			return client.Unchanged, nil
		}
		return client.Changed, d.setLimit(caller, *org, entry, &limit)
	})
}

// withKey returns sorted keys with or without one, and leaves the old as they are.
func withKey(keys []string, key string, wanted bool) ([]string, error) {
	switch i, found := slices.BinarySearch(keys, key); {
	case found == wanted:
		return keys, nil
	case found:
		return slices.Concat(keys[:i], keys[i+1:]), nil
	case len(key) > maxPausedKey:
		return nil, problem.Invalid("the key has %d bytes; one that is paused may have up to %d", len(key), maxPausedKey)
	case len(keys) >= maxPausedKeys:
		return nil, problem.Conflict("%d keys are paused, which is the most; resume some, or pause the whole limit", maxPausedKeys)
	default:
		return slices.Concat(keys[:i], []string{key}, keys[i:]), nil
	}
}

// DeleteLimit removes a named limit. Whether workflows use it is the catalog's to say.
func (d *Directory) DeleteLimit(caller Caller, name string) error {
	return d.changing.Change(func() error {
		org := d.OrgByID(caller.Org.ID)
		old, err := org.Limit(name)
		if err != nil {
			return err
		}
		return d.setLimit(caller, *org, store.Change{Action: "limit.delete", Subject: name, Before: encode(plan.LimitSpec(old))}, nil)
	})
}

// setLimit commits the limit that the entry names. nil removes it.
func (d *Directory) setLimit(caller Caller, org Org, entry store.Change, limit *flow.Limit) error {
	entry.Org = org.ID
	c, limits := change{entry: entry, orgs: []*Org{&org}}, map[string]flow.Limit{}
	maps.Copy(limits, org.Limits)
	if org.Limits = limits; limit == nil {
		delete(limits, entry.Subject)
		c.DeleteLimit(org.ID, entry.Subject)
	} else {
		limits[entry.Subject] = *limit
		c.PutLimit(store.Limit{Org: org.ID, Name: entry.Subject, Spec: encode(plan.LimitSpec(*limit)), Pauses: encode(pauses{limit.Paused, limit.PausedKeys})})
	}
	return d.commit(caller, &c)
}
