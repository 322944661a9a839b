package workflow

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/syntax"
)

// A mention is a place that names a limit. Limits change while definitions do
// not, so the two are compared apart from compiling.
type mention struct {
	name           string
	cost           int64 // 0 unless it is a constant
	nameAt, costAt Error
}

// A limitedTask is checked once every function has its body.
type limitedTask struct {
	task *Task
	node *node
}

func (c *compiler) limits(t *Task, n *node) {
	if n == nil {
		return
	}
	c.limited = append(c.limited, limitedTask{t, n})
	var seen [][2]string
	for _, item := range c.few(n) {
		name, key, cost := item, (*node)(nil), (*node)(nil)
		if item.is(syntax.Object) {
			f := c.fields(item, "name", "key", "cost")
			name, key, cost = f.need("name"), f.get("key"), f.get("cost")
		}
		use := LimitUse{Name: literal(c, name, asName), Key: computed(c, key, asGivenText), Cost: computed(c, cost, atLeast(1))}
		if use.Name == "" {
			continue
		}
		same := [2]string{use.Name, written(key)}
		if slices.Contains(seen, same) {
			c.errorf(item, `the task already has the limit %q with this key; name it once, and give it a "cost" to count more`, use.Name)
		}
		seen, t.Limits = append(seen, same), append(t.Limits, use)
		m := mention{name: use.Name, nameAt: place(name)}
		if isConstant(use.Cost) {
			amount, _ := asNumber(cost.Value())
			m.cost, m.costAt = int64(amount), place(cost)
		}
		c.def.mentions, c.def.LimitNames = append(c.def.mentions, m), append(c.def.LimitNames, use.Name)
	}
}

func place(n *node) Error { return Error{Line: n.Line, Column: n.Column, Path: n.path()} }

func isComposite(kind string) bool {
	return slices.Contains([]string{"do", "for", "fork", "try"}, kind)
}

func (c *compiler) checkLimited() {
	slices.Sort(c.def.LimitNames)
	c.def.LimitNames = slices.Compact(c.def.LimitNames)
	for _, l := range c.limited {
		if isComposite(l.task.Kind) {
			c.keyErrorf(l.node, `a %q task cannot have "limits"; put them on the tasks inside it that make the calls`, l.task.Kind)
		} else if f, ok := l.task.Body.(*Function); ok && (isComposite(f.Task.Kind) || f.Task.Kind == "call.function") {
			c.keyErrorf(l.node, `the function %.80q runs other tasks, so its call cannot have "limits"; put them on the tasks inside it that make the calls`, f.Task.Name)
		}
	}
}

// CheckLimits reports the named limits that do not exist, and the constant
// costs that could never be granted. create says how to make a limit, with
// NAME for its name. The error is an Errors.
func (d *Definition) CheckLimits(limits map[string]flow.Limit, create string) error {
	c, names := compiler{reported: map[Error]bool{}}, slices.Sorted(maps.Keys(limits))
	for _, m := range d.mentions {
		limit, exists := limits[m.name]
		switch most := cmp.Or(limit.Rate.Limit, limit.Concurrency); {
		case !exists:
			if meant := c.nearest(m.name, names); meant != "" {
				c.reportAt(m.nameAt, "there is no limit %q; did you mean %q? If not, "+strings.ReplaceAll(create, "NAME", m.name), m.name, meant)
			} else {
				c.reportAt(m.nameAt, "there is no limit %q; "+strings.ReplaceAll(create, "NAME", m.name), m.name)
			}
		case most > 0 && m.cost > most:
			c.reportAt(m.costAt, "the cost is %d, but the limit %q allows %d, so the task could never start; lower the cost or raise the limit", m.cost, m.name, most)
		}
	}
	if len(c.errors) > 0 {
		return c.errors.sorted()
	}
	return nil
}
