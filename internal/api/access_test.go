package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
)

const instanceToken = "the-instance-admin-token"

type server struct {
	t *testing.T
	http.Handler
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newServer(t *testing.T) server {
	folder := must(node.Lock(t.TempDir()))
	settings := must(config.Load(nil, []string{"WEIR_ADMIN_TOKEN=" + instanceToken}, nil))
	n := must(node.Open(settings, slog.New(slog.DiscardHandler), node.Options{Folder: folder, StoreDir: folder.Path}))
	if err := n.Serve(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := n.Close(context.Background()); err != nil {
			t.Error(err)
		}
		folder.Unlock()
	})
	return server{t, api.NewServer(n).Handler}
}

// call makes a request such as "GET /v1/runs", in an org if one is named.
func (s server) call(token, org, route, body string) (int, string) {
	method, path, _ := strings.Cut(route, " ")
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Weir-Org", org)
	if path == "/v1/events" {
		request.Header.Set("Content-Type", "application/cloudevents+json")
	}
	reply := httptest.NewRecorder()
	s.ServeHTTP(reply, request)
	return reply.Code, string(must(io.ReadAll(reply.Body)))
}

// make calls as the instance's admin, and returns the first value of a field in the reply.
func (s server) make(org, route, body, field string) string {
	s.t.Helper()
	status, reply := s.call(instanceToken, org, route, body)
	if status >= http.StatusMultipleChoices {
		s.t.Fatalf("%s: %d %s", route, status, reply)
	}
	_, rest, _ := strings.Cut(reply, fmt.Sprintf(`%q:"`, field))
	found, _, _ := strings.Cut(rest, `"`)
	return found
}

func (s server) routes() (routes []string) {
	var description struct {
		Paths map[string]map[string]json.RawMessage
	}
	_, text := s.call("", "", "GET /openapi.json", "")
	if err := json.Unmarshal([]byte(text), &description); err != nil {
		s.t.Fatal(err)
	}
	for path, methods := range description.Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	slices.Sort(routes)
	return routes
}

// Who may call each route, besides the instance's admin. A route that is not here fails the test.
const (
	everyone   = "everyone"
	instance   = ""
	admins     = "admin"
	operators  = "admin operator"
	viewers    = "admin operator viewer"
	triggerers = "admin operator trigger"
)

var access = map[string][]string{
	everyone: {"GET /healthz", "GET /readyz", "GET /openapi.json", "GET /v1/session", "POST /v1/session", "DELETE /v1/session", "POST /v1/hooks/{org}/{name}"},
	instance: {
		"GET /v1/config", "PUT /v1/throttle", "PUT /v1/orgs/{name}", "DELETE /v1/orgs/{name}", "PUT /v1/plans/{name}", "DELETE /v1/plans/{name}",
		"GET /v1/backup", "GET /v1/backup/key",
		"PUT /v1/delivery", "DELETE /v1/delivery", "PUT /v1/pickups/{name}", "DELETE /v1/pickups/{name}", "PUT /workflow_engine/workers/rate_limit",
		"POST /workflow_engine/activate", "POST /workflow_engine/deactivate", "POST /workflow_engine/jobWorker/activate", "POST /workflow_engine/jobWorker/deactivate",
	},
	admins: {
		"POST /v1/workflows", "POST /v1/workflows/validate", "POST /v1/simulations", "GET /v1/audit", "DELETE /v1/triggers/{id}", "PUT /v1/hooks/{name}", "DELETE /v1/hooks/{name}",
		"POST /v1/tokens", "GET /v1/tokens", "GET /v1/tokens/{name}", "DELETE /v1/tokens/{name}", "PUT /v1/sink", "GET /v1/sink", "DELETE /v1/sink",
		"PUT /v1/limits/{name}", "DELETE /v1/limits/{name}",
		"PUT /v1/secrets/{name}", "GET /v1/secrets", "GET /v1/secrets/{name}", "DELETE /v1/secrets/{name}",
	},
	operators: {
		"POST /v1/runs/{id}/cancel", "POST /v1/runs/{id}/suspend", "POST /v1/runs/{id}/resume", "POST /v1/runs/{id}/retry",
		"POST /v1/runs/cancel", "POST /v1/runs/suspend", "POST /v1/runs/resume", "POST /v1/runs/retry", "POST /v1/limits/{name}/pause", "POST /v1/limits/{name}/resume",
		"POST /v1/approvals/{id}/answer", "POST /v1/triggers/{id}/enable", "POST /v1/triggers/{id}/disable",
	},
	viewers: {
		"POST /v1/session/links", "GET /v1/overview", "GET /v1/workflows/{namespace}/{name}/graph",
		"GET /v1/workflows", "GET /v1/workflows/{namespace}/{name}", "GET /v1/runs", "GET /v1/runs/{id}/tasks", "GET /v1/arrivals",
		"GET /v1/limits", "GET /v1/limits/{name}", "GET /v1/concurrency",
		"GET /v1/approvals", "GET /v1/approvals/{id}", "GET /v1/events", "GET /v1/events/{id}", "GET /v1/outbox",
		"GET /v1/triggers", "GET /v1/triggers/{id}", "GET /v1/hooks", "GET /v1/hooks/{name}", "GET /v1/pickups", "GET /v1/pickups/{name}",
		"GET /v1/orgs", "GET /v1/orgs/{name}", "GET /v1/plans", "GET /v1/plans/{name}", "GET /v1/status", "GET /v1/usage",
		"GET /workflow_engine/workers/rate_limit", "GET /workflow_engine/workers/status", "GET /metrics",
	},
	triggerers:           {"POST /v1/workflows/{namespace}/{name}/runs", "POST /v1/workflows/{namespace}/{name}/runs/batch", "POST /v1/events"},
	viewers + " trigger": {"GET /v1/runs/{id}"},
}

func allowed(t *testing.T, route string) string {
	for roles, routes := range access {
		if slices.Contains(routes, route) {
			return roles
		}
	}
	t.Fatalf("say who may call %s", route)
	return ""
}

// furnish gives the org "private" one of everything, each with that word in it,
// and returns a function that points a route at those things.
func (s server) furnish() (fill func(route string) string) {
	const org = "private"
	s.make("", "PUT /v1/plans/private", `{}`, "")
	s.make("", "PUT /v1/orgs/private", `{"plan": "private"}`, "")
	s.make(org, "POST /v1/workflows", "document: {dsl: 1.0.3, namespace: private, name: private, version: 1.0.0}\ndo: [{ask: {call: approval, with: {title: private}}}]", "")
	s.make(org, "PUT /v1/limits/private", `{}`, "")
	s.make(org, "PUT /v1/secrets/private", `{"value": "private"}`, "")
	s.make(org, "POST /v1/tokens", `{"name": "private", "role": "viewer"}`, "")
	s.make(org, "PUT /v1/hooks/private", `{"workflow": "private/private"}`, "")
	s.make(org, "PUT /v1/pickups/private", fmt.Sprintf(`{"workflow": "private/private", "folder": %q}`, s.t.TempDir()), "")
	s.make(org, "POST /v1/events", `{"specversion": "1.0", "id": "1", "source": "private", "type": "private"}`, "")
	ids := map[string]string{"runs": s.make(org, "POST /v1/workflows/private/private/runs", `{}`, "id")}
	s.make(org, "PUT /v1/sink", `{"url": "http://127.0.0.1:1/private"}`, "") // the org has no egress, so nothing is sent
	for _, kind := range []string{"approvals", "events", "triggers"} {
		ids[kind] = s.make(org, "GET /v1/"+kind, "", "id")
	}
	return func(route string) string {
		id := ""
		if parts := strings.Split(route, "/"); len(parts) > 2 {
			id = ids[parts[2]]
		}
		return strings.NewReplacer("{id}", id, "{name}", "private", "{namespace}", "private", "{org}", "private").Replace(route)
	}
}

func (s server) token(org, role string) string {
	return s.make(org, "POST /v1/tokens", fmt.Sprintf(`{"name": "a-%s", "role": %q}`, role, role), "token")
}

func TestEveryRouteWithEveryRole(t *testing.T) {
	s := newServer(t)
	fill := s.furnish()
	tokens := map[string]string{"instance": instanceToken, "none": "", "unknown": "weir_unknown", "revoked": s.token("private", "admin")}
	s.make("private", "DELETE /v1/tokens/a-admin", "", "")
	for _, role := range []string{"admin", "operator", "trigger", "viewer"} {
		tokens[role] = s.token("private", role)
	}
	routes := s.routes()
	for _, route := range routes {
		roles := allowed(t, route)
		for role, token := range tokens {
			status, reply := s.call(token, "private", fill(route), "")
			want := 0 // neither 401 nor 403
			switch {
			case route == "POST /v1/hooks/{org}/{name}": // no token of the API opens a hook
				if status == http.StatusNotFound {
					continue // an earlier call has deleted it
				}
				want = http.StatusUnauthorized
			case roles == everyone || role == "instance" || slices.Contains(strings.Fields(roles), role):
			case role == "none" || role == "unknown" || role == "revoked":
				want = http.StatusUnauthorized
			default:
				want = http.StatusForbidden
			}
			if refused := status == http.StatusUnauthorized || status == http.StatusForbidden; refused != (want != 0) || refused && status != want || status == http.StatusInternalServerError {
				t.Errorf("%s as %s: %d %s", route, role, status, reply)
			}
		}
	}
	for _, listed := range access {
		for _, route := range listed {
			if !slices.Contains(routes, route) {
				t.Errorf("there is no route %s", route)
			}
		}
	}
}

func TestAnotherOrgsThingsAnswer404(t *testing.T) {
	s := newServer(t)
	fill := s.furnish()
	s.make("", "PUT /v1/orgs/other", `{}`, "")
	stranger := s.token("other", "admin")
	bodies := map[string]string{"POST /v1/approvals/{id}/answer": `{"choice": "approve"}`}
	for _, route := range s.routes() {
		roles := allowed(t, route)
		if roles == everyone {
			continue
		}
		if status, reply := s.call(stranger, "private", fill(route), bodies[route]); status != http.StatusNotFound {
			t.Errorf("%s naming the other org: %d %s", route, status, reply)
		}
		// A PUT makes the caller's own thing of that name.
		if roles == instance || strings.HasPrefix(route, "PUT") {
			continue
		}
		switch status, reply := s.call(stranger, "", fill(route), bodies[route]); {
		case strings.Contains(route, "{") && status != http.StatusNotFound:
			t.Errorf("%s: %d %s", route, status, reply)
		case !strings.Contains(route, "{") && strings.Contains(reply, "private"):
			t.Errorf("%s shows the other org's things: %s", route, reply)
		}
	}
	for _, route := range s.routes() {
		if !strings.HasPrefix(route, "GET") {
			continue
		}
		if status, reply := s.call(instanceToken, "private", fill(route), ""); status != http.StatusOK {
			t.Errorf("%s should still find its thing: %d %s", route, status, reply)
		}
	}
}
