package simulate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// terms are what a definition's metadata.weir makes of one arrival's input.
type terms struct {
	priority int
	keys     []keyed
	claims   []flow.Claim // those of keys, each once
	// group is the workflow and key of its debounce, or "".
	group                   string
	period, maxWait, expire time.Duration
	// calls holds the claims of each task that has named limits.
	calls [][]flow.Claim
}

type keyed struct {
	flow.Claim
	whenFull workflow.WhenFull
}

// free are the terms of a run that has none.
var free = &terms{priority: flow.DefaultPriority}

// A reading evaluates settings on one input, and keeps the first failure.
type reading struct {
	input any
	env   expr.Env
	err   error
}

// Var stands in for a run's variables, of which only the input is known.
func (r *reading) Var(name string) (any, error) {
	if name == "context" || name == "input" {
		return r.input, nil
	}
	return nil, nil
}

func (r *reading) fail(what string, err error) {
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("%s fails: %w", what, err)
	}
}

func (r *reading) eval(what string, t workflow.Template) (v any) {
	if t != nil {
		var err error
		v, err = t.Eval(r.input, &r.env)
		r.fail(what, err)
	}
	return v
}

// key is empty for null, and otherwise has no control characters.
func (r *reading) key(what string, t workflow.Template) string {
	text, err := value.Key(r.eval(what, t))
	if r.fail(what, err); text == "" {
		return ""
	}
	return strconv.Quote(text)
}

func (r *reading) whole(what string, t workflow.Template, most, otherwise int64) int64 {
	v := r.eval(what, t)
	text, _ := value.Text(v)
	n, err := whole(what, text, most)
	if v != nil && (err != nil || n == 0) {
		r.fail(what, fmt.Errorf("it gives %.40q, not a whole number from 1 to %d", text, most))
	}
	return cmp.Or(n, otherwise)
}

func (r *reading) duration(what string, d workflow.Duration) (length time.Duration) {
	if d != nil {
		var err error
		length, err = d.Eval(r.input, &r.env)
		r.fail(what, err)
	}
	return length
}

func (t *Traffic) termsOf(d *workflow.Definition, record *record, at time.Duration) (*terms, error) {
	if !d.Governed() {
		return free, nil
	}
	r := &reading{input: record.input}
	if r.env = (expr.Env{Scope: r, Now: epoch.Add(at)}); r.input == nil {
		t.evaluated, r.input = true, record.asInput()
	}
	own := &terms{priority: int(r.whole("priority", d.Priority, flow.HighestPriority, flow.DefaultPriority)), expire: r.duration("expire", d.Expire)}
	for i, entry := range d.Concurrency {
		c := flow.Claim{Rule: ruleOf(d, i), Key: t.runKey(d, "concurrency", entry.Key, r)}
		if own.keys = append(own.keys, keyed{c, entry.WhenFull}); !slices.Contains(own.claims, c) {
			own.claims = append(own.claims, c)
		}
	}
	if b := d.Debounce; b != nil {
		own.group = d.Namespace + "/" + d.Name + " " + t.runKey(d, "debounce", b.Key, r)
		own.period, own.maxWait = r.duration("the debounce period", b.Period), r.duration("maxWait", b.MaxWait)
	}
	if r.err != nil {
		return nil, fmt.Errorf("in %s, %w; give the arrival the input that it needs", d.Name, r.err)
	}
	calls, err := t.callsOf(d)
	for _, uses := range calls {
		own.calls = append(own.calls, t.claims(d, uses, r))
	}
	return own, err
}

func (t *Traffic) runKey(d *workflow.Definition, setting string, template workflow.Template, r *reading) string {
	key := r.key("the "+setting+" key", template)
	if template != nil && key == "" {
		t.note("The %s key of %s is null for some arrivals, which therefore share one key. Give them the input that it needs.", setting, d.Name)
	}
	return key
}

// claims makes do where a key or a cost needs what only a real run would know.
func (t *Traffic) claims(d *workflow.Definition, uses []workflow.LimitUse, r *reading) (claims []flow.Claim) {
	for _, use := range uses {
		r.err = nil
		c := flow.Claim{Rule: use.Name, Key: r.key("key", use.Key), Cost: r.whole("cost", use.Cost, math.MaxInt32, 1)}
		if r.err != nil || use.Key != nil && c.Key == "" {
			t.note("In %s, the key or cost for the limit %s does not follow from an arrival's input. Such tasks share one key, or cost 1.", d.Name, use.Name)
		}
		if i := slices.IndexFunc(claims, c.Same); i < 0 {
			claims = append(claims, c)
		} else {
			claims[i].Cost = max(claims[i].Cost, c.Cost)
		}
	}
	return claims
}

func ruleOf(d *workflow.Definition, i int) string {
	if entry := d.Concurrency[i]; entry.Scope != "" {
		return entry.Scope + "#" + strconv.FormatBool(entry.Key != nil)
	}
	return d.Namespace + "/" + d.Name + "#" + strconv.Itoa(i)
}

// rules gives a scope the lowest of its workflows' limits.
func (t *Traffic) rules() map[string]flow.Limit {
	rules := map[string]flow.Limit{}
	for _, d := range t.definitions {
		for i, entry := range d.Concurrency {
			name := ruleOf(d, i)
			rules[name] = flow.Limit{Concurrency: min(entry.Limit, cmp.Or(rules[name].Concurrency, entry.Limit))}
		}
	}
	return rules
}
