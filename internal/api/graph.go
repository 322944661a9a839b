package api

import (
	"errors"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/console"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/syntax"
)

func (s *server) graphRoutes() {
	route(s, directory.NeedView, describe("getGraph", "GET /v1/workflows/{namespace}/{name}/graph", "Get a workflow's tasks and how they follow each other"),
		func(v *visit, in *WorkflowPath) (*reply[*client.Graph], error) {
			w, err := s.find(v, *in)
			if err != nil {
				return nil, err
			}
			return ok(console.Graph(w.Def), nil)
		})

	validate := withBody(describe("validateWorkflow", "POST /v1/workflows/validate", "Check a definition without storing it"),
		"An Open Workflow document.", "application/yaml", "application/json")
	validate.Description = "200 whether it is valid or not, with its errors or its graph."
	route(s, directory.NeedAdmin, validate, func(v *visit, _ *struct{}) (*reply[client.Validation], error) {
		source, err := v.body(syntax.MaxSize, "the definition")
		if err != nil {
			return nil, err
		}
		def, err := s.Catalog.Check(v.Org, source)
		if invalid, is := errors.AsType[*client.Problem](err); is && len(invalid.Errors) > 0 {
			return ok(client.Validation{Errors: invalid.Errors}, nil)
		} else if err != nil {
			return nil, err
		}
		name := def.Namespace + "/" + def.Name
		_, missing := s.Catalog.Find(v.Org.ID, name, def.Version)
		return ok(client.Validation{Errors: []client.Mistake{}, Workflow: name, Version: def.Version, Stored: missing == nil, Graph: console.Graph(def)}, nil)
	})
}
