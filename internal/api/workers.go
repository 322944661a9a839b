package api

import (
	"fmt"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
)

// workerRoutes follow Itential Platform's API, which its operators already know.
func (s *server) workerRoutes() {
	const rateLimit = " /workflow_engine/workers/rate_limit"
	route(s, directory.NeedView, describe("getRateLimit", "GET"+rateLimit, "Get this node's task rate limit"),
		func(*visit, *struct{}) (*reply[client.RateLimit], error) { return ok(s.RateLimit(), nil) })

	route(s, directory.NeedInstance, describe("setRateLimit", "PUT"+rateLimit, "Change this node's task rate limit until it restarts"),
		func(v *visit, in *struct{ Body client.RateLimitChange }) (*reply[client.RateLimitChanged], error) {
			before := s.RateLimit()
			limit, err := s.SetRateLimit(in.Body)
			if err == nil && limit != before {
				s.audit(v, "workers.rate", spellRateLimit(before)+" -> "+spellRateLimit(limit))
			}
			return ok(client.RateLimitChanged{Success: true, NewLimits: limit}, err)
		})

	route(s, directory.NeedView, describe("getWorkers", "GET /workflow_engine/workers/status", "Get the state of this node's workers"),
		func(*visit, *struct{}) (*reply[client.Workers], error) { return ok(s.Workers(), nil) })

	toggle := func(worker, path string, set func(bool)) {
		for verb, running := range map[string]bool{"activate": true, "deactivate": false} {
			op := describe(verb+worker+"Worker", "POST /workflow_engine/"+path+verb, fmt.Sprintf("%s worker: %s", worker, verb))
			route(s, directory.NeedInstance, op, func(v *visit, _ *struct{}) (*reply[client.Workers], error) {
				set(running)
				s.audit(v, "workers."+verb, worker+" worker")
				return ok(s.Workers(), nil)
			})
		}
	}
	toggle("Task", "", s.SetTaskWorker)
	toggle("Job", "jobWorker/", s.SetJobWorker)
}

func spellRateLimit(l client.RateLimit) string {
	return fmt.Sprintf("%d/%ds on %d threads", l.RateLimit, l.RateLimitPeriod, l.ThreadCount)
}
