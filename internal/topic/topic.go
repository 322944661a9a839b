// Package topic matches events to filters through an index rather than a scan.
//
// A topic is a hash of the part of a filter that is the same for every run,
// together with the values of its correlations. An arriving event is filed
// under the topics that it could satisfy, and a listener computes the one topic
// that it wants. Waking one of a million listeners is then one lookup. What
// depends on the run is checked afterwards, by Accept.
package topic

import (
	"crypto/sha256"
	"encoding/json"
	"math"
	"slices"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// A Topic is stored, so how it is computed is a stored format.
type Topic [16]byte

// Bound holds the keys that correlations must equal, by Binding.
type Bound map[string]string

// Binding names a correlation's place in Bound. One with an expectation has its
// own; the others share a place by name, which the first event fills.
func Binding(filter *workflow.Filter, c workflow.Correlation) string {
	if c.Expect != nil {
		return filter.Path + "/" + c.Name
	}
	return "=" + c.Name
}

const maxKey = 64 << 10

// Key spells a correlation's value. 7 and "7" are one key, since an id that is
// a number in a run's input is text in an event's subject.
func Key(v any) (string, error) {
	switch given := v.(type) {
	case string:
		return given, nil
	case json.Number:
		// Some producers write every number as a float: 7.0 is that key too.
		if f, err := given.Float64(); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
			v = f
		}
	}
	text, err := value.Append(nil, v, maxKey)
	return string(text), err
}

// Wanted returns the topic of the events that a listener could accept.
func Wanted(filter *workflow.Filter, bound Bound) Topic {
	unbound := slices.ContainsFunc(filter.Correlate, func(c workflow.Correlation) bool {
		_, ok := bound[Binding(filter, c)]
		return !ok
	})
	return hash(filter, bound, !unbound)
}

// Of returns the topics under which an event is filed for a filter: none if it
// cannot match, one for listeners that know all their keys, and one more for
// those that wait for a first event to set some.
func Of(filter *workflow.Filter, event map[string]any, env *expr.Env) []Topic {
	for _, attribute := range filter.With {
		if attribute.Literal != nil && !matchesLiteral(attribute, event) {
			return nil
		}
	}
	keys, ok := correlate(filter, event, nil, env)
	if !ok {
		return nil
	}
	return slices.Compact([]Topic{hash(filter, keys, true), hash(filter, keys, false)})
}

func hash(filter *workflow.Filter, keys Bound, all bool) Topic {
	parts := []any{}
	for _, attribute := range filter.With {
		if attribute.Literal != nil {
			parts = append(parts, attribute.Name, *attribute.Literal)
		}
	}
	for _, c := range filter.Correlate {
		part := []any{c.From.String()}
		if all || c.Expect != nil {
			part = append(part, keys[Binding(filter, c)])
		}
		parts = append(parts, part)
	}
	sum := sha256.Sum256(value.Of(parts).Encoded())
	return Topic(sum[:16])
}

// Shape is equal for filters that file every event under the same topics.
func Shape(filter *workflow.Filter) Topic { return hash(filter, nil, false) }

// Filters lists the filters of a definition's listen tasks.
func Filters(def *workflow.Definition) (filters []*workflow.Filter) {
	for _, task := range def.Tasks {
		if l, ok := task.Body.(*workflow.Listen); ok {
			filters = append(filters, l.To.Filters...)
			if l.To.UntilEvents != nil {
				filters = append(filters, l.To.UntilEvents.Filters...)
			}
		}
	}
	return filters
}
