package trigger

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/vault"
)

const (
	// listedRuns is the most runs that are shown for one event.
	listedRuns = 1000
	// A page of events ends once it has read so many bytes.
	pageBytes = 32 << 20
)

var byWeight = []string{
	client.EventStarted, client.EventConsumed, client.EventOffered, client.EventHeld, client.EventTooDeep, client.EventExpired, client.EventUnmatched,
}

// acknowledge answers for events that are on disk.
func (ts *Triggers) acknowledge(ctx context.Context, passage *engine.Passage, entries []logged) (*client.Delivery, error) {
	var runs []int64
	for _, entry := range entries {
		if entry.duplicate {
			continue
		}
		reached, err := ts.engine.Store.EventRuns(int64(entry.number), listedRuns)
		if err != nil {
			return nil, err
		}
		for _, r := range reached {
			runs = append(runs, r.Run)
		}
	}
	slices.Sort(runs)
	delivery := ts.advance(ctx, passage, slices.Compact(runs))
	for _, entry := range entries {
		outcome, err := ts.outcome(int64(entry.number))
		if err != nil {
			return nil, err
		}
		delivery.Events = append(delivery.Events, client.Acknowledgement{ID: ts.engine.Name(int64(entry.number)), Duplicate: entry.duplicate, EventOutcome: outcome})
	}
	return delivery, nil
}

// advance sends runs on their way by the passage's path.
func (ts *Triggers) advance(ctx context.Context, passage *engine.Passage, runs []int64) *client.Delivery {
	delivery := &client.Delivery{Delivery: passage.Deliver(ctx, runs), Runs: make([]string, len(runs))}
	for i, run := range runs {
		delivery.Runs[i] = ts.engine.Name(run)
	}
	return delivery
}

func (ts *Triggers) outcome(event int64) (client.EventOutcome, error) {
	outcome := client.EventOutcome{Outcome: client.EventUnmatched, Runs: []client.EventRun{}}
	weigh := func(what string) string {
		if slices.Index(byWeight, what) < slices.Index(byWeight, outcome.Outcome) {
			outcome.Outcome = what
		}
		return what
	}
	reached, err := ts.engine.Store.EventRuns(event, listedRuns)
	if err != nil {
		return outcome, err
	}
	for _, r := range reached {
		outcome.Runs = append(outcome.Runs, client.EventRun{Run: ts.engine.Name(r.Run), Outcome: weigh(r.Outcome.String())})
	}
	holds, err := ts.engine.Store.EventHolds(event)
	for _, h := range holds {
		hold := client.EventHold{Trigger: h.Trigger, Outcome: client.EventExpired}
		if h.TooDeep {
			hold.Outcome = client.EventTooDeep
		} else if h.Until > time.Now().UnixMicro() {
			hold.Outcome, hold.Until = client.EventHeld, moment(h.Until)
		}
		weigh(hold.Outcome)
		outcome.Holds = append(outcome.Holds, hold)
	}
	return outcome, err
}

func moment(micros int64) *client.Time {
	if micros == 0 {
		return nil
	}
	return &client.Time{Time: time.UnixMicro(micros)}
}

// Event returns an entry of an org's event log, with its secrets masked.
func (ts *Triggers) Event(org *directory.Org, id string) (*client.Event, error) {
	if number, ok := ts.engine.Number(id); ok {
		if event, err := ts.event(org, number); !errors.Is(err, store.ErrNotFound) {
			return event, err
		}
	}
	return nil, problem.NotFound("there is no event %.64s; use the id that Weir gave it, which `weir events` lists", id)
}

func (ts *Triggers) event(org *directory.Org, number int64) (*client.Event, error) {
	row, err := ts.engine.Store.Event(org.ID, number)
	if err != nil {
		return nil, err
	}
	doc, taint, err := ts.engine.OpenEvent(row)
	if err != nil {
		return nil, err
	}
	mask := vault.NewMask(taint.Secrets)
	event := &client.Event{ID: ts.engine.Name(number), EventID: row.EventID, Source: row.Source, ReceivedAt: *moment(row.ReceivedAt), Event: mask.JSON(doc.Encoded())}
	eventType, _ := doc.Value().(map[string]any)["type"].(string)
	event.Type = mask.Text(eventType)
	event.EventOutcome, err = ts.outcome(number)
	return event, err
}

// EventLog returns a page of an org's event log, newest first, without the events' bodies.
func (ts *Triggers) EventLog(org *directory.Org, limit int, cursor string) (*client.Page[client.Event], error) {
	below, ok := ts.engine.Number(cursor)
	if cursor == "" {
		below = math.MaxInt64
	} else if !ok {
		return nil, problem.Invalid("the cursor must be the `next` of an earlier page")
	}
	numbers, err := ts.engine.Store.EventsBelow(org.ID, below, limit+1)
	page, read := &client.Page[client.Event]{Items: []client.Event{}}, 0
	for i, number := range numbers {
		if i == limit || read > pageBytes {
			page.Next = new(page.Items[i-1].ID)
			break
		}
		event, err := ts.event(org, number)
		if err != nil {
			return nil, err
		}
		read, event.Event = read+len(event.Event), nil
		page.Items = append(page.Items, *event)
	}
	return page, err
}
