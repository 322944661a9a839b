package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
)

// The media types of one CloudEvent and of several, in JSON.
const (
	EventType      = "application/cloudevents+json"
	EventBatchType = "application/cloudevents-batch+json"
)

// MaxEventBatch is the most events in one request.
const MaxEventBatch = 1000

// The outcomes of an event, from the weightiest down.
const (
	EventStarted  = "started"
	EventConsumed = "consumed"
	// EventOffered says that a run listened for such events, and has not taken this one.
	EventOffered = "offered"
	// EventHeld says that a trigger keeps the event until the others that it needs have come.
	EventHeld      = "held"
	EventTooDeep   = "too deep"
	EventExpired   = "expired"
	EventUnmatched = "matched nothing"
)

// An Event is an entry of the event log.
type Event struct {
	ID         string `json:"id" doc:"Weir's id for it. The sender's is eventId."`
	EventID    string `json:"eventId"`
	Source     string `json:"source"`
	Type       string `json:"type"`
	ReceivedAt Time   `json:"receivedAt"`
	EventOutcome
	// Event is the whole CloudEvent. Lists leave it out.
	Event json.RawMessage `json:"event,omitempty"`
}

// An EventOutcome says what an event has done so far.
type EventOutcome struct {
	Outcome string      `json:"outcome" enum:"started,consumed,offered,held,too deep,expired,matched nothing"`
	Runs    []EventRun  `json:"runs" nullable:"false" doc:"The first 1,000 runs that it reached."`
	Holds   []EventHold `json:"holds,omitempty" doc:"The triggers that it matched without starting a run."`
}

// An EventRun is what an event did to one run.
type EventRun struct {
	Run     string `json:"run"`
	Outcome string `json:"outcome" enum:"started,consumed,offered"`
}

// An EventHold says why a trigger has started no run for an event.
type EventHold struct {
	Trigger string `json:"trigger"`
	Outcome string `json:"outcome" enum:"held,too deep,expired"`
	Until   *Time  `json:"until,omitempty"`
}

// A Delivery is the answer to events, or to a hook's payload.
type Delivery struct {
	Delivery string `json:"delivery" enum:"inline,deferred"`
	// Runs were started or woken by this request.
	Runs []string `json:"runs" nullable:"false"`
	// Events are in the order of the request.
	Events []Acknowledgement `json:"events,omitempty"`
	// DuplicateOf is the run that a hook started when the same delivery first came.
	DuplicateOf string `json:"duplicateOf,omitempty"`
}

// An Acknowledgement says that an event is on disk. That of a duplicate describes the first.
type Acknowledgement struct {
	ID        string `json:"id"`
	Duplicate bool   `json:"duplicate"`
	EventOutcome
}

// Publish sends CloudEvents in their JSON form. All are accepted or none.
func (c *Client) Publish(ctx context.Context, events ...json.RawMessage) (*Delivery, error) {
	r := request{method: http.MethodPost, path: "/v1/events", header: http.Header{"Content-Type": {EventBatchType}}}
	if len(events) == 1 {
		r.header.Set("Content-Type", EventType)
		return callWith[Delivery](ctx, c, r, events[0])
	}
	return callWith[Delivery](ctx, c, r, append([]json.RawMessage{}, events...))
}

// Events lists the event log, newest first. A limit of 0 is the server's default.
func (c *Client) Events(ctx context.Context, limit int, cursor string) (*Page[Event], error) {
	return call[Page[Event]](ctx, c, request{method: http.MethodGet, path: "/v1/events", query: query("limit", nonZero(limit), "cursor", cursor)})
}

// Event returns an event by Weir's id for it.
func (c *Client) Event(ctx context.Context, id string) (*Event, error) {
	return call[Event](ctx, c, request{method: http.MethodGet, path: "/v1/events/" + url.PathEscape(id)})
}

// An Outbox is the lifecycle events that an org's sink has yet to accept.
type Outbox struct {
	Backlog int64 `json:"backlog"`
	// Dropped counts the events that were given up, oldest first, to keep the backlog within its bound.
	Dropped     int64    `json:"dropped"`
	LastError   *Failure `json:"lastError"`
	NextAttempt *Time    `json:"nextAttempt"`
}

// Outbox says how far behind the org's sink is.
func (c *Client) Outbox(ctx context.Context) (*Outbox, error) {
	return call[Outbox](ctx, c, request{method: http.MethodGet, path: "/v1/outbox"})
}
