package api

import (
	"encoding/json"
	"fmt"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
)

type health struct {
	Status string `json:"status"`
}

func (s *server) nodeRoutes() {
	open(s, describe("health", "GET /healthz", "Is the node alive?"), nil,
		func(*visit, *struct{}) (*reply[health], error) { return ok(health{"ok"}, nil) })
	open(s, describe("ready", "GET /readyz", "Does the node take new runs?"), nil,
		func(*visit, *struct{}) (*reply[health], error) { return ok(health{"ok"}, s.Ready()) })
	open(s, describe("describe", "GET /openapi.json", "Get this description"), nil,
		func(*visit, *struct{}) (*reply[json.RawMessage], error) {
			return ok[json.RawMessage](json.Marshal(s.api.OpenAPI()))
		})

	route(s, directory.NeedView, describe("getStatus", "GET /v1/status", "Get the node's state and the org's counts"),
		func(v *visit, _ *struct{}) (*reply[client.Status], error) { return ok(s.status(v)) })
	route(s, directory.NeedInstance, describe("setThrottle", "PUT /v1/throttle", "Pause pickups, which is all new work, or restart them"),
		func(v *visit, in *struct{ Body client.Pause }) (*reply[client.Throttle], error) {
			throttle, err := s.SetPaused(in.Body.Paused)
			s.audit(v, "throttle.set", fmt.Sprintf("paused: %t", in.Body.Paused))
			return ok(throttle, err)
		})
	s.deliveryRoutes()
	route(s, directory.NeedView, describe("getUsage", "GET /v1/usage", "Get the org's use of each quota"),
		func(v *visit, _ *struct{}) (*reply[client.Usage], error) { return ok(s.Usage(v.Org)) })

	route(s, directory.NeedInstance, describe("getConfig", "GET /v1/config", "List each setting's value and where it came from"),
		func(*visit, *struct{}) (*reply[client.Page[client.Setting]], error) {
			var page client.Page[client.Setting]
			live, delivery := s.liveSettings(), s.Delivery(nil)
			for _, entry := range s.Settings.Report() {
				if now, isLive := live[entry.Key]; isLive && now != entry.Value {
					entry.Value, entry.Origin = now, "API, until the next restart"
				} else if entry.Key == "workflow-eventdelivery-throttle" && delivery.Overridden {
					entry.Value, entry.Origin = delivery.Throttle, fmt.Sprintf("API, until it is reset to %v (%s)", entry.Value, entry.Origin)
				}
				text, err := json.Marshal(entry.Value)
				if err != nil {
					return nil, err
				}
				page.Items = append(page.Items, client.Setting{Key: entry.Key, Value: text, Origin: entry.Origin})
			}
			return ok(page, nil)
		})
}

// status tells only the instance's admin of other orgs.
func (s *server) status(v *visit) (client.Status, error) {
	status, err := s.Status(v.Org)
	if err != nil || !v.Instance {
		status.Delivery = s.Delivery(v.Org)
		return status, err
	}
	// It is counted last, so it includes all that the nodes accepted before they said that they were paused.
	active, err := s.ActiveEverywhere()
	status.ActiveRuns, status.Delivery = &active, s.Delivery(nil)
	return status, err
}

// liveSettings returns the present values of the settings that the API can change.
func (s *server) liveSettings() map[string]any {
	limit, workers := s.RateLimit(), s.Workers()
	return map[string]any{
		"task_worker_rate_limit": limit.RateLimit, "task_worker_rate_limit_period": limit.RateLimitPeriod, "task_worker_thread_count": limit.ThreadCount,
		"task_worker_enabled": workers.TaskWorker.Running, "job_worker_enabled": workers.JobWorker.Running,
	}
}
