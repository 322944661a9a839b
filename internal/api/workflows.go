package api

import (
	"net/http"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/syntax"
)

// WorkflowPath picks a version of a workflow. huma reads only exported embedded types.
type WorkflowPath struct {
	Namespace string `path:"namespace"`
	Name      string `path:"name"`
	Version   string `query:"version" doc:"The newest, if left out."`
}

func (s *server) find(v *visit, in WorkflowPath) (*catalog.Workflow, error) {
	return s.Catalog.Find(v.Org.ID, in.Namespace+"/"+in.Name, in.Version)
}

func (s *server) workflowRoutes() {
	apply := withBody(describe("applyWorkflow", "POST /v1/workflows", "Store a version of a workflow"), "An Open Workflow document.", "application/yaml", "application/json")
	apply.DefaultStatus, apply.Description = http.StatusCreated, "200 if the same is already stored, 409 if that version differs, 422 with positions if it is invalid."
	route(s, directory.NeedAdmin, apply, func(v *visit, _ *struct{}) (*varied[client.Workflow], error) {
		source, err := v.body(syntax.MaxSize, "the definition")
		if err != nil {
			return nil, err
		}
		w, created, err := s.Catalog.Apply(v.Org, source)
		if err != nil {
			return nil, err
		}
		out := &varied[client.Workflow]{http.StatusOK, w.View()}
		if created {
			out.Status, out.Body.Created = http.StatusCreated, true
		}
		return out, nil
	})

	route(s, directory.NeedView, describe("listWorkflows", "GET /v1/workflows", "List the newest version of each workflow"),
		func(v *visit, _ *struct{}) (*reply[client.Page[client.Workflow]], error) {
			page := client.Page[client.Workflow]{Items: []client.Workflow{}}
			for _, w := range s.Catalog.Newest(v.Org.ID) {
				page.Items = append(page.Items, w.View())
			}
			return ok(page, nil)
		})

	route(s, directory.NeedView, describe("getWorkflow", "GET /v1/workflows/{namespace}/{name}", "Get a workflow's definition and versions"),
		func(v *visit, in *WorkflowPath) (*reply[client.Workflow], error) {
			w, err := s.find(v, *in)
			if err != nil {
				return nil, err
			}
			view := w.View()
			view.Definition = string(syntax.Decode(w.Source))
			for _, other := range s.Catalog.Versions(v.Org.ID, w.Name) {
				view.Versions = append(view.Versions, other.Version)
			}
			return ok(view, nil)
		})
}
