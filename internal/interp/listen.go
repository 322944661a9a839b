package interp

import (
	"slices"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/topic"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// A listen task pulls events from the log rather than having them pushed. So
// one rule covers an event that came early, one that came during a crash and
// one that came while foreach was busy: read on from the last event seen.
type listenState struct {
	Bound topic.Bound `cbor:"1,keyasint,omitempty"`
	// Met lists the paths of the filters that have had their event.
	Met    []string      `cbor:"2,keyasint,omitempty"`
	Topics []topic.Topic `cbor:"3,keyasint,omitempty"`
	Seen   int64         `cbor:"4,keyasint,omitempty"`
	// Skipped says that an event up to Seen was left for someone else.
	Skipped bool `cbor:"5,keyasint,omitempty"`
	Enough  bool `cbor:"6,keyasint,omitempty"`
	// Unjudged says that until has yet to see the last event. It waits for
	// foreach, whose export it may ask about.
	Unjudged bool `cbor:"7,keyasint,omitempty"`
}

func (r *Run) listen(f *Frame, l *workflow.Listen) error {
	f.Listen = &listenState{Bound: topic.Bound{}}
	for _, filter := range filters(l) {
		for _, c := range filter.Correlate {
			if c.Expect == nil {
				continue
			}
			expected, err := c.Expect.Eval(f.input.Value(), r.at(f))
			if err != nil {
				return err
			}
			if expected == nil {
				return fault.Expression.New("the correlation %q expects null, which no event can match; check its expect", c.Name)
			}
			if f.Listen.Bound[topic.Binding(filter, c)], err = topic.Key(expected); err != nil {
				return err
			}
		}
	}
	f.Phase = listening
	r.await(f)
	r.subscribe(f, f.Listen.wanted(l))
	if past := r.Floors[f.task.Path]; slices.Equal(past.Topics, f.Listen.Topics) {
		f.Listen.Seen = past.Event
	}
	r.schedule(f)
	return nil
}

// filters lists those of until first: an event that ends the task is not also consumed by it.
func filters(l *workflow.Listen) []*workflow.Filter {
	if until := l.To.UntilEvents; until != nil {
		return slices.Concat(until.Filters, l.To.Filters)
	}
	return l.To.Filters
}

// wanted returns the topics of the filters that are still open.
func (s *listenState) wanted(l *workflow.Listen) (topics []topic.Topic) {
	for _, filter := range filters(l) {
		if t := topic.Wanted(filter, s.Bound); !slices.Contains(s.Met, filter.Path) && !slices.Contains(topics, t) {
			topics = append(topics, t)
		}
	}
	return topics
}

// hear takes a listen task one event further.
func (r *Run) hear(f *Frame) error {
	if len(f.kids) > 0 {
		return nil
	}
	l, s := f.task.Body.(*workflow.Listen), f.Listen
	if err := f.results.check(); err != nil {
		return err
	}
	if err := r.judgeEvents(f, l); err != nil {
		return err
	}
	if s.Enough {
		r.release(f)
		return r.gather(f)
	}
	r.subscribe(f, s.wanted(l))
	switch {
	case len(f.feed.events) > 0:
		event := f.feed.events[0]
		f.feed.events = f.feed.events[1:]
		r.schedule(f)
		return r.consider(f, l, event)
	case f.feed.stale && !f.feed.looking:
		f.feed.stale, f.feed.looking = false, true
		r.command(Look{f.Visit, s.Topics, s.Seen})
	}
	return nil
}

func (r *Run) consider(f *Frame, l *workflow.Listen, event Event) error {
	s, envelope := f.Listen, event.Doc.Value().(map[string]any)
	for _, filter := range filters(l) {
		if r.heard[event.ID] || slices.Contains(s.Met, filter.Path) {
			continue
		}
		// An event that a filter cannot be evaluated on is someone else's.
		if bound, ok := topic.Accept(filter, envelope, s.Bound, f.input.Value(), r.at(f)); ok {
			s.Bound, s.Seen = bound, event.ID
			return r.consume(f, l, filter, event)
		}
	}
	s.Seen, s.Skipped = event.ID, s.Skipped || !r.heard[event.ID]
	return nil
}

func (r *Run) consume(f *Frame, l *workflow.Listen, filter *workflow.Filter, event Event) error {
	s := f.Listen
	r.remember(f, event.ID)
	if until := l.To.UntilEvents; until != nil && slices.Contains(until.Filters, filter) {
		s.Enough = s.meet(until, filter)
		return nil
	}
	item, err := sized(value.Of(topic.Read(event.Doc.Value().(map[string]any), l.Read)))
	if err != nil {
		return err
	}
	if l.Foreach != nil {
		r.spawn(f, l.Foreach.Task, f.Cursor, item).Lap = int(event.ID)
	} else {
		r.eventHandled(f, l, f.Cursor, item)
	}
	f.Cursor++
	switch {
	case l.To.Until == nil:
		s.Enough = l.To.UntilEvents == nil && s.meet(&l.To, filter)
	case !endless(l):
		if s.Unjudged = true; l.Foreach != nil {
			f.events.add(f.Cursor, item)
		}
	}
	return nil
}

// judgeEvents asks until about the events so far, once for each.
func (r *Run) judgeEvents(f *Frame, l *workflow.Listen) error {
	if !f.Listen.Unjudged {
		return nil
	}
	heard := f.results
	if l.Foreach != nil {
		heard = f.events
	}
	if err := heard.check(); err != nil {
		return err
	}
	enough, err := l.To.Until.Test(heard.values(), r.at(f))
	if err == nil {
		f.Listen.Enough, f.Listen.Unjudged = enough, false
	}
	return err
}

// meet notes that a filter has had its event, and reports whether that satisfies the strategy.
func (s *listenState) meet(strategy *workflow.Strategy, filter *workflow.Filter) bool {
	s.Met = append(s.Met, filter.Path)
	return !strategy.All || !slices.ContainsFunc(strategy.Filters, func(f *workflow.Filter) bool { return !slices.Contains(s.Met, f.Path) })
}

func (r *Run) eventHandled(f *Frame, l *workflow.Listen, slot int, output *value.Doc) {
	if !endless(l) {
		f.results.add(slot, output)
	}
	r.schedule(f)
}

// endless reports "until: false". Such a task never has an output, so it keeps no results.
func endless(l *workflow.Listen) bool { return l.To.Until != nil && l.To.Until.String() == "false" }
