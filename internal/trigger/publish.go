package trigger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cloudevent"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

// duplicateWindow is how long the id of an event or of a hook's delivery is remembered.
const duplicateWindow = 7 * 24 * time.Hour

// A publication is events on their way into one commit, with all that they cause.
type publication struct {
	*Triggers
	engine.Intake
	org   *directory.Org
	now   time.Time
	depth int64
	// hook is the hook that the events came through, or nil.
	hook *trigger
	// passage is nil for an emit, which has no request.
	passage *engine.Passage

	starters   []*trigger // the trigger of each start
	gatherings map[*trigger]*gathering
	// writes are added to the commit once the runs and the events have numbers.
	writes []func(engine.Receipt, *store.Ops)
}

// A logged event is the one that was sent or, for a duplicate, the first of its kind.
type logged struct {
	number    eventRef
	duplicate bool
}

// An eventRef is an event's number or, if negative, the complement of its place in the intake.
type eventRef int64

func (ref eventRef) resolve(r engine.Receipt) int64 {
	if ref < 0 {
		return r.Events[^ref]
	}
	return int64(ref)
}

// Publish logs valid CloudEvents, all or none, and returns once the runs that
// they start or wake have moved on, or have been left to the deliverer.
func (ts *Triggers) Publish(ctx context.Context, org *directory.Org, envelopes []map[string]any, carrier effect.Trace) (*client.Delivery, error) {
	return (&publication{Triggers: ts, org: org}).deliver(ctx, envelopes, carrier)
}

func (p *publication) deliver(ctx context.Context, envelopes []map[string]any, carrier effect.Trace) (*client.Delivery, error) {
	events := make([]engine.Event, len(envelopes))
	for i, envelope := range envelopes {
		events[i].Envelope, events[i].Trace = envelope, effect.TraceOfEvent(envelope, carrier)
	}
	p.passage = p.engine.Pass(p.org)
	defer p.passage.End()
	entries, err := p.publish(events)
	if err != nil {
		return nil, err
	}
	return p.acknowledge(ctx, p.passage, entries)
}

// Emit is engine.Hooks.Emit.
func (ts *Triggers) Emit(_ context.Context, org *directory.Org, emission engine.Emission) error {
	if err := cloudevent.CheckIdentity(emission.Event); err != nil {
		return problem.Invalid("the event is not valid: %v", err)
	}
	p := &publication{Triggers: ts, org: org, depth: emission.Depth, Intake: engine.Intake{Owed: true}}
	_, err := p.publish([]engine.Event{{Envelope: emission.Event, Taint: emission.Taint, Trace: effect.TraceOfEvent(emission.Event, emission.Trace)}})
	return err
}

func (p *publication) publish(events []engine.Event) (entries []logged, err error) {
	if !p.shared() {
		return p.attempt(events, new(store.Ops))
	}
	err = again(func() error {
		// The events must meet every filter and trigger that was answered before they were sent.
		if err := cmp.Or(p.engine.Catalog.Refresh(), p.edits.Refresh()); err != nil {
			return err
		}
		return p.batons.hold(p.org.ID, func(fence *store.Ops) (err error) {
			fresh := *p
			entries, err = fresh.attempt(events, fence)
			return err
		})
	})
	return entries, err
}

func (p *publication) attempt(events []engine.Event, fence *store.Ops) ([]logged, error) {
	identities := make([]claim, len(events))
	for i, event := range events {
		source, id := engine.EventIdentity(event)
		identities[i] = claim{p.org.ID, "event " + source, id}
	}
	defer p.claims.take(identities...)()
	p.now = time.Now()
	entries, err := p.sift(events, identities)
	if err != nil || len(p.Events) == 0 {
		return entries, err
	}

	b := p.board(p.org.ID)
	b.mu.RLock()
	defer b.mu.RUnlock()
	if p.hook != nil && b.triggers[p.hook.row.ID] != p.hook {
		return nil, errRetired
	}
	hits := p.match(b)
	p.writes = append(p.writes, func(_ engine.Receipt, ops *store.Ops) {
		if ops.Append(fence); p.shared() {
			p.vouchAll(hits, ops)
		}
	})
	defer p.claims.take(gatherClaims(hits)...)()
	for _, h := range hits {
		if err := p.act(h); err != nil {
			return nil, err
		}
	}
	receipt, err := p.submit()
	if err != nil {
		return nil, err
	}
	for i := range entries {
		entries[i].number = eventRef(entries[i].number.resolve(receipt))
	}
	return entries, nil
}

func (p *publication) vouchAll(hits []hit, ops *store.Ops) {
	involved := map[*trigger]bool{p.hook: true}
	for _, h := range hits {
		involved[h.trigger] = true
	}
	delete(involved, nil)
	for t := range involved {
		p.vouch(t, ops)
	}
}

// sift puts the events that are not duplicates into the intake.
func (p *publication) sift(events []engine.Event, identities []claim) ([]logged, error) {
	entries, seen := make([]logged, len(events)), map[claim]eventRef{}
	for i, event := range events {
		if first, ok := seen[identities[i]]; ok {
			entries[i] = logged{first, true}
			continue
		}
		source, id := engine.EventIdentity(event)
		switch first, err := p.engine.Store.EventSince(p.org.ID, source, id, p.now.Add(-duplicateWindow).UnixMicro()); {
		case err == nil:
			entries[i] = logged{eventRef(first), true}
		case errors.Is(err, store.ErrNotFound):
			entries[i].number = ^eventRef(len(p.Events))
			p.Events = append(p.Events, event)
		default:
			return nil, err
		}
		seen[identities[i]] = entries[i].number
	}
	return entries, nil
}

func (p *publication) submit() (engine.Receipt, error) {
	firings := map[*trigger]store.Firing{}
	p.Also = func(r engine.Receipt, ops *store.Ops) {
		for _, write := range p.writes {
			write(r, ops)
		}
		if p.passage != nil {
			p.passage.Record(r, ops)
		}
		if p.hook != nil {
			firings[p.hook] = store.Firing{LastAt: p.now.UnixMicro()}
		}
		for i, t := range p.starters {
			firings[t] = store.Firing{LastAt: p.now.UnixMicro(), LastRun: r.Runs[i]}
		}
		for t, firing := range firings {
			ops.SetFiring(p.org.ID, t.row.ID, firing)
		}
	}
	receipt, err := p.engine.Submit(p.org, p.Intake)
	if !p.Owed && turnedAway(err) && slices.ContainsFunc(p.Events, p.listened) {
		p.Owed = true
		receipt, err = p.engine.Submit(p.org, p.Intake)
	}
	if errors.Is(err, store.ErrStale) {
		return receipt, err
	} else if err != nil {
		for _, t := range p.starters {
			p.fail(t, fmt.Errorf("an event was refused: %w", err))
		}
		return receipt, err
	}
	for t, firing := range firings {
		t.fired(firing)
	}
	return receipt, nil
}

// turnedAway also counts more runs than the buffer could ever hold.
func turnedAway(err error) bool {
	return engine.Refused(err) || hasStatus(err, http.StatusRequestEntityTooLarge)
}

func hasStatus(err error, status int) bool {
	p, ok := errors.AsType[*client.Problem](err)
	return ok && p.Status == status
}

// listened lets the refusal stand if it cannot tell, since the sender then tries again.
func (p *publication) listened(event engine.Event) bool {
	listened, err := p.engine.Listened(p.org, event.Envelope)
	return listened && err == nil
}
