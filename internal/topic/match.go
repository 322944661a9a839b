package topic

import (
	"encoding/base64"
	"maps"

	"github.com/itchyny/gojq"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// Accept reports whether an event satisfies a filter, and returns bound with
// any keys that the event sets. An expression that fails on the event rejects
// it: a stranger's malformed event must not fault a run.
func Accept(filter *workflow.Filter, event map[string]any, bound Bound, input any, env *expr.Env) (Bound, bool) {
	for _, attribute := range filter.With {
		if !matches(attribute, event, input, env) {
			return nil, false
		}
	}
	return correlate(filter, event, bound, env)
}

func correlate(filter *workflow.Filter, event map[string]any, bound Bound, env *expr.Env) (Bound, bool) {
	keys := Bound{}
	maps.Copy(keys, bound)
	for _, c := range filter.Correlate {
		v, err := c.From.Eval(event, env)
		if err != nil || v == nil {
			return nil, false
		}
		key, err := Key(v)
		if wanted, ok := keys[Binding(filter, c)]; err != nil || ok && wanted != key {
			return nil, false
		}
		keys[Binding(filter, c)] = key
	}
	return keys, true
}

func matches(attribute workflow.Attribute, event map[string]any, input any, env *expr.Env) bool {
	got := event[attribute.Name]
	switch {
	case attribute.Literal != nil:
		return matchesLiteral(attribute, event)
	case attribute.Test != nil:
		v, err := attribute.Test.Eval(got, env)
		if verdict, ok := v.(bool); ok {
			return verdict
		}
		return err == nil && v != nil && covers(got, v)
	}
	wanted, err := attribute.Value.Eval(input, env)
	return err == nil && covers(got, wanted)
}

func matchesLiteral(attribute workflow.Attribute, event map[string]any) bool {
	got, present := event[attribute.Name]
	text, scalar := value.Text(got)
	return present && scalar && (text == *attribute.Literal || attribute.Pattern != nil && attribute.Pattern.MatchString(text))
}

// covers is equality, except that got may have members that wanted lacks.
func covers(got, wanted any) bool {
	members, ok := wanted.(map[string]any)
	if !ok {
		return gojq.Compare(got, wanted) == 0
	}
	object, ok := got.(map[string]any)
	for name, member := range members {
		ok = ok && covers(object[name], member)
	}
	return ok
}

// Read returns the part of an event that a workflow receives.
func Read(event map[string]any, read workflow.Read) any {
	if read == workflow.ReadEnvelope {
		return event
	}
	if binary, ok := event["data_base64"]; ok {
		return binary
	}
	data := event["data"]
	if read == workflow.ReadData || data == nil {
		return data
	}
	if text, ok := data.(string); ok {
		return base64.StdEncoding.EncodeToString([]byte(text))
	}
	return base64.StdEncoding.EncodeToString(value.Of(data).Encoded())
}
