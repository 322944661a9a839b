package interp

import (
	"slices"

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
}

// A floor is the event up to which a listen task has consumed all that its
// topics hold, so that its next visit does not read through them again.
type floor struct {
	Topics []topic.Topic `cbor:"1,keyasint"`
	Event  int64         `cbor:"2,keyasint"`
}

// A feed is the part of listening that is only in memory.
type feed struct {
	events         []Event
	stale, looking bool
}

// An Event is a CloudEvent in its JSON form, with its number in the log.
type Event struct {
	ID  int64
	Doc *value.Doc
}

// Poll says that there may be new events.
func (r *Run) Poll() {
	for _, f := range r.awaiting {
		if f.Phase == listening {
			f.feed.stale = true
			r.schedule(f)
		}
	}
}

// Offer answers a Look. More says that events beyond these may be stored.
func (r *Run) Offer(visit uint64, events []Event, more bool) {
	if f := r.awaiting[visit]; f != nil {
		f.feed = feed{events: events, stale: f.feed.stale || more}
		r.schedule(f)
	}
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

func (r *Run) subscribe(f *Frame, topics []topic.Topic) {
	s := f.Listen
	if slices.Equal(s.Topics, topics) {
		return
	}
	for _, t := range s.Topics {
		r.command(Unsubscribe{f.Visit, t})
	}
	for _, t := range topics {
		r.command(Subscribe{f.Visit, t})
	}
	s.Skipped = s.Skipped || s.Topics != nil
	s.Topics, f.feed.events, f.feed.stale = topics, nil, true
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
	if s.Enough || l.To.All && len(l.To.Filters) == 0 {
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
		r.spawn(f, l.Foreach.Task, f.Cursor, item)
	} else {
		r.eventHandled(f, l, f.Cursor, item)
	}
	f.Cursor++
	switch {
	case l.To.Until == nil:
		s.Enough = l.To.UntilEvents == nil && s.meet(&l.To, filter)
	case !endless(l):
		heard := f.results
		if l.Foreach != nil {
			f.events.add(f.Cursor, item)
			heard = f.events
		}
		s.Enough, err = l.To.Until.Test(heard.values(), r.at(f))
	}
	return err
}

// meet notes that a filter has had its event, and reports whether that satisfies the strategy.
func (s *listenState) meet(strategy *workflow.Strategy, filter *workflow.Filter) bool {
	s.Met = append(s.Met, filter.Path)
	return !strategy.All || !slices.ContainsFunc(strategy.Filters, func(f *workflow.Filter) bool { return !slices.Contains(s.Met, f.Path) })
}

func (r *Run) remember(f *Frame, event int64) {
	if r.heard == nil {
		r.heard = map[int64]bool{}
	}
	r.heard[event] = true
	r.command(Consume{event})
	if !f.Listen.Skipped {
		if r.Floors == nil {
			r.Floors = map[string]floor{}
		}
		r.Floors[f.task.Path] = floor{f.Listen.Topics, event}
	}
}

func (r *Run) eventHandled(f *Frame, l *workflow.Listen, slot int, output *value.Doc) {
	if !endless(l) {
		f.results.add(slot, output)
	}
	r.schedule(f)
}

// endless reports "until: false". Such a task never has an output, so it keeps no results.
func endless(l *workflow.Listen) bool { return l.To.Until != nil && l.To.Until.String() == "false" }
