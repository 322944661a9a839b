package trigger

import (
	"cmp"
	"encoding/json"
	"strings"
	"unicode"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cloudevent"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/value"
)

// PutHook creates a hook or replaces its settings. A key that Weir made stays
// unless it is rotated, and is only in the reply that made it.
func (ts *Triggers) PutHook(caller directory.Caller, name string, spec client.HookSpec) (client.Hook, error) {
	if err := ts.checkHook(caller.Org, &spec); err != nil {
		return client.Hook{}, err
	}
	key, rotate := "", spec.Rotate
	t, outcome, err := ts.put(caller, hookKind, name, func(row *store.Trigger) {
		if key = ""; spec.Secret != "" {
			row.Key = nil
		} else if row.Key == nil || rotate {
			key = newKey()
			row.Key = ts.engine.Vault.Seal([]byte(key))
		}
		spec.Rotate = false
		row.Spec, _ = json.Marshal(spec) // this type always encodes
	})
	if err != nil {
		return client.Hook{}, err
	}
	hook := ts.viewHook(t)
	hook.Key, hook.Outcome = key, outcome
	return hook, nil
}

func (ts *Triggers) checkHook(org *directory.Org, spec *client.HookSpec) error {
	spec.Verify = cmp.Or(spec.Verify, client.VerifyToken)
	switch {
	case (spec.Workflow == "") == (spec.EventType == ""):
		return problem.Invalid("a hook needs either a workflow to start or an event type to publish, and not both")
	case len(spec.EventType) > cloudevent.MaxIdentity || strings.ContainsFunc(spec.EventType, unicode.IsControl):
		return problem.Invalid("the event type must be one line of at most %d bytes", cloudevent.MaxIdentity)
	case verifiers[spec.Verify] == nil:
		return problem.Invalid("verify must be %s, %s or %s", client.VerifyToken, client.VerifyGitHub, client.VerifyStandard)
	case spec.Secret != "" && spec.Rotate:
		return problem.Invalid("only a key that Weir made can be rotated; change a secret with `weir secrets set`")
	}
	if spec.Secret != "" {
		if err := ts.engine.Directory.Refresh(); err != nil {
			return err
		}
		if _, err := ts.secretKey(org.ID, *spec); err != nil {
			return err
		}
	}
	if spec.Workflow == "" {
		return nil
	}
	w, err := ts.engine.Catalog.Named(org.ID, spec.Workflow)
	if err == nil {
		spec.Workflow = w.Name
	}
	return err
}

// secretKey does not repeat an unknown name, which may be a key typed in its place.
func (ts *Triggers) secretKey(org int64, spec client.HookSpec) (string, error) {
	v, ok := ts.engine.Directory.Secret(org, spec.Secret)
	if !ok {
		return "", problem.Invalid("the hook's secret must be the name of one of the org's secrets; set that with `weir secrets set NAME`")
	}
	key, _ := value.Text(v)
	if key == "" {
		return "", problem.Invalid("the secret %q is a hook's key, so its value must be text", spec.Secret)
	}
	if spec.Verify == client.VerifyStandard && !isStandardKey(key) {
		return "", problem.Invalid("the secret %q is not a Standard Webhooks key, which is whsec_ and then base64", spec.Secret)
	}
	return key, nil
}

// key is read for each delivery, so that a changed secret counts at once.
func (ts *Triggers) key(t *trigger) (string, error) {
	if t.hook.Secret != "" {
		return ts.secretKey(t.row.Org, t.hook)
	}
	key, err := ts.engine.Vault.Open(t.row.Key)
	return string(key), err
}

func (ts *Triggers) viewHook(t *trigger) client.Hook {
	return client.Hook{Name: t.name, Path: "/v1/hooks/" + ts.engine.Directory.OrgByID(t.row.Org).Name + "/" + t.name, HookSpec: t.hook, Trigger: ts.view(t)}
}

// Hooks lists an org's hooks.
func (ts *Triggers) Hooks(org *directory.Org) []client.Hook {
	return viewAll(ts, org, hookKind, ts.viewHook)
}

// Hook returns one of an org's hooks.
func (ts *Triggers) Hook(org *directory.Org, name string) (client.Hook, error) {
	return viewOne(ts, org, hookKind+":"+name, ts.viewHook)
}

// DeleteHook removes a hook.
func (ts *Triggers) DeleteHook(caller directory.Caller, name string) error {
	return ts.Delete(caller, hookKind+":"+name)
}
