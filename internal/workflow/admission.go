package workflow

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/value"
)

// maxEntries bounds a workflow's concurrency entries and a task's limits,
// which are all taken together.
const maxEntries = 8

// admission compiles the settings that decide when a run starts.
func (c *compiler) admission(weir fields) {
	d := c.def
	d.Priority = computed(c, weir.get("priority"), asPriority)
	for _, n := range c.few(weir.get("concurrency")) {
		before := c.mistakes
		entry := c.concurrency(n)
		if c.mistakes > before {
			continue
		}
		if slices.ContainsFunc(d.Concurrency, func(e Concurrency) bool { return e.Scope == entry.Scope && e.KeyText == entry.KeyText }) {
			c.errorf(n, "an earlier entry has the same key and scope; keep one of the two")
		}
		d.Concurrency = append(d.Concurrency, entry)
	}
	d.Debounce = c.debounce(weir.get("debounce"))
	d.Expire = c.span(weir.get("expire"))
}

// computed compiles a constant or jq, and checks the constant.
func computed[T any](c *compiler, n *node, convert conversion[T]) Template {
	t := c.constantOrJQ(n)
	if isConstant(t) {
		literal(c, n, convert)
	}
	return t
}

func asPriority(v any) (int, error) {
	n, ok := asNumber(v)
	switch {
	case !ok:
		return 0, mustBe(v, "a whole number from 1 to 9")
	case n != math.Trunc(n) || n < 1 || n > 9:
		return 0, fmt.Errorf("is %v; it must be a whole number from 1 to 9, where 9 goes first", n)
	}
	return int(n), nil
}

// few returns the items of a short list, of which one may stand alone.
func (c *compiler) few(n *node) []*node {
	switch {
	case n == nil:
		return nil
	case !n.is(syntax.Array):
		return []*node{n}
	case len(n.Items) > maxEntries:
		c.keyErrorf(n, "%s has %d entries; it may have up to %d", n.label(), len(n.Items), maxEntries)
		return nil
	}
	return n.children()
}

func (c *compiler) concurrency(n *node) Concurrency {
	if !n.is(syntax.Object) {
		c.wrong(n, "an object, such as {limit: 5} or {key: .host, limit: 1}")
		return Concurrency{}
	}
	f := c.fields(n, "key", "limit", "whenFull", "scope")
	return Concurrency{
		Key:      computed(c, f.get("key"), asGivenText),
		KeyText:  written(f.get("key")),
		Limit:    int64(c.integer(f.need("limit"), 1, 1)),
		WhenFull: WhenFull(c.choice(f.get("whenFull"), "queue", "skip", "replace")),
		Scope:    literal(c, f.get("scope"), asName),
	}
}

// written returns a key's text, and "" when there is no key.
func written(n *node) string {
	if n.is(syntax.Array) || n.is(syntax.Object) {
		return string(value.Of(n.Value()).Encoded())
	}
	if n == nil {
		return ""
	}
	return n.Text
}

func (c *compiler) debounce(n *node) *Debounce {
	if n == nil {
		return nil
	}
	if !n.is(syntax.Object) {
		c.wrong(n, "an object, such as {key: .service, period: PT10S}")
		return nil
	}
	f := c.fields(n, "key", "period", "maxWait", "keep")
	period, _ := knownDuration(f.get("period"))
	if maxWait, known := knownDuration(f.get("maxWait")); known && 0 < maxWait && maxWait < period {
		c.errorf(f.get("maxWait"), `"maxWait" is shorter than "period"; it bounds the whole wait, so make it at least as long`)
	}
	return &Debounce{
		Key:     computed(c, f.get("key"), asGivenText),
		Period:  c.span(f.need("period")),
		MaxWait: c.span(f.get("maxWait")),
		KeepAll: c.choice(f.get("keep"), "last", "all") == 1,
	}
}

// span compiles a duration whose constant cannot be zero.
func (c *compiler) span(n *node) Duration {
	if _, known := knownDuration(n); known {
		literal(c, n, asSpan)
	}
	return c.duration(n)
}

func asSpan(v any) (time.Duration, error) {
	d, err := asDuration(v)
	if err == nil && d == 0 {
		err = errors.New("is zero; give it a length, such as PT10S")
	}
	return d, err
}
