package interp

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weir/weir/internal/topic"
	"github.com/weir/weir/internal/value"
)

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
func (r *Run) Poll() { r.stir(slices.Collect(maps.Values(r.awaiting))) }

// Topics counts those that the run listens on.
func (r *Run) Topics() int { return len(r.hearing) }

// PollTopics says that there may be new events, on these topics only.
func (r *Run) PollTopics(topics []topic.Topic) {
	var listeners []*Frame
	for _, t := range topics {
		listeners = append(listeners, r.hearing[t]...)
	}
	r.stir(listeners)
}

func (r *Run) stir(frames []*Frame) {
	frames = slices.DeleteFunc(frames, func(f *Frame) bool { return f.Phase != listening })
	// Of two tasks that want one event, the one that has listened longest gets it.
	slices.SortFunc(frames, func(a, b *Frame) int { return cmp.Compare(a.Visit, b.Visit) })
	for _, f := range frames {
		if f.feed.stale = true; len(f.kids) == 0 {
			r.schedule(f)
		}
	}
}

func (r *Run) tune(f *Frame) {
	if r.hearing == nil {
		r.hearing = map[topic.Topic][]*Frame{}
	}
	for _, t := range f.Listen.Topics {
		r.hearing[t] = append(r.hearing[t], f)
	}
}

// Offer answers a Look. More says that events beyond these may be stored.
func (r *Run) Offer(visit uint64, events []Event, more bool) {
	if f := r.awaiting[visit]; f != nil {
		f.feed = feed{events: events, stale: f.feed.stale || more}
		r.schedule(f)
	}
}

func (r *Run) subscribe(f *Frame, topics []topic.Topic) {
	s := f.Listen
	if slices.Equal(s.Topics, topics) {
		return
	}
	for _, t := range s.Topics {
		r.command(Unsubscribe{f.Visit, t})
		if r.hearing[t] = slices.DeleteFunc(r.hearing[t], func(other *Frame) bool { return other == f }); len(r.hearing[t]) == 0 {
			delete(r.hearing, t)
		}
	}
	for _, t := range topics {
		r.command(Subscribe{f.Visit, t})
	}
	s.Skipped = s.Skipped || s.Topics != nil
	s.Topics, f.feed.events, f.feed.stale = topics, nil, true
	r.tune(f)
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
