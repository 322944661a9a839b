package workflow

import (
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/syntax"
)

var reads = []string{ReadData: "data", ReadEnvelope: "envelope", ReadRaw: "raw"}

func (c *compiler) listen(n, foreach *node) *Listen {
	f := c.fields(n, "to", "read")
	return &Listen{To: *c.strategy(f.need("to"), ""), Read: Read(c.choice(f.get("read"), reads...)), Foreach: c.foreach(foreach)}
}

func (c *compiler) foreach(n *node) *Foreach {
	t := &Task{Name: "foreach", Kind: "do"}
	if n == nil || !c.register(t, n) {
		return nil
	}
	f := c.fields(n, "item", "at", "do", "output", "export")
	foreach := &Foreach{Task: t}
	foreach.Item, foreach.At = c.itemVariables(f, "item")
	c.scoped(func() {
		c.common(t, f)
		t.Body = &Do{Tasks: c.sequence(f.get("do"))}
	}, foreach.Item, foreach.At)
	return foreach
}

// strategy takes, in noUntil, the name of a place that cannot have an until.
func (c *compiler) strategy(n *node, noUntil string) *Strategy {
	f := c.fields(n, "one", "any", "all", "until")
	kind, filters := f.one("one", "any", "all")
	s := &Strategy{All: kind == "all"}
	if kind == "one" {
		s.Filters = []*Filter{c.filter(filters)}
	} else {
		for _, item := range c.items(filters) {
			s.Filters = append(s.Filters, c.filter(item))
		}
	}
	if len(s.Filters) == 0 && filters.is(syntax.Array) {
		if s.All {
			c.errorf(filters, `"all" lists no events; add a filter, or use "any: []" for any event`)
		}
		s.Filters = []*Filter{{Path: filters.path()}}
	}
	switch until := f.get("until"); {
	case until == nil:
	case noUntil != "":
		c.keyErrorf(until, `"until" is not supported in %s; remove it`, noUntil)
	case until.is(syntax.Object):
		s.UntilEvents = c.strategy(until, `another "until"`)
	default:
		s.Until = c.expression(until)
	}
	if kind != "any" { // the standard ignores until here
		s.Until, s.UntilEvents = nil, nil
	}
	return s
}

func (c *compiler) filter(n *node) *Filter {
	f := c.fields(n, "with", "correlate")
	filter := &Filter{Path: n.path()}
	for _, entry := range c.entries(f.need("with")) {
		filter.With = append(filter.With, c.attribute(entry))
	}
	for _, entry := range c.entries(f.get("correlate")) {
		filter.Correlate = append(filter.Correlate, c.correlation(entry))
	}
	slices.SortFunc(filter.With, func(a, b Attribute) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(filter.Correlate, func(a, b Correlation) int { return strings.Compare(a.Name, b.Name) })
	return filter
}

func (c *compiler) attribute(n *node) Attribute {
	a := Attribute{Name: n.name, Value: c.template(n)}
	switch t := a.Value.(type) {
	case *expr.Expr:
		a.Value, a.Test = nil, t
	case attempt:
		a.Value, a.Test = nil, t.Expr
	case constant:
		// These are strings in every event, so id: 7 means "7".
		if n.Kind == syntax.Number && slices.Contains(textAttributes, n.name) {
			t.value, _ = asText(t.value)
			a.Value = t
		}
		if text, ok := t.value.(string); ok {
			a.Literal, a.Pattern = &text, c.pattern(n, text)
		}
	}
	return a
}

func (c *compiler) pattern(n *node, text string) *regexp.Regexp {
	if !strings.ContainsAny(text, `\+*?()|[]{}^$`) {
		return nil
	}
	// On its own first, so that "a)|(b" cannot slip out of the anchors.
	pattern, err := c.regexp(n, text)
	if err == nil {
		pattern, err = c.regexp(n, `^(?:`+text+`)$`)
	}
	if err != nil {
		c.errorf(n, `%s is not a valid regular expression (%.200s); write .* for any text, and \ before a character meant as it is`,
			n.label(), strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	return pattern
}

func (c *compiler) correlation(n *node) Correlation {
	f := c.fields(n, "from", "expect")
	correlation := Correlation{Name: n.name, From: c.expression(f.need("from")), Expect: c.constantOrJQ(f.get("expect"))}
	if from := correlation.From; from != nil && len(from.Vars()) > 0 {
		c.errorf(f.get("from"), `"from" sees only the event, not $%s; move that part to "expect"`, from.Vars()[0])
	}
	return correlation
}
