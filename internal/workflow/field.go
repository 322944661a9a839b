package workflow

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/value"
)

// A conversion gives a value its Go type. Its error continues a sentence that
// starts with the value's name. The same conversion checks a constant when the
// workflow is compiled and a computed value when it runs.
type conversion[T any] func(v any) (T, error)

// A field gives a typed value at run time. After a failure, which the
// evaluation keeps, it gives the zero value.
type field[T any] func(*evaluation) T

type evaluation struct {
	input any
	env   *expr.Env
	err   error
}

func (e *evaluation) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *evaluation) eval(t Template) (v any) {
	if e.err == nil {
		v, e.err = t.Eval(e.input, e.env)
	}
	return v
}

func (f field[T]) Eval(input any, env *expr.Env) (zero T, _ error) {
	e := evaluation{input: input, env: env}
	v := f(&e)
	if e.err != nil {
		return zero, e.err
	}
	return v, nil
}

func fixed[T any](v T) field[T] { return func(*evaluation) T { return v } }

// literal converts a value that is never an expression.
func literal[T any](c *compiler, n *node, convert conversion[T]) (result T) {
	if n != nil {
		var err error
		if result, err = convert(n.Value()); err != nil {
			c.errorf(n, "%s %v", n.label(), err)
		}
	}
	return result
}

// check converts a template now if it is a constant, and reports whether it is.
func check[T any](c *compiler, n *node, convert conversion[T]) (result T, known bool) {
	if n != nil && !isConstant(c.template(n)) {
		return result, false
	}
	return literal(c, n, convert), true
}

// typed compiles a template whose value must convert. An absent one is zero.
func typed[T any](c *compiler, n *node, convert conversion[T]) field[T] {
	if result, known := check(c, n, convert); known {
		return fixed(result)
	}
	return converted(n.label(), c.template(n), convert)
}

func converted[T any](label string, t Template, convert conversion[T]) field[T] {
	return func(e *evaluation) (result T) {
		v := e.eval(t)
		if e.err != nil {
			return result
		}
		result, err := convert(v)
		if err != nil {
			e.fail(fmt.Errorf("%s %w", label, err))
		}
		return result
	}
}

// mapped is typed for an object whose members convert one by one, so that each
// is checked at its own place even when others are computed. It converts at
// every evaluation, so that requests do not share their headers.
func mapped[T any](c *compiler, n *node, convert conversion[T]) field[T] {
	if n == nil {
		var zero T
		return fixed(zero)
	}
	if !n.is(syntax.Object) {
		if n.is(syntax.Array) {
			c.wrong(n, "an object")
		} else {
			check(c, n, convert)
		}
		return converted(n.label(), c.template(n), convert)
	}
	t := c.template(n)
	for _, entry := range n.children() {
		var v any // null stands for a value that is not known yet
		if isConstant(entry.template) {
			v = entry.Value()
		}
		if _, err := convert(map[string]any{entry.name: v}); err != nil && !strings.Contains(entry.name, "${") {
			c.keyErrorf(entry, "%s %v", n.label(), err)
		}
	}
	return converted(n.label(), t, convert)
}

func asIs(v any) (any, error) { return v, nil }

// asObject takes null as an empty object.
func asObject(v any) (map[string]any, error) {
	object, ok := v.(map[string]any)
	if !ok && v != nil {
		return nil, mustBe(v, "an object")
	}
	return object, nil
}

// asText takes null as empty text.
func asText(v any) (string, error) {
	text, ok := value.Text(v)
	if !ok {
		return "", mustBe(v, "a string")
	}
	return text, nil
}

// asScalar is asText that refuses null, which is what a misspelled property gives.
func asScalar(v any) (string, error) {
	if v == nil {
		return "", mustBe(v, "a string")
	}
	return asText(v)
}

// asGivenText is asScalar that refuses empty text too.
func asGivenText(v any) (string, error) {
	if v == "" {
		return "", errors.New("is empty; give it a value")
	}
	return asScalar(v)
}

// asTextOrJSON is asText that spells an array or object as JSON.
func asTextOrJSON(v any) (string, error) {
	if text, ok := value.Text(v); ok {
		return text, nil
	}
	text, err := appendLoosely(nil, v)
	if err != nil {
		return "", fmt.Errorf("cannot be written out: %w", err)
	}
	return string(text), nil
}

// listOf converts a list. A lone value is a list of one, and null is empty.
func listOf[T any](convert conversion[T]) conversion[[]T] {
	return func(v any) ([]T, error) {
		items, ok := v.([]any)
		if !ok && v != nil {
			items = []any{v}
		}
		var list []T
		for _, item := range items {
			result, err := convert(item)
			if err != nil {
				return nil, fmt.Errorf("has an item that %w", err)
			}
			list = append(list, result)
		}
		return list, nil
	}
}

// asNumber also takes a string of digits, as CSV cells and 007 in YAML are.
func asNumber(v any) (float64, bool) {
	text, _ := value.Text(v)
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && !math.IsNaN(n)
}

func atLeast(least int) conversion[int] {
	return func(v any) (int, error) {
		n, ok := asNumber(v)
		switch {
		case !ok:
			return 0, mustBe(v, "a whole number")
		case n != math.Trunc(n) || n < float64(least) || n > math.MaxInt32:
			return 0, fmt.Errorf("is %v; it must be a whole number from %d to %d", n, least, math.MaxInt32)
		}
		return int(n), nil
	}
}
