package trigger

import (
	"cmp"
	"encoding/json"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/trigger/folder"
	"github.com/weir/weir/internal/workflow"
)

const shortestInterval = 10 * time.Millisecond

// PutPickup creates a pickup or replaces its settings.
func (ts *Triggers) PutPickup(caller directory.Caller, name string, spec client.PickupSpec) (client.Pickup, error) {
	if err := ts.checkPickup(caller.Org, &spec); err != nil {
		return client.Pickup{}, err
	}
	t, outcome, err := ts.put(caller, pickupKind, name, func(row *store.Trigger) {
		row.Spec, _ = json.Marshal(spec) // this type always encodes
	})
	if err != nil {
		return client.Pickup{}, err
	}
	pickup := ts.viewPickup(t)
	pickup.Outcome = outcome
	return pickup, nil
}

func (ts *Triggers) checkPickup(org *directory.Org, spec *client.PickupSpec) error {
	spec.Interval, spec.Settle = cmp.Or(spec.Interval, "1s"), cmp.Or(spec.Settle, "5s")
	_, badPattern := path.Match(spec.Pattern, "")
	switch {
	case !filepath.IsAbs(spec.Folder):
		return problem.Invalid("the folder must be an absolute path on the server")
	case badPattern != nil || strings.Contains(spec.Pattern, "/"):
		return problem.Invalid("the pattern must match a file's name, with *, ? and [a-z], such as *.csv")
	case duration(spec.Interval) < shortestInterval:
		return problem.Invalid("interval is %.40q; it must be a duration of %v or more, such as 30s", spec.Interval, shortestInterval)
	case duration(spec.Settle) < 0:
		return problem.Invalid("settle is %.40q; it must be a duration with its unit, such as 5s", spec.Settle)
	}
	spec.Folder = filepath.Clean(spec.Folder)
	f, err := folder.Open(spec.Folder, ts.options.Private)
	if err != nil {
		return problem.Invalid("%v", err)
	}
	f.Close()
	w, err := ts.engine.Catalog.Named(org.ID, spec.Workflow)
	if err == nil {
		spec.Workflow = w.Name
	}
	return err
}

// duration reads 30s or PT30S. Anything else is negative.
func duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	if err != nil {
		d, err = workflow.ParseDuration(text)
	}
	if err != nil {
		return -1
	}
	return d
}

func (ts *Triggers) viewPickup(t *trigger) client.Pickup {
	return client.Pickup{Name: t.name, PickupSpec: t.pickup, Trigger: ts.view(t)}
}

// Pickups lists an org's pickups.
func (ts *Triggers) Pickups(org *directory.Org) []client.Pickup {
	return viewAll(ts, org, pickupKind, ts.viewPickup)
}

// Pickup returns one of an org's pickups.
func (ts *Triggers) Pickup(org *directory.Org, name string) (client.Pickup, error) {
	return viewOne(ts, org, pickupKind+":"+name, ts.viewPickup)
}

// DeletePickup removes a pickup, and leaves its folder as it is.
func (ts *Triggers) DeletePickup(caller directory.Caller, name string) error {
	return ts.Delete(caller, pickupKind+":"+name)
}
