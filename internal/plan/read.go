package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/value"
)

// maxMistakes bounds a report.
const maxMistakes = 100

// Mistakes is everything that is wrong with a text, in its order.
type Mistakes []client.Mistake

func (m Mistakes) Error() string {
	lines := make([]string, len(m))
	for i, mistake := range m {
		lines[i] = fmt.Sprintf("%d:%d: %s", mistake.Line, mistake.Column, mistake.Message)
	}
	return strings.Join(lines, "\n")
}

// ParsePlan reads one plan's definition, in JSON or YAML, and spells its limits
// in one way, so that equal definitions compare equal. The error is Mistakes.
func ParsePlan(text []byte) (client.PlanSpec, error) { return parse(text, (*reader).plan) }

// A reader gathers mistakes as it walks a tree.
type reader struct {
	mistakes Mistakes
	// references holds the names of plans that were read.
	references []*syntax.Node
}

func parse[T any](text []byte, read func(*reader, *syntax.Node) T) (T, error) {
	var r reader
	v := read(&r, r.root(text))
	if r.mistakes != nil {
		return v, r.sorted()
	}
	return v, nil
}

func (r *reader) root(text []byte) *syntax.Node {
	root, err := syntax.Parse(text)
	if e, ok := errors.AsType[*syntax.Error](err); ok {
		r.errorf(&syntax.Node{Line: e.Line, Column: e.Column}, "%s", e.Message)
		return nil
	}
	return root
}

func (r *reader) sorted() Mistakes {
	slices.SortStableFunc(r.mistakes, func(a, b client.Mistake) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return slices.Compact(r.mistakes) // aliases lead to one place by several paths
}

func (r *reader) full() bool { return len(r.mistakes) == maxMistakes }

func (r *reader) errorf(at *syntax.Node, format string, args ...any) {
	if !r.full() {
		r.mistakes = append(r.mistakes, client.Mistake{Line: at.Line, Column: at.Column, Message: fmt.Sprintf(format, args...)})
	}
}

// members returns the entries of a map. Nothing at all is an empty one.
func (r *reader) members(n *syntax.Node, what, example string) []syntax.Member {
	if n == nil {
		return nil
	}
	if n.Kind != syntax.Object && n.Kind != syntax.Null {
		r.errorf(n, "%s must be a map, such as %s, but is %s", what, example, value.Kind(n.Value()))
	}
	return n.Members
}

// fields returns the values of the known fields, whatever their case and separators.
func (r *reader) fields(n *syntax.Node, what, example string, known ...string) map[string]*syntax.Node {
	found := map[string]*syntax.Node{}
	for _, m := range r.members(n, what, example) {
		key := fold(m.Key.Text)
		switch i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, key) }); {
		case i < 0:
			r.errorf(m.Key, "%s has no field %.80q; %s", what, m.Key.Text, advise(key, known))
		case found[known[i]] != nil:
			r.errorf(m.Key, "%s is also set on line %d; keep one of the two", known[i], found[known[i]].Line)
		default:
			found[known[i]] = m.Value
		}
	}
	return found
}

func fold(key string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(key, "_", ""), "-", ""))
}

// text returns a scalar as it was written, and an array or object as its kind.
func text(n *syntax.Node) string {
	if n.Kind == syntax.Array || n.Kind == syntax.Object {
		return value.Kind(n.Value())
	}
	return n.Text
}

func given(n *syntax.Node) bool { return n != nil && n.Kind != syntax.Null }

// planName reads a reference to a plan, which is the standard one when it is left out.
func (r *reader) planName(n *syntax.Node) string {
	if n == nil || n.Kind == syntax.Null && n.Text != "" {
		return Standard.Name
	}
	if text(n) == "" {
		// A name that was forgotten must not lift every rate.
		r.errorf(n, "the plan's name is missing; give one, such as standard, paid or trial")
	} else if err := CheckName("a plan", text(n)); err != nil {
		r.errorf(n, "%v", err)
	} else {
		r.references = append(r.references, n)
	}
	return text(n)
}

func (r *reader) plan(n *syntax.Node) client.PlanSpec {
	found := r.fields(n, "a plan", `{"extends": "paid", "runs": "400/1m"}`, append(Fields(), "extends")...)
	spec := client.PlanSpec{Extends: r.planName(found["extends"]), Limits: map[string]client.PlanLimit{}}
	for _, f := range new(Plan).fields() {
		switch v := found[f.name]; {
		case v == nil:
		case v.Kind == syntax.Null && v.Text == "":
			// A value that was forgotten must not lift the limit.
			r.errorf(v, "%s has no value; give it %s, or write null for no limit", f.name, f.allowed)
		case v.Kind == syntax.Null:
			spec.Limits[f.name] = client.NoLimit
		case text(v) != "" && f.set(client.PlanLimit(text(v))):
			spec.Limits[f.name] = f.get()
		default:
			r.errorf(v, "%s", f.refusal(text(v)))
		}
	}
	return spec
}

// advise suggests the name that was meant, or else lists some that would do.
func advise(got string, known []string) string {
	best, least := "", min(1+len(got)/4, 3)+1
	for _, name := range known {
		if max(len(name)-len(got), len(got)-len(name)) >= least {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(got), strings.ToLower(name)); distance < least {
			best, least = name, distance
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(known[:min(len(known), 20)], ", ")
}
