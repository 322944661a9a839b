package trigger

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

// maxTriggers is the count at which an org gets no more hooks or pickups, since all are kept in memory.
const maxTriggers = 10_000

// List returns an org's triggers by id.
func (ts *Triggers) List(org *directory.Org) []client.Trigger { return viewAll(ts, org, "", ts.view) }

// viewAll describes the triggers of a kind, or of all kinds.
func viewAll[T any](ts *Triggers, org *directory.Org, kind string, view func(*trigger) T) []T {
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

func (b *board) find(id string) (*trigger, error) {
	if t := b.triggers[id]; t != nil && t.row.State != store.TriggerDeleted {
		return t, nil
	}
	return nil, noTrigger(id)
}

func noTrigger(id string) error {
	return problem.NotFound("there is no trigger %.200s; `weir triggers` lists their ids", id)
}

func viewOne[T any](ts *Triggers, org *directory.Org, id string, view func(*trigger) T) (v T, err error) {
	b := ts.board(org.ID)
	b.mu.RLock()
	defer b.mu.RUnlock()
	t, err := b.find(id)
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
	v := client.Trigger{
		ID: t.row.ID, Kind: t.kind, Workflow: cmp.Or(t.hook.Workflow, t.pickup.Workflow), When: t.when(), Enabled: t.enabled(), HeldBy: t.heldBy,
		LastAt: moment(t.row.LastAt), LastRun: ts.engine.Name(t.row.LastRun), LastError: t.lastError,
	}
	if t.workflow != nil {
		v.Workflow, v.Version = t.workflow.Name, t.workflow.Version
	}
	if v.Enabled && !ts.options.Unscheduled {
		v.NextAt = moment(t.row.NextAt)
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
		types = append(types, cmp.Or(literalType(filter), "a matching event"))
	}
	return strings.Join(types, joint)
}

// Switch enables or disables a trigger. An enabled schedule counts from now.
func (ts *Triggers) Switch(caller directory.Caller, id string, enable bool) (v client.Trigger, err error) {
	b := ts.board(caller.Org.ID)
	b.mu.Lock()
	defer b.mu.Unlock()
	t, err := b.find(id)
	if err != nil {
		return v, err
	} else if t.enabled() == enable {
		return ts.view(t), nil
	}
	row, action := t.snapshot(), "trigger.disable"
	if row.State, row.NextAt = store.TriggerDisabled, 0; enable {
		row.State, action = store.TriggerEnabled, "trigger.enable"
	}
	if enable && t.workflow != nil {
		row.NextAt = firstTick(t.kind, t.workflow.Def.Schedule, time.UnixMicro(max(time.Now().UnixMicro(), row.LastAt)))
	}
	if t, err = ts.replace(b, row, new(store.Ops)); err != nil {
		return v, err
	}
	return ts.view(t), ts.engine.Directory.Audit(caller, action, id, "")
}

// Delete removes a trigger. One that a definition declares is gone for that
// version, and comes back with the next version that declares it.
func (ts *Triggers) Delete(caller directory.Caller, id string) error {
	b := ts.board(caller.Org.ID)
	b.mu.Lock()
	defer b.mu.Unlock()
	t, err := b.find(id)
	if err == nil && t.kind == pickupKind {
		err = caller.May(directory.NeedInstance)
	}
	if err != nil {
		return err
	}
	var ops store.Ops
	if t.kind == onKind {
		ops.DeleteMatches(scope(t.workflow))
	}
	if t.workflow == nil {
		err = ts.drop(b, t, &ops)
	} else {
		_, err = ts.replace(b, store.Trigger{Org: t.row.Org, ID: id, Workflow: t.row.Workflow, State: store.TriggerDeleted}, &ops)
	}
	if err != nil {
		return err
	}
	return ts.engine.Directory.Audit(caller, "trigger.delete", id, t.when())
}

var namePattern = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_.-]{0,99}$`)

// put creates a hook or a pickup, or changes it, with the settings that edit writes into its row.
func (ts *Triggers) put(caller directory.Caller, kind, name string, edit func(*store.Trigger)) (*trigger, client.Outcome, error) {
	if !namePattern.MatchString(name) {
		return nil, "", problem.Invalid("a %s's name must be 1 to 100 letters, digits, dots, hyphens and underscores, and begin with a letter or a digit", kind)
	}
	b := ts.board(caller.Org.ID)
	b.mu.Lock()
	defer b.mu.Unlock()
	row, outcome, action := store.Trigger{Org: caller.Org.ID, ID: kind + ":" + name}, client.Created, "create"
	old := b.triggers[row.ID]
	if old != nil {
		row, outcome, action = old.snapshot(), client.Changed, "change"
	} else if len(b.triggers) >= maxTriggers {
		return nil, "", problem.Conflict("the org has %d triggers, which is the limit; delete some", maxTriggers)
	}
	if edit(&row); old != nil && slices.Equal(row.Spec, old.row.Spec) && slices.Equal(row.Key, old.row.Key) {
		return old, client.Unchanged, nil
	}
	t, err := ts.replace(b, row, new(store.Ops))
	if err != nil {
		return nil, "", err
	}
	detail := string(row.Spec)
	if old != nil && row.Key != nil && !slices.Equal(row.Key, old.row.Key) {
		detail += ", with a new key"
	}
	return t, outcome, ts.engine.Directory.Audit(caller, kind+"."+action, row.ID, detail)
}
