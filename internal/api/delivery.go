package api

import (
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
)

func (s *server) deliveryRoutes() {
	set := func(v *visit, action string, throttle *int) (*reply[client.DeliveryStatus], error) {
		before := s.Delivery(nil)
		if err := s.SetDeliveryThrottle(throttle); err != nil {
			return nil, err
		}
		after := s.Delivery(nil)
		s.audit(v, action, fmt.Sprintf("%d -> %d", before.Throttle, after.Throttle))
		return ok(after, nil)
	}
	route(s, directory.NeedInstance, describe("setDelivery", "PUT /v1/delivery", "Set the delivery throttle, over the settings and through restarts"),
		func(v *visit, in *struct{ Body client.DeliveryChange }) (*reply[client.DeliveryStatus], error) {
			return set(v, "delivery.set", &in.Body.Throttle)
		})
	route(s, directory.NeedInstance, describe("resetDelivery", "DELETE /v1/delivery", "Leave the delivery throttle to the settings again"),
		func(v *visit, _ *struct{}) (*reply[client.DeliveryStatus], error) {
			return set(v, "delivery.reset", nil)
		})
}

// deferrable describes an operation that passes the delivery throttle.
func deferrable(op huma.Operation) huma.Operation {
	op.Description = "Any 2xx means that it is on disk. The status is 202, with the same body, if delivery is deferred."
	return op
}

func byPath[T any](path string, body T) *varied[T] {
	if path == client.Deferred {
		return &varied[T]{http.StatusAccepted, body}
	}
	return &varied[T]{http.StatusOK, body}
}

func delivered(delivery *client.Delivery, err error) (*varied[*client.Delivery], error) {
	if err != nil {
		return nil, err
	}
	return byPath(delivery.Delivery, delivery), nil
}
