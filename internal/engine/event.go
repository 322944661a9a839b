package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/topic"
	"github.com/weir/weir/internal/value"
)

// One look brings at most so many events, or just over so many bytes.
const (
	lookEvents = 64
	lookBytes  = 1 << 20
)

// A run that listens on more than fewTopics asks which of them have news, up to surveyed events at a time.
const (
	fewTopics = 4
	surveyed  = 1000
)

// An Event is a valid CloudEvent in its JSON form, for the log.
type Event struct {
	Envelope map[string]any
	Taint    Taint
	// Trace is the span that the runs which it starts continue. It is not stored.
	Trace effect.Trace
	// Starts are the places in the Intake's Starts of the runs that it starts.
	Starts []int
}

type filedEvent struct {
	row    store.Event
	topics []topic.Topic
	starts []int
}

// file finds the topics of events and encodes them.
func (e *Engine) file(org *directory.Org, events []Event) []filedEvent {
	filed := make([]filedEvent, len(events))
	for i, event := range events {
		s := shelf{engine: e}
		s.notes.absorb(event.Taint)
		source, id := EventIdentity(event)
		filed[i] = filedEvent{
			row:    store.Event{Org: org.ID, Source: source, EventID: id, Notes: s.encodeNotes(), Data: s.seal(value.Of(event.Envelope).Encoded())},
			topics: e.topics(org, event.Envelope), starts: event.Starts,
		}
	}
	return filed
}

// EventIdentity returns an event's source and id as they are stored in the clear.
func EventIdentity(event Event) (source, id string) {
	mask := (&shelf{notes: notes{Secrets: event.Taint.Secrets}}).mask()
	source, _ = event.Envelope["source"].(string)
	id, _ = event.Envelope["id"].(string)
	return mask.Text(source), mask.Text(id)
}

func (e *Engine) topics(org *directory.Org, envelope map[string]any) (topics []topic.Topic) {
	eventType, _ := envelope["type"].(string)
	e.Evaluate(org, func(env *expr.Env) {
		for _, filter := range e.Catalog.Filters(org.ID, eventType) {
			for _, t := range topic.Of(filter, envelope, env) {
				if !slices.Contains(topics, t) {
					topics = append(topics, t)
				}
			}
		}
	})
	return topics
}

// Listened reports whether a live run listens for an event.
func (e *Engine) Listened(org *directory.Org, envelope map[string]any) (bool, error) {
	for _, t := range e.topics(org, envelope) {
		if listened, err := e.Store.Listened(org.ID, t); listened || err != nil {
			return listened, err
		}
	}
	return false, nil
}

func (f *filedEvent) insert(id int64, now time.Time, runs []int64, c *change) {
	f.row.ID, f.row.ReceivedAt = id, now.UnixMicro()
	c.ops.InsertEvent(&f.row, f.topics, letter{Kind: newEvent}.encode())
	c.letters = c.letters || len(f.topics) > 0
	for _, i := range f.starts {
		c.ops.SetOutcome(id, runs[i], store.Started)
	}
}

// OpenEvent returns a stored event as it came, with the secrets to mask in it.
func (e *Engine) OpenEvent(row *store.Event) (*value.Doc, Taint, error) {
	n, err := e.openNotes(row.Notes)
	if err != nil {
		return nil, Taint{}, err
	}
	data, err := e.Vault.Open(row.Data)
	return value.Trusted(data), n.taint(), err
}

// catchUp returns once a run has gone as far as the limits and the events
// logged so far let it, and that is on disk.
func (e *Engine) catchUp(ctx context.Context, org *directory.Org, id int64) error {
	if err := e.letLoad(ctx, org); err != nil {
		return err
	}
	_, err := e.order(ctx, org, instruction{Run: id, Verb: toCatchUp})
	return err
}

// letLoad waits for the loading that the org has asked for, which passes over
// a new run that an order has reached first.
func (e *Engine) letLoad(ctx context.Context, org *directory.Org) error {
	loaded := make(chan struct{})
	e.mu.Lock()
	if e.phase == serving && e.tenant(org, time.Now()).hungry {
		e.submit(&change{done: func(error) { close(loaded) }}) // the writer loads between commits
	} else {
		close(loaded)
	}
	e.mu.Unlock()
	select {
	case <-loaded:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// poll has the run look for new events. A look costs a read for each topic, so
// a thousand branches that each await a reply must not all look at every reply.
func (r *run) poll() error {
	if r.machine.Topics() <= fewTopics {
		r.machine.Poll()
		return nil
	}
	offers, err := r.engine.Store.Offers(r.id, r.lastOffer, surveyed)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnread, err)
	}
	topics := make([]topic.Topic, len(offers))
	for i, offer := range offers {
		topics[i], r.lastOffer = offer.Topic, offer.Event
	}
	if len(offers) == surveyed {
		r.machine.Poll()
	} else {
		r.machine.PollTopics(topics)
	}
	return nil
}

type lookResult struct {
	events []interp.Event
	taints []Taint
	more   bool
	err    error
}

func (e *Engine) look(r *run, look interp.Look) {
	result := new(lookResult)
	result.err = e.readEvents(r.tenant.id, r.id, look, result)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.post(r, mail{visit: look.Visit, look: result})
}

func (e *Engine) readEvents(org, run int64, look interp.Look, result *lookResult) error {
	// Each topic is its own read. Leaving out events newer than the first read
	// keeps one of them from hiding an older event on a topic already read.
	var newest int64
	if len(look.Topics) > 1 {
		last, err := e.Store.EventsBelow(org, math.MaxInt64, 1)
		if err != nil || len(last) == 0 {
			return err
		}
		newest = last[0]
	}
	var ids []int64
	for _, t := range look.Topics {
		found, err := e.Store.Unheard(org, t, run, max(look.After, run), lookEvents)
		if err != nil {
			return err
		}
		ids = append(ids, found...)
	}
	slices.Sort(ids)
	size := 0
	for _, id := range slices.Compact(ids) {
		if len(look.Topics) > 1 && id > newest {
			result.more = true
			break
		}
		row, err := e.Store.Event(org, id)
		if err != nil {
			return err
		}
		doc, taint, err := e.OpenEvent(row)
		if err != nil {
			return err
		}
		doc.Value() // decoded here rather than on a thread
		result.events, result.taints = append(result.events, interp.Event{ID: id, Doc: doc}), append(result.taints, taint)
		if size += doc.Size(); len(result.events) == lookEvents || size > lookBytes {
			result.more = true
			break
		}
	}
	return nil
}

func (r *run) lookEnded(visit uint64, result *lookResult) error {
	if r.looks--; result.err != nil {
		return fmt.Errorf("%w: %w", errUnread, result.err)
	}
	for _, taint := range result.taints {
		r.shelf.notes.absorb(taint)
	}
	if r.dirty = true; r.machine != nil {
		r.machine.Offer(visit, result.events, result.more)
	}
	return nil
}

// emit publishes until the store takes the event: a failed commit is not the workflow's fault.
func (e *Engine) emit(c *call) effect.Result {
	event := value.Of(c.emission.Event)
	text, err := event.JSON(value.MaxSize)
	if err != nil {
		return effect.Result{Fault: fault.Runtime.New("the event cannot be stored: %v", err)}
	} else if c.InputSize.Exceeded(len(text)) {
		return effect.Result{Fault: fault.Runtime.New("the event is %d bytes, over the actionInputSize limit of %v", len(text), c.InputSize)}
	}
	for {
		err := e.hooks.Emit(c.ctx, c.run.tenant.org.Load(), *c.emission)
		if err == nil {
			return effect.Result{Output: event}
		}
		if _, invalid := errors.AsType[*client.Problem](err); invalid && !Refused(err) {
			return effect.Result{Fault: fault.Validation.New("%v", err)}
		}
		if !sleep(c.ctx, time.Second) {
			return effect.Result{Fault: fault.Runtime.New("%v", err)}
		}
	}
}
