// Package api serves the HTTP API. It checks tokens and reads requests, and
// leaves every decision to the packages below it.
package api

import (
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/version"
)

type server struct {
	*node.Node
	api  huma.API
	mux  *http.ServeMux
	door *door
}

// NewServer returns an HTTP server for a node.
func NewServer(n *node.Node) *http.Server {
	config := huma.DefaultConfig("Weir", version.String())
	// No $schema links in replies, and no documentation page, which would need a CDN.
	config.CreateHooks, config.DocsPath, config.SchemasPath, config.OpenAPIPath = nil, "", "", ""
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[client.Time](), reflect.TypeFor[time.Time]())

	s := &server{Node: n, mux: http.NewServeMux(), door: newDoor(n.Settings.Throttle.MaxMemory)}
	s.api = humago.New(s.mux, config)
	for _, routes := range []func(){
		s.workflowRoutes,
		s.startRoutes,
		s.runRoutes,
		s.limitRoutes,
		s.approvalRoutes,
		s.workerRoutes,
		s.nodeRoutes,
		s.backupRoutes,
		s.metricRoutes,
		s.triggerRoutes,
		s.directoryRoutes,
	} {
		routes()
	}
	s.mux.HandleFunc("/", s.unknown)
	served := httpServer(n.Log, timed(s.byRole()))
	served.RegisterOnShutdown(s.consoleRoutes())
	return served
}

// unknown answers what no route takes, as a problem like any other.
func (s *server) unknown(w http.ResponseWriter, r *http.Request) {
	refusal := problem.NotFound("there is nothing at this path; /openapi.json describes the API")
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		probe := *r
		probe.Method = method
		if _, pattern := s.mux.Handler(&probe); pattern != "/" {
			w.Header().Add("Allow", method)
			refusal = problem.New(http.StatusMethodNotAllowed, "this path does not take %s; see the Allow header", r.Method)
		}
	}
	s.refuse(w, refusal)
}
