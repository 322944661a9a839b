package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/value"
)

// A node is a value at one place in the document. A nil node is a key that is
// absent, which every part of the compiler accepts and passes over.
type node struct {
	*syntax.Node
	parent   *node
	key      *syntax.Node // nil for an item of a list
	name     string       // the key, or the index
	nested   []*node      // see children
	template Template     // once compiled as one
	broken   bool         // its mistake is reported, and its content means nothing
}

func (n *node) is(kind syntax.Kind) bool { return n != nil && n.Kind == kind }

// children returns the members or items.
func (n *node) children() []*node {
	if n == nil {
		return nil
	}
	if n.nested == nil {
		for _, m := range n.Members {
			n.nested = append(n.nested, &node{Node: m.Value, parent: n, key: m.Key, name: m.Key.Text})
		}
		for i, item := range n.Items {
			n.nested = append(n.nested, &node{Node: item, parent: n, name: strconv.Itoa(i)})
		}
	}
	return n.nested
}

func (n *node) child(name string) *node {
	for _, child := range n.children() {
		if child.name == name {
			return child
		}
	}
	return nil
}

// path is the node's JSON pointer, cut off just past maxPath.
func (n *node) path() string { return string(n.appendPath(nil)) }

func (n *node) appendPath(path []byte) []byte {
	if n.parent == nil {
		return path
	}
	if path = n.parent.appendPath(path); len(path) > maxPath {
		return path
	}
	return append(append(path, '/'), escapePointer(n.name[:min(len(n.name), maxPath)])...)
}

func escapePointer(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1")
}

// label names the node in a message.
func (n *node) label() string {
	switch {
	case n.parent == nil:
		return "the workflow"
	case n.key == nil:
		return "an item of " + n.parent.label()
	}
	return fmt.Sprintf("%.80q", n.name)
}

// wrong reports a value of the wrong type.
func (c *compiler) wrong(n *node, want string) {
	if n.Kind == syntax.Null {
		c.keyErrorf(n, "%s is empty; it must be %s", n.label(), want)
		return
	}
	c.errorf(n, "%s %v", n.label(), mustBe(n.Value(), want))
}

// mustBe is the rest of a sentence about a value. It never shows the value,
// which may be a credential.
func mustBe(v any, want string) error { return fmt.Errorf("is %s; it must be %s", value.Kind(v), want) }

// entries returns the members of an object. A key with nothing after it is an
// empty object.
func (c *compiler) entries(n *node) []*node {
	if n.is(syntax.Object) {
		return n.children()
	}
	if n != nil && n.Kind != syntax.Null {
		c.wrong(n, "an object")
	}
	return nil
}

func (c *compiler) items(n *node) []*node {
	if n.is(syntax.Array) {
		return n.children()
	}
	if n != nil {
		c.wrong(n, `a list, with "- " before each item`)
	}
	return nil
}

// fields is an object whose keys the language fixes.
type fields struct {
	c      *compiler
	node   *node
	byName map[string]*node
	// muddled is set after an error that may also explain a missing key.
	muddled bool
}

// borrowed maps keys that other tools use to those that might be meant.
var borrowed = map[string][]string{
	"url": {"endpoint", "uri"}, "uri": {"endpoint"}, "steps": {"do"}, "tasks": {"do", "branches"},
	"next": {"then"}, "when": {"if"}, "if": {"when"}, "as": {"from", "each"}, "from": {"as"},
	"args": {"arguments"}, "env": {"environment"}, "params": {"parameters", "query"},
	"body": {"text"}, "description": {"summary", "detail"}, "message": {"detail"}, "options": {"choices"},
}

// fields reports unknown keys. A misspelled key then counts as the one that
// was meant, so that a typo is one error and hides no other.
func (c *compiler) fields(n *node, known ...string) fields {
	f := fields{c: c, node: n, byName: map[string]*node{}, muddled: !n.is(syntax.Object) && !n.is(syntax.Null)}
	var unknown []*node
	for _, entry := range c.entries(n) {
		if slices.Contains(known, entry.name) {
			f.byName[entry.name] = entry
		} else {
			unknown = append(unknown, entry)
		}
	}
	for _, entry := range unknown {
		free := slices.DeleteFunc(slices.Clone(known), f.has)
		meant := c.nearest(entry.name, free)
		for _, name := range borrowed[entry.name] {
			if slices.Contains(free, name) {
				meant = name
			}
		}
		if meant != "" {
			c.keyErrorf(entry, "unknown key %.80q; did you mean %q?", entry.name, meant)
			f.byName[meant] = entry
			continue
		}
		c.keyErrorf(entry, "unknown key %.80q; %s takes %s", entry.name, n.label(), cmp.Or(either(known), "no keys"))
		f.muddled = true
	}
	return f
}

func (f fields) get(name string) *node { return f.byName[name] }
func (f fields) has(name string) bool  { return f.byName[name] != nil }

func (f fields) need(name string) *node {
	if !f.has(name) && !f.muddled {
		f.c.keyErrorf(f.node, "%s has no %q; add it", f.node.label(), name)
	}
	return f.get(name)
}

// one returns whichever of the alternatives is there.
func (f fields) one(names ...string) (string, *node) {
	var found string
	for _, name := range names {
		switch {
		case !f.has(name):
		case found == "":
			found = name
		default:
			f.c.keyErrorf(f.get(name), "%s has both %q and %q; keep one of them", f.node.label(), found, name)
		}
	}
	if found == "" && !f.muddled {
		f.c.keyErrorf(f.node, "%s is incomplete; add %s", f.node.label(), either(names))
	}
	return found, f.get(found)
}

// named returns the values of a list whose items are each "name: value".
func (c *compiler) named(n *node, what string) []*node {
	if n.is(syntax.Object) {
		c.errorf(n, `%s is an object; it must be a list, with "- " before each %s's name`, n.label(), what)
		return nil
	}
	var values []*node
	for _, item := range c.items(n) {
		switch members := item.children(); {
		case item.Kind != syntax.Object || len(members) == 0:
			c.wrong(item, "a "+what+"'s name, a colon and its definition")
		case what == "task" && isUnnamed(members[0]):
			c.errorf(item, `this task has no name; write "- NAME:" and indent %s under it`, members[0].label())
		case len(members) > 1:
			c.keyErrorf(members[1], `%s is beside the %s's name %s; indent it further, or start a new %s with "- "`,
				members[1].label(), what, members[0].label(), what)
			members[0].broken = true
			values = append(values, members[0])
		default:
			values = append(values, members[0])
		}
	}
	return values
}

// text reads a name or other text that is never an expression.
func (c *compiler) text(n *node) (string, bool) {
	if n == nil {
		return "", false
	}
	if n.Kind != syntax.String && n.Kind != syntax.Number && n.Kind != syntax.Bool {
		c.wrong(n, "a string")
		return "", false
	}
	return n.Text, true
}

// choice returns the index of the option, or 0 if there is none.
func (c *compiler) choice(n *node, options ...string) int {
	text, ok := c.text(n)
	i := slices.Index(options, text)
	if ok && i < 0 {
		c.errorf(n, "%s cannot be %.80q; %s", n.label(), text, c.advise(text, options, "use "+either(options)))
	}
	return max(i, 0)
}

func (c *compiler) flag(n *node, otherwise bool) bool {
	if n.is(syntax.Bool) {
		return n.Value() == true
	}
	if n != nil {
		c.wrong(n, "true or false, without quotes")
	}
	return otherwise
}

func (c *compiler) integer(n *node, least, otherwise int) int {
	if n == nil {
		return otherwise
	}
	i, err := atLeast(least)(n.Value())
	if err != nil {
		c.errorf(n, "%s %v", n.label(), err)
		return otherwise
	}
	return i
}
