package workflow

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/syntax"
)

// components are what "use" declares.
type components struct {
	authentications shelf[field[effect.Auth]]
	errors          shelf[field[*fault.Fault]]
	retries         shelf[*Retry]
	timeouts        shelf[Duration]
	functions       map[string]*caller
	callable        []string // builtinCalls, then the functions in order
	// muddled says that a section could not be read, so a name that is not
	// found may be in it.
	muddled bool
}

// A shelf holds one section of "use".
type shelf[T any] struct {
	section string
	names   []string
	byName  map[string]component[T]
}

// A component is compiled once. The loop and catch variables that it mentions
// must be in scope at each place that uses it.
type component[T any] struct {
	value T
	vars  []string
}

func (c *compiler) components(n *node) {
	f := c.fields(n, "authentications", "catalogs", "errors", "extensions", "functions", "retries", "secrets", "timeouts")
	c.use.muddled = n != nil && f.muddled
	for name, section := range f.byName {
		if wantsList := name == "secrets" || name == "extensions"; !section.is(syntax.Null) {
			c.use.muddled = c.use.muddled || wantsList && !section.is(syntax.Array) || !wantsList && !section.is(syntax.Object)
		}
	}
	for _, item := range c.items(f.get("secrets")) {
		c.declareSecret(item)
	}
	if catalogs := f.get("catalogs"); len(c.entries(catalogs)) > 0 {
		c.keyErrorf(catalogs, "catalogs are not supported; copy the functions into use.functions")
	}
	c.use.authentications = stock(c, f, "authentications", c.policy)
	c.use.errors = stock(c, f, "errors", c.problem)
	c.use.retries = stock(c, f, "retries", c.retry)
	c.use.timeouts = stock(c, f, "timeouts", c.timeout)
	c.functions(f.get("functions"))
	for _, entry := range c.named(f.get("extensions"), "extension") {
		if !entry.broken {
			c.extension(entry)
		}
	}
}

func stock[T any](c *compiler, use fields, section string, compile func(*node) T) shelf[T] {
	s := shelf[T]{section: section, byName: map[string]component[T]{}}
	for _, entry := range c.entries(use.get(section)) {
		var vars []string
		c.free = &vars
		compiled := compile(entry)
		c.free = nil
		slices.Sort(vars)
		s.names, s.byName[entry.name] = append(s.names, entry.name), component[T]{compiled, slices.Compact(vars)}
	}
	return s
}

// resolve compiles a component that is written in place, or finds the one named.
func resolve[T any](c *compiler, s shelf[T], n *node, compile func(*node) T) (zero T) {
	switch {
	case n == nil:
		return zero
	case n.Kind != syntax.String:
		return compile(n)
	}
	found, ok := s.byName[n.Text]
	if !ok && !c.use.muddled {
		advice := c.advise(n.Text, s.names, "declare it there, or write it out here")
		if _, err := parseISO(n.Text); s.section == "timeouts" && (err == nil || strings.HasPrefix(n.Text, "${")) {
			advice = `put a duration under "after", as in {after: PT30S}`
		}
		c.errorf(n, "there is no %.80q in use.%s; %s", n.Text, s.section, advice)
	}
	for _, name := range found.vars {
		if !slices.Contains(c.vars, name) {
			c.errorf(n, "%.80q uses the variable $%.80s, which is unknown here; fix its name in use.%s", n.Text, name, s.section)
			break
		}
	}
	return found.value
}
