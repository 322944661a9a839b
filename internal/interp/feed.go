package interp

import (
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
func (r *Run) Poll() {
	// Of two tasks that want one event, the one that has listened longest gets it.
	for _, visit := range slices.Sorted(maps.Keys(r.awaiting)) {
		if f := r.awaiting[visit]; f.Phase == listening {
			if f.feed.stale = true; len(f.kids) == 0 {
				r.schedule(f)
			}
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
