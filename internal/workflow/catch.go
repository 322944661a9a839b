package workflow

import (
	"cmp"
	"errors"
	"strings"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/syntax"
)

func (c *compiler) catch(n *node, s *siblings) Catch {
	f := c.fields(n, "errors", "as", "when", "exceptWhen", "retry", "do", "then")
	catch := Catch{
		Filter: c.errorFilter(c.fields(f.get("errors"), "with").get("with")),
		As:     c.variable(f.get("as"), "error"),
		Then:   c.directive(f.get("then"), s),
	}
	c.scoped(func() {
		catch.When, catch.ExceptWhen = c.expression(f.get("when")), c.expression(f.get("exceptWhen"))
		catch.Retry = resolve(c, c.use.retries, f.get("retry"), c.retry)
		catch.Tasks = c.sequence(f.get("do"))
	}, "error", catch.As)
	return catch
}

func (c *compiler) errorFilter(n *node) fault.Fault {
	// Schemas up to 1.0.2 spell it "details".
	f := c.fields(n, "type", "status", "instance", "title", "detail", "details")
	exact := func(v any) (string, error) {
		text, err := asGivenText(v)
		if strings.HasPrefix(text, "${") {
			err = errors.New(`is an expression, but a filter holds fixed values; use the catch's "when"`)
		}
		return text, err
	}
	return fault.Fault{
		Type:     literal(c, f.get("type"), exact),
		Status:   c.integer(f.get("status"), 1, 0),
		Instance: literal(c, f.get("instance"), exact),
		Title:    literal(c, f.get("title"), exact),
		Detail:   literal(c, cmp.Or(f.get("detail"), f.get("details")), exact),
	}
}

var backoffs = map[string]Backoff{"constant": Constant, "linear": Linear, "exponential": Exponential}

func (c *compiler) retry(n *node) *Retry {
	f := c.fields(n, "when", "exceptWhen", "delay", "backoff", "limit", "jitter")
	limit := c.fields(f.get("limit"), "attempt", "duration")
	attempt := c.fields(limit.get("attempt"), "count", "duration")
	jitter := c.fields(f.get("jitter"), "from", "to")
	retry := &Retry{
		When:         c.expression(f.get("when")),
		ExceptWhen:   c.expression(f.get("exceptWhen")),
		Backoff:      c.backoff(f.get("backoff")),
		Count:        c.integer(attempt.get("count"), 0, -1),
		Delay:        c.duration(f.get("delay")),
		JitterFrom:   c.duration(jitter.need("from")),
		JitterTo:     c.duration(jitter.need("to")),
		AttemptLimit: c.duration(attempt.get("duration")),
		TotalLimit:   c.duration(limit.get("duration")),
	}
	from, _ := knownDuration(jitter.get("from"))
	if to, known := knownDuration(jitter.get("to")); known && to < from {
		c.errorf(jitter.get("to"), `the jitter's "to" is less than its "from"; swap them`)
	}
	return retry
}

func (c *compiler) backoff(n *node) Backoff {
	if n.is(syntax.String) {
		c.errorf(n, `"backoff" is a string; write it as {exponential: {}}, {linear: {}} or {constant: {}}`)
		return Constant
	}
	names := []string{"constant", "linear", "exponential"}
	name, settings := c.fields(n, names...).one(names...)
	for _, setting := range c.entries(settings) {
		c.keyErrorf(setting, `the backoff setting %s is not supported; leave %q empty and set the retry's "delay"`, setting.label(), name)
	}
	return backoffs[name]
}

func (c *compiler) raise(n *node) *Raise {
	return &Raise{Fault: resolve(c, c.use.errors, c.fields(n, "error").need("error"), c.problem).Eval}
}

func (c *compiler) problem(n *node) field[*fault.Fault] {
	f := c.fields(n, "type", "status", "instance", "title", "detail")
	if kind := f.get("type"); kind.is(syntax.String) && !strings.Contains(kind.Text, "${") && strings.Contains(kind.Text, "{") {
		kind.template = c.uri(kind)
	}
	kind, status := typed(c, f.need("type"), asGivenText), typed(c, f.need("status"), atLeast(0))
	instance := typed(c, f.get("instance"), asText)
	title, detail := typed(c, f.get("title"), asTextOrJSON), typed(c, f.get("detail"), asTextOrJSON)
	return func(e *evaluation) *fault.Fault {
		return &fault.Fault{Type: kind(e), Status: status(e), Instance: instance(e), Title: title(e), Detail: detail(e)}
	}
}
