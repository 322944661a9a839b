package api

import (
	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
)

func (s *server) triggerRoutes() {
	route(s, directory.NeedView, describe("listTriggers", "GET /v1/triggers", "List schedules, hooks and pickups"), listing(s.Triggers.List))
	route(s, directory.NeedView, describe("getTrigger", "GET /v1/triggers/{id}", "Get a trigger"),
		func(v *visit, in *IDPath) (*reply[client.Trigger], error) { return ok(s.Triggers.Get(v.Org, in.ID)) })
	turn := func(verb, summary string) {
		route(s, directory.NeedOperate, describe(verb+"Trigger", "POST /v1/triggers/{id}/"+verb, summary),
			func(v *visit, in *IDPath) (*reply[client.Trigger], error) {
				return ok(s.Triggers.Switch(v.Caller, in.ID, verb == "enable"))
			})
	}
	turn("enable", "Let a trigger fire again, from now on")
	turn("disable", "Stop a trigger, also in later versions")
	remove := describe("deleteTrigger", "DELETE /v1/triggers/{id}", "Delete a trigger")
	remove.Description = "A definition's trigger comes back with the next version that declares it. A pickup needs the instance's admin token."
	route(s, directory.NeedAdmin, remove, func(v *visit, in *IDPath) (*struct{}, error) { return nil, s.Triggers.Delete(v.Caller, in.ID) })

	s.eventRoutes()
	s.hookRoutes()
	s.pickupRoutes()
}

type hookRequest struct {
	NamePath
	Body client.HookSpec
}

type webhookPath struct {
	Org string `path:"org"`
	NamePath
}

func (s *server) hookRoutes() {
	route(s, directory.NeedAdmin, describe("putHook", "PUT /v1/hooks/{name}", "Create a hook or replace its settings"),
		func(v *visit, in *hookRequest) (*reply[client.Hook], error) {
			v.writer.Header().Set("Cache-Control", "no-store")
			return ok(s.Triggers.PutHook(v.Caller, in.Name, in.Body))
		})
	route(s, directory.NeedView, describe("listHooks", "GET /v1/hooks", "List hooks"), listing(s.Triggers.Hooks))
	route(s, directory.NeedView, describe("getHook", "GET /v1/hooks/{name}", "Get a hook, without its key"), getting(s.Triggers.Hook))
	route(s, directory.NeedAdmin, describe("deleteHook", "DELETE /v1/hooks/{name}", "Delete a hook"), deleting(s.Triggers.DeleteHook))

	receive := withBody(describe("receiveWebhook", "POST /v1/hooks/{org}/{name}", "Send a webhook, with the hook's own signature or key"), "Any JSON.", "application/json")
	open(s, deferrable(receive), nil, func(v *visit, in *webhookPath) (*varied[*client.Delivery], error) {
		return delivered(s.Triggers.Receive(v, in.Org, in.Name, v.request, func() ([]byte, error) { return v.body(maxInput, "the payload") }))
	})
}

type pickupRequest struct {
	NamePath
	Body client.PickupSpec
}

func (s *server) pickupRoutes() {
	route(s, directory.NeedInstance, describe("putPickup", "PUT /v1/pickups/{name}", "Create a pickup or replace its settings"),
		func(v *visit, in *pickupRequest) (*reply[client.Pickup], error) {
			return ok(s.Triggers.PutPickup(v.Caller, in.Name, in.Body))
		})
	route(s, directory.NeedView, describe("listPickups", "GET /v1/pickups", "List pickups"), listing(s.Triggers.Pickups))
	route(s, directory.NeedView, describe("getPickup", "GET /v1/pickups/{name}", "Get a pickup"), getting(s.Triggers.Pickup))
	route(s, directory.NeedInstance, describe("deletePickup", "DELETE /v1/pickups/{name}", "Delete a pickup"), deleting(s.Triggers.DeletePickup))
}
