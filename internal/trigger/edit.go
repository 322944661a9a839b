package trigger

import (
	"regexp"
	"slices"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

// maxTriggers is the count at which an org gets no more hooks or pickups, since all are kept in memory.
const maxTriggers = 10_000

// Switch enables or disables a trigger. An enabled schedule counts from now.
func (ts *Triggers) Switch(caller directory.Caller, id string, enable bool) (v client.Trigger, err error) {
	err = ts.edit(caller.Org.ID, func(b *board) error {
		t, err := b.find(id)
		if err != nil {
			return err
		} else if v = ts.view(t); t.enabled() == enable {
			return nil
		}
		var ops store.Ops
		row, err := ts.latest(t, &ops)
		if err != nil {
			return err
		}
		action := "trigger.disable"
		if row.State, row.NextAt = store.TriggerDisabled, 0; enable {
			row.State, action = store.TriggerEnabled, "trigger.enable"
		}
		if enable && t.workflow != nil {
			row.NextAt = firstTick(t.kind, t.workflow.Def.Schedule, time.UnixMicro(max(time.Now().UnixMicro(), row.LastAt)))
		}
		if t, err = ts.replace(b, row, &ops); err != nil {
			return err
		}
		v = ts.view(t)
		return ts.engine.Directory.Audit(caller, action, id, "")
	})
	return v, err
}

// Delete removes a trigger. One that a definition declares is gone for that
// version, and comes back with the next version that declares it.
func (ts *Triggers) Delete(caller directory.Caller, id string) error {
	return ts.edit(caller.Org.ID, func(b *board) error {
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
	})
}

var namePattern = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_.-]{0,99}$`)

// put creates a hook or a pickup, or changes it, with the settings that edit writes into its row.
func (ts *Triggers) put(caller directory.Caller, kind, name string, edit func(*store.Trigger)) (t *trigger, outcome client.Outcome, err error) {
	if !namePattern.MatchString(name) {
		return nil, "", problem.Invalid("a %s's name must be 1 to 100 letters, digits, dots, hyphens and underscores, and begin with a letter or a digit", kind)
	}
	err = ts.edit(caller.Org.ID, func(b *board) (err error) {
		var ops store.Ops
		row, action := store.Trigger{Org: caller.Org.ID, ID: kind + ":" + name}, "create"
		old := b.triggers[row.ID]
		if outcome = client.Created; old != nil {
			outcome, action = client.Changed, "change"
			if row, err = ts.latest(old, &ops); err != nil {
				return err
			}
		} else if len(b.triggers) >= maxTriggers {
			return problem.Conflict("the org has %d triggers, which is the limit; delete some", maxTriggers)
		}
		if edit(&row); old != nil && old.setAs(row) {
			t, outcome = old, client.Unchanged
			return nil
		}
		if t, err = ts.replace(b, row, &ops); err != nil {
			return err
		}
		detail := string(row.Spec)
		if old != nil && row.Key != nil && !slices.Equal(row.Key, old.row.Key) {
			detail += ", with a new key"
		}
		return ts.engine.Directory.Audit(caller, kind+"."+action, row.ID, detail)
	})
	return t, outcome, err
}
