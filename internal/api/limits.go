package api

import (
	"maps"
	"reflect"
	"slices"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/plan"
)

type pauseRequest struct {
	NamePath
	Body *client.LimitPause
}

func (s *server) limitRoutes() {
	put := withSettings(describe("putLimit", "PUT /v1/limits/{name}", "Create a named limit or replace its settings"),
		"It applies to waiting work at once. Pauses stay.", s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[client.LimitSpec](), true, ""))
	route(s, directory.NeedAdmin, put, putting(func(caller directory.Caller, name string, text []byte) (client.Limit, error) {
		outcome, err := s.Directory.PutLimit(caller, name, text)
		if err != nil {
			return client.Limit{}, err
		}
		return s.limit(caller, name, outcome)
	}))
	route(s, directory.NeedView, describe("listLimits", "GET /v1/limits", "List the named limits, with their use"),
		func(v *visit, _ *struct{}) (_ *reply[client.Page[client.Limit]], err error) {
			limits := make([]client.Limit, len(v.Org.Limits))
			for i, name := range slices.Sorted(maps.Keys(v.Org.Limits)) {
				if limits[i], err = s.viewLimit(v.Org, name); err != nil {
					return nil, err
				}
			}
			return whole(limits)
		})
	route(s, directory.NeedView, describe("getLimit", "GET /v1/limits/{name}", "Get a named limit's use, holders and waiters"),
		func(v *visit, in *NamePath) (*reply[client.Limit], error) { return ok(s.viewLimit(v.Org, in.Name)) })
	route(s, directory.NeedAdmin, describe("deleteLimit", "DELETE /v1/limits/{name}", "Delete a named limit that no workflow's newest version uses"),
		deleting(func(caller directory.Caller, name string) error {
			return s.Catalog.WithoutLimit(caller.Org.ID, name, func() error { return s.Directory.DeleteLimit(caller, name) })
		}))
	s.pauseRoute("pause", "Start no more tasks under a limit, or under one of its keys", true)
	s.pauseRoute("resume", "Lift the pause of one key, or all of a limit's pauses", false)
	route(s, directory.NeedView, describe("listConcurrency", "GET /v1/concurrency", "List the workflows' concurrency rules, with their use"),
		func(v *visit, _ *struct{}) (*reply[client.Page[client.Concurrency]], error) {
			rules, err := s.Concurrency(v.Org)
			return ok(client.Page[client.Concurrency]{Items: rules}, err)
		})
}

func (s *server) pauseRoute(verb, summary string, paused bool) {
	op := describe(verb+"Limit", "POST /v1/limits/{name}/"+verb, summary)
	op.RejectUnknownQueryParameters = true // a key in the wrong place must not mean all keys
	route(s, directory.NeedOperate, op, func(v *visit, in *pauseRequest) (*reply[client.Limit], error) {
		var key *string
		if in.Body != nil {
			key = in.Body.Key
		}
		outcome, err := s.Directory.PauseLimit(v.Caller, in.Name, key, paused)
		if err != nil {
			return nil, err
		}
		return ok(s.limit(v.Caller, in.Name, outcome))
	})
}

// limit shows a limit after a change, which the caller's snapshot of the org lacks.
func (s *server) limit(caller directory.Caller, name string, outcome client.Outcome) (client.Limit, error) {
	view, err := s.viewLimit(s.Directory.OrgByID(caller.Org.ID), name)
	view.Outcome = outcome
	return view, err
}

func (s *server) viewLimit(org *directory.Org, name string) (client.Limit, error) {
	limit, err := org.Limit(name)
	view := client.Limit{Name: name, LimitSpec: plan.LimitSpec(limit), Paused: limit.Paused, PausedKeys: limit.PausedKeys}
	if err == nil {
		view.LimitUse, err = s.LimitUse(org, name)
	}
	return view, err
}
