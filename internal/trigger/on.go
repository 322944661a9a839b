package trigger

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/topic"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// A hit is an event that satisfies some of a trigger's filters.
type hit struct {
	trigger *trigger
	event   int // its place in the intake
	fits    []fit
}

// A fit is one such filter, with the values of its correlations.
type fit struct {
	filter int
	keys   topic.Bound
}

func (t *trigger) strategy() *workflow.Strategy { return t.workflow.Def.Schedule.On }

// gathers reports whether the trigger needs more than one event.
func (t *trigger) gathers() bool { return t.strategy().All && len(t.strategy().Filters) > 1 }

// eventTypes lists where a trigger belongs in board.byType.
func (t *trigger) eventTypes() (types []string) {
	if t.kind != onKind || !t.enabled() {
		return nil
	}
	for _, filter := range t.strategy().Filters {
		types = append(types, filter.LiteralType())
	}
	if slices.Contains(types, "") {
		return []string{""}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

func (p *publication) match(b *board) (hits []hit) {
	p.engine.Evaluate(p.org, func(env *expr.Env) {
		for i, event := range p.Events {
			eventType, _ := event.Envelope["type"].(string)
			for _, t := range slices.Concat(b.byType[eventType], b.byType[""]) {
				h := hit{trigger: t, event: i}
				for n, filter := range t.strategy().Filters {
					if keys, ok := accept(filter, event.Envelope, env); ok {
						h.fits = append(h.fits, fit{n, keys})
					}
				}
				if h.fits != nil {
					hits = append(hits, h)
				}
			}
		}
	})
	return hits
}

// accept evaluates expectations on null, since there is no run yet.
func accept(filter *workflow.Filter, envelope map[string]any, env *expr.Env) (topic.Bound, bool) {
	expected := topic.Bound{}
	for _, c := range filter.Correlate {
		if c.Expect == nil {
			continue
		}
		v, err := c.Expect.Eval(nil, env)
		if err == nil {
			expected[topic.Binding(filter, c)], err = topic.Key(v)
		}
		if err != nil {
			return nil, false
		}
	}
	return topic.Accept(filter, envelope, expected, nil, env)
}

func (p *publication) act(h hit) error {
	t := h.trigger
	switch {
	case p.depth > engine.MaxDepth:
		cause := fmt.Errorf("an emitted event started no run, because runs may nest %d deep; look for workflows that trigger each other", engine.MaxDepth)
		p.engine.Log.Warn("An event is nested too deep", "org", p.org.Name, "trigger", t.row.ID)
		p.fail(t, cause)
		p.writes = append(p.writes, func(r engine.Receipt, ops *store.Ops) { ops.HoldEvent(r.Events[h.event], t.row.ID, nil, 0) })
		return nil
	case t.gathers():
		return p.gather(h)
	}
	return p.launch(t, []eventRef{^eventRef(h.event)}, h.event, p.depth)
}

// launch adds a run whose input is some events. Its source is that of the one which came last.
func (p *publication) launch(t *trigger, refs []eventRef, last int, depth int64) error {
	// The reference says data, but the standard's own examples, and other
	// runtimes' files, all read $workflow.input[0].data.
	read := workflow.ReadEnvelope
	if declared(t.workflow, "read") != nil {
		read = t.workflow.Def.Schedule.Read
	}
	start, place := engine.Start{Workflow: t.workflow, Depth: depth, Trace: p.Events[last].Trace}, len(p.Starts)
	start.Source, _ = p.Events[last].Envelope["source"].(string)
	input := make([]any, len(refs))
	for i, ref := range refs {
		event, err := p.recall(ref)
		if err != nil {
			return err
		}
		input[i] = topic.Read(event.Envelope, read)
		start.Taint = engine.Taint{Sealed: start.Taint.Sealed || event.Taint.Sealed, Secrets: append(start.Taint.Secrets, event.Taint.Secrets...)}
		if ref < 0 {
			p.Events[^ref].Starts = append(p.Events[^ref].Starts, place)
			continue
		}
		p.writes = append(p.writes, func(r engine.Receipt, ops *store.Ops) {
			ops.ReleaseEvent(int64(ref), t.row.ID)
			ops.SetOutcome(int64(ref), r.Runs[place], store.Started)
		})
	}
	start.Input = value.Of(input)
	p.Starts, p.starters = append(p.Starts, start), append(p.starters, t)
	return nil
}

func (p *publication) recall(ref eventRef) (engine.Event, error) {
	if ref < 0 {
		return p.Events[^ref], nil
	}
	row, err := p.engine.Store.Event(p.org.ID, int64(ref))
	if err != nil {
		return engine.Event{}, err
	}
	doc, taint, err := p.engine.OpenEvent(row)
	if err != nil {
		return engine.Event{}, err
	}
	return engine.Event{Envelope: doc.Value().(map[string]any), Taint: taint}, nil
}
