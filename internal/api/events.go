package api

import (
	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cloudevent"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/effect"
)

func (s *server) eventRoutes() {
	publish := withBody(describe("publishEvents", "POST /v1/events", "Send CloudEvents, all or none"),
		"One event, an array of up to 1,000, or the data of an event whose attributes are in ce- headers.", client.EventType, client.EventBatchType, "*/*")
	route(s, directory.NeedTrigger, deferrable(publish), func(v *visit, _ *struct{}) (*varied[*client.Delivery], error) {
		// In binary mode the headers are an event that lacks only its data.
		if v.request.Header.Get("Ce-Type") != "" {
			if heads, err := cloudevent.Read(v.request.Header, nil); err == nil {
				if err := s.Triggers.AdmitsEvent(v.Org, heads[0]); err != nil {
					return nil, err
				}
			}
		}
		body, err := v.body(maxInput, "the body")
		if err != nil {
			return nil, err
		}
		events, err := cloudevent.Read(v.request.Header, body)
		if err != nil {
			return nil, err
		}
		return delivered(s.Triggers.Publish(v, v.Org, events, effect.TraceOf(v.request.Header)))
	})

	list := describe("listEvents", "GET /v1/events", "List events with their outcomes, newest first")
	list.RejectUnknownQueryParameters = true
	route(s, directory.NeedView, list, func(v *visit, in *pageQuery) (*reply[*client.Page[client.Event]], error) {
		return ok(s.Triggers.EventLog(v.Org, in.Limit, in.Cursor))
	})
	route(s, directory.NeedView, describe("getEvent", "GET /v1/events/{id}", "Get an event with its outcome"),
		func(v *visit, in *IDPath) (*reply[*client.Event], error) { return ok(s.Triggers.Event(v.Org, in.ID)) })
	route(s, directory.NeedView, describe("getOutbox", "GET /v1/outbox", "Get how far behind the org's sink is"),
		func(v *visit, _ *struct{}) (*reply[client.Outbox], error) { return ok(s.Sinks.Outbox(v.Org)) })
}
