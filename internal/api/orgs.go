package api

import (
	"encoding/json"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/plan"
)

func (s *server) planRoutes() {
	// A limit is a text, a number or null.
	s.api.OpenAPI().Components.Schemas.RegisterTypeAlias(reflect.TypeFor[client.PlanLimit](), reflect.TypeFor[json.RawMessage]())
	spec := &huma.Schema{Type: huma.TypeObject, AdditionalProperties: false, Properties: map[string]*huma.Schema{"extends": {Type: huma.TypeString}}}
	for name, limit := range plan.Builtin["paid"].Limits() {
		spec.Properties[name] = &huma.Schema{Examples: []any{limit}}
	}
	put := withSettings(describe("putPlan", "PUT /v1/plans/{name}", "Create or replace a custom plan"),
		"The limits that differ from those of the plan that it extends, which is standard if none is named. null lifts a limit.", spec)
	route(s, directory.NeedInstance, put, putting(s.Directory.PutPlan))
	route(s, directory.NeedView, describe("listPlans", "GET /v1/plans", "List all plans, or for an org's token its own"),
		func(v *visit, _ *struct{}) (*reply[client.Page[client.Plan]], error) {
			return whole(s.Directory.Plans(v.Caller))
		})
	route(s, directory.NeedView, describe("getPlan", "GET /v1/plans/{name}", "Get a plan's limits"),
		func(v *visit, in *NamePath) (*reply[client.Plan], error) {
			return ok(s.Directory.Plan(v.Caller, in.Name))
		})
	route(s, directory.NeedInstance, describe("deletePlan", "DELETE /v1/plans/{name}", "Delete a custom plan that nothing uses"), deleting(s.Directory.DeletePlan))
}

func (s *server) orgRoutes() {
	put := withSettings(describe("putOrg", "PUT /v1/orgs/{name}", "Create an org or replace its settings"),
		"A field that is left out goes back to its default.", s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[client.OrgSpec](), true, ""))
	route(s, directory.NeedInstance, put, putting(s.Directory.PutOrg))
	route(s, directory.NeedView, describe("listOrgs", "GET /v1/orgs", "List all orgs, or for an org's token its own"),
		func(v *visit, _ *struct{}) (*reply[client.Page[client.Org]], error) {
			return whole(s.Directory.DescribeOrgs(v.Caller))
		})
	route(s, directory.NeedView, describe("getOrg", "GET /v1/orgs/{name}", "Get an org's settings"),
		func(v *visit, in *NamePath) (*reply[client.Org], error) {
			return ok(s.Directory.DescribeOrg(v.Caller, in.Name))
		})
	route(s, directory.NeedInstance, describe("deleteOrg", "DELETE /v1/orgs/{name}", "Delete an org that has no workflows"), deleting(s.Directory.DeleteOrg))
}

func (s *server) sinkRoutes() {
	route(s, directory.NeedAdmin, describe("putSink", "PUT /v1/sink", "Set where the org's lifecycle events go"),
		func(v *visit, in *struct{ Body client.Sink }) (*reply[client.Sink], error) {
			return ok(s.Directory.PutSink(v.Caller, in.Body))
		})
	route(s, directory.NeedAdmin, describe("getSink", "GET /v1/sink", "Get the org's sink"),
		func(v *visit, _ *struct{}) (*reply[client.Sink], error) { return ok(s.Directory.Sink(v.Caller)) })
	route(s, directory.NeedAdmin, describe("deleteSink", "DELETE /v1/sink", "Stop sending lifecycle events"),
		func(v *visit, _ *struct{}) (*struct{}, error) { return nil, s.Directory.DeleteSink(v.Caller) })
}

func (s *server) directoryRoutes() {
	s.planRoutes()
	s.orgRoutes()
	s.tokenRoutes()
	s.secretRoutes()
	s.sinkRoutes()
	s.auditRoutes()
}
