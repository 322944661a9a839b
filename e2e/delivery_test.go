package e2e

import (
	"net/http"
	"testing"
)

func TestDeferredEventAndAnswerSurviveAKill(t *testing.T) {
	t.Parallel()
	s := newUser(t).with("WEIR_LOG_LEVEL=debug").serve()
	s.apply("payment", awaitsPayment)
	s.apply("asks", asks)
	s.apply("ships", `
schedule: {on: {one: {with: {type: com.example.paid}}}, read: data}
do:
  - echo: {set: '${ . }'}`)
	listening, asking := s.start("payment", `{"n": 1}`), s.start("asks", `{}`)
	s.parked(listening, "event")
	approval := s.approval()
	contains(t, s.weir("throttle", "delivery", "0"), "The delivery throttle is 0")
	s.weir("workers", "deactivate") // so that the new run cannot start before the kill

	delivery := s.pay(1)
	s.crash()
	equal(t, "the path", delivery.Delivery, "deferred")
	sameJSON(t, s.output(listening), `[{"order": 1}]`)
	sameJSON(t, s.output(delivery.Runs[1]), `[{"order": 1}]`)

	answer := s.answers(http.StatusAccepted, "POST /v1/approvals/"+approval.ID+"/answer", `{"choice": "approve", "comment": "go"}`)
	s.crash()
	contains(t, answer, `"delivery":"deferred"`)
	sameJSON(t, s.output(asking), `{"choice": "approve", "by": "admin", "comment": "go"}`)

	s.weir("throttle", "drain")
	contains(t, s.weir("throttle"), "The delivery throttle is 0", "No deferred events are waiting")
	contains(t, s.log(), "Delivery deferred")
	contains(t, s.weir("throttle", "delivery", "--reset"), "The delivery throttle is 15")
	contains(t, s.weir("audit"), "delivery.set", "delivery.reset")
	s.weir("throttle", "restart")
	equal(t, "the path after the reset", s.pay(2).Delivery, "inline")
}
