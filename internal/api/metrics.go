package api

import (
	"github.com/danielgtaylor/huma/v2"

	"github.com/weir/weir/internal/directory"
)

func (s *server) metricRoutes() {
	op := describe("getMetrics", "GET /metrics", "Get the node's metrics, for Prometheus")
	op.Description = "The instance's admin token gets those of all orgs, unless Weir-Org names one. Any other gets its own org's."
	op.Responses = map[string]*huma.Response{"200": {Description: "Prometheus's text format.", Content: map[string]*huma.MediaType{"text/plain": {}}}}
	route(s, directory.NeedView, op, func(v *visit, _ *struct{}) (*huma.StreamResponse, error) {
		only := v.Org
		if v.Instance && v.request.Header.Get("Weir-Org") == "" {
			only = nil
		}
		return &huma.StreamResponse{Body: func(huma.Context) { s.Metrics.Serve(v.writer, v.request, only) }}, nil
	})
}
