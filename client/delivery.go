package client

import (
	"context"
	"net/http"
)

// The paths of delivery: inside the request, with a 200, or after it, with a 202.
const (
	Inline   = "inline"
	Deferred = "deferred"
)

// DeliveryStatus is the state of the delivery throttle. Each CloudEvent, hook's
// payload and answer to an approval counts as one event.
type DeliveryStatus struct {
	Throttle   int `json:"throttle" doc:"How many requests the node delivers inline at a time."`
	InProgress int `json:"inProgress" doc:"How many it is delivering inline now."`
	// Overridden says that the throttle was set through the API, which wins over the node's settings.
	Overridden bool  `json:"overridden"`
	Deferred   int64 `json:"deferred" doc:"The events that are stored and not yet delivered."`
	// OldestAge is in seconds, and 0 without a backlog.
	OldestAge float64       `json:"oldestAge" doc:"How many seconds the oldest of them has waited."`
	Paths     DeliveryPaths `json:"paths"`
}

// DeliveryPaths counts each path since the node's boot.
type DeliveryPaths struct {
	Inline   PathCounts `json:"inline"`
	Deferred PathCounts `json:"deferred"`
}

// PathCounts counts what a path has taken up, and what it has seen through. A
// run counts once for each request that started or woke it.
type PathCounts struct {
	EventsLoaded    int64 `json:"eventsLoaded"`
	EventsCompleted int64 `json:"eventsCompleted"`
	RunsLoaded      int64 `json:"runsLoaded"`
	RunsCompleted   int64 `json:"runsCompleted"`
}

// A DeliveryChange sets the delivery throttle.
type DeliveryChange struct {
	Throttle int `json:"throttle" doc:"0 defers all."`
}

const deliveryPath = "/v1/delivery"

// SetDeliveryThrottle changes the throttle at once. It lasts through restarts, and wins over the settings.
func (c *Client) SetDeliveryThrottle(ctx context.Context, throttle int) (*DeliveryStatus, error) {
	return callWith[DeliveryStatus](ctx, c, request{method: http.MethodPut, path: deliveryPath}, DeliveryChange{throttle})
}

// ResetDeliveryThrottle goes back to the value in the node's settings.
func (c *Client) ResetDeliveryThrottle(ctx context.Context) (*DeliveryStatus, error) {
	return call[DeliveryStatus](ctx, c, request{method: http.MethodDelete, path: deliveryPath})
}
