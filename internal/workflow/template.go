package workflow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/value"
)

// template compiles a value in which ${ } marks expressions. Parts with none
// are built once, and a lone expression is its own template.
func (c *compiler) template(n *node) Template {
	if n == nil {
		return nil
	}
	if n.template == nil {
		switch n.Kind {
		case syntax.String:
			n.template = c.stringTemplate(n)
		case syntax.Array:
			n.template = c.arrayTemplate(n)
		case syntax.Object:
			n.template = c.objectTemplate(n)
		default:
			n.template = constant{n.Value()}
		}
	}
	return n.template
}

type constant struct{ value any }

func (t constant) Eval(any, *expr.Env) (any, error) { return t.value, nil }

func isConstant(t Template) bool {
	_, ok := t.(constant)
	return ok
}

// unknown stands for an expression that did not compile, so that nothing more
// is said about its value.
type unknown struct{}

func (unknown) Eval(any, *expr.Env) (any, error) { return nil, errors.ErrUnsupported }

func orUnknown(e *expr.Expr) Template {
	if e == nil {
		return unknown{}
	}
	return e
}

func (c *compiler) stringTemplate(n *node) Template {
	if t := c.marked(n); t != nil {
		return t
	}
	if c.loose {
		return c.looseTemplate(n)
	}
	return constant{n.Value()}
}

// marked compiles a string that has a ${ }, and returns nil for any other.
func (c *compiler) marked(n *node) Template {
	if !strings.Contains(n.Text, "${") {
		return nil
	}
	spans := split(n.Text)
	if len(spans) == 1 {
		if spans[0].jq {
			return orUnknown(c.jq(n, spans[0]))
		}
		return nil
	}
	parts := make(interpolation, len(spans))
	for i, s := range spans {
		if parts[i] = (constant{s.text}); s.jq {
			parts[i] = orUnknown(c.jq(n, s))
		}
	}
	return parts
}

// An interpolation joins its parts as jq's \( ) does.
type interpolation []Template

func (t interpolation) Eval(input any, env *expr.Env) (any, error) {
	var text []byte
	for _, part := range t {
		v, err := part.Eval(input, env)
		if err != nil {
			return nil, err
		}
		if text, err = appendLoosely(text, v); err != nil {
			return nil, err
		}
	}
	return string(text), nil
}

// appendLoosely appends a string as it is, and any other value as JSON.
func appendLoosely(text []byte, v any) ([]byte, error) {
	s, ok := v.(string)
	if !ok {
		return value.Append(text, v, value.MaxSize)
	}
	if len(text)+len(s) > value.MaxSize {
		return nil, &value.SizeError{Limit: value.MaxSize}
	}
	return append(text, s...), nil
}

type arrayTemplate []Template

func (c *compiler) arrayTemplate(n *node) Template {
	t := make(arrayTemplate, len(n.Items))
	for i, item := range n.children() {
		t[i] = c.template(item)
	}
	if !slices.ContainsFunc(t, func(item Template) bool { return !isConstant(item) }) {
		return constant{n.Value()}
	}
	return t
}

func (t arrayTemplate) Eval(input any, env *expr.Env) (_ any, err error) {
	items := make([]any, len(t))
	for i, item := range t {
		if items[i], err = item.Eval(input, env); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// An objectTemplate is sorted by name, so that the same mistake is met first
// however the definition was written.
type objectTemplate []memberTemplate

type memberTemplate struct {
	name  string
	key   Template // nil unless the name is computed
	value Template
}

func (c *compiler) objectTemplate(n *node) Template {
	t := make(objectTemplate, len(n.Members))
	for i, entry := range n.children() {
		t[i] = memberTemplate{entry.name, c.marked(entry.keyNode()), c.template(entry)}
	}
	if !slices.ContainsFunc(t, func(m memberTemplate) bool { return m.key != nil || !isConstant(m.value) }) {
		return constant{n.Value()}
	}
	slices.SortFunc(t, func(a, b memberTemplate) int { return strings.Compare(a.name, b.name) })
	return t
}

// keyNode is a member's key as a value of its own.
func (n *node) keyNode() *node { return &node{Node: n.key, parent: n.parent, key: n.key, name: n.name} }

func (t objectTemplate) Eval(input any, env *expr.Env) (any, error) {
	object := make(map[string]any, len(t))
	for i := range t {
		m := &t[i]
		name, err := m.evalName(input, env)
		if err != nil {
			return nil, err
		}
		size := len(object)
		if object[name], err = m.value.Eval(input, env); err != nil {
			return nil, err
		}
		if len(object) == size {
			return nil, fmt.Errorf("a computed key repeats the key %.80q; each must be different", name)
		}
	}
	return object, nil
}

func (m *memberTemplate) evalName(input any, env *expr.Env) (string, error) {
	if m.key == nil {
		return m.name, nil
	}
	v, err := m.key.Eval(input, env)
	if err != nil {
		return "", err
	}
	name, err := asGivenText(v)
	if err != nil {
		return "", fmt.Errorf("the key %.80s %w", m.name, err)
	}
	return name, nil
}
