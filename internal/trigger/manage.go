package trigger

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

// List returns an org's triggers by id.
func (ts *Triggers) List(org *directory.Org) []client.Trigger { return viewAll(ts, org, "", ts.view) }

// viewAll describes the triggers of a kind, or of all kinds.
func viewAll[T any](ts *Triggers, org *directory.Org, kind string, view func(*trigger) T) []T {
	ts.survey(org.ID, "")
	b := ts.board(org.ID)
	b.mu.RLock()
	defer b.mu.RUnlock()
	views := []T{}
	for _, id := range slices.Sorted(maps.Keys(b.triggers)) {
		if t := b.triggers[id]; t.row.State != store.TriggerDeleted && (kind == "" || t.kind == kind) {
			views = append(views, view(t))
		}
	}
	return views
}

func noTrigger(id string) error {
	return problem.NotFound("there is no trigger %.200s; `weir triggers` lists their ids", id)
}

func (ts *Triggers) lookUp(org *directory.Org, id string) (*trigger, error) {
	b := ts.board(org.ID)
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.find(id)
}

func viewOne[T any](ts *Triggers, org *directory.Org, id string, view func(*trigger) T) (v T, err error) {
	ts.survey(org.ID, id)
	t, err := ts.lookUp(org, id)
	if err != nil {
		return v, err
	}
	return view(t), nil
}

// Get returns one of an org's triggers.
func (ts *Triggers) Get(org *directory.Org, id string) (client.Trigger, error) {
	return viewOne(ts, org, id, ts.view)
}

func (ts *Triggers) view(t *trigger) client.Trigger {
	t.mu.Lock()
	defer t.mu.Unlock()
	firing := t.row.Firing
	if elsewhere := t.surveyed.LastAt > firing.LastAt; elsewhere && t.ticks() {
		firing = t.surveyed
	} else if elsewhere {
		firing.LastAt, firing.LastRun = t.surveyed.LastAt, t.surveyed.LastRun
	}
	v := client.Trigger{
		ID: t.row.ID, Kind: t.kind, Workflow: cmp.Or(t.hook.Workflow, t.pickup.Workflow), When: t.when(), Enabled: t.enabled(), HeldBy: t.heldBy,
		LastAt: moment(firing.LastAt), LastRun: ts.engine.Name(firing.LastRun), LastError: t.lastError,
	}
	if t.workflow != nil {
		v.Workflow, v.Version = t.workflow.Name, t.workflow.Version
	}
	if v.Enabled && !ts.options.Unscheduled {
		v.NextAt = moment(firing.NextAt)
	}
	return v
}

func (t *trigger) when() string {
	switch t.kind {
	case hookKind:
		if t.hook.EventType != "" {
			return "a " + t.hook.Verify + " webhook, as " + t.hook.EventType
		}
		return "a " + t.hook.Verify + " webhook"
	case pickupKind:
		return cmp.Or(t.pickup.Pattern, "a file") + " in " + t.pickup.Folder
	case everyKind:
		return "every " + flow.Spell(t.workflow.Def.Schedule.Every)
	case cronKind:
		return t.workflow.Def.Schedule.Cron.String()
	case afterKind:
		return flow.Spell(*t.workflow.Def.Schedule.After) + " after each run"
	}
	joint, types := " or ", []string{}
	if t.strategy().All {
		joint = " and "
	}
	for _, filter := range t.strategy().Filters {
		types = append(types, cmp.Or(filter.LiteralType(), "a matching event"))
	}
	return strings.Join(types, joint)
}
