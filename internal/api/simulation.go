package api

import (
	"net/http"
	"sync"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/console"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/problem"
)

func (s *server) simulationRoutes() {
	var busy sync.Mutex // so that simulations take at most one core from the work
	route(s, directory.NeedAdmin, describe("simulate", "POST /v1/simulations", "Try an edit of limits on the org's recent runs, changing nothing"),
		func(v *visit, in *struct{ Body client.Trial }) (*reply[*client.Simulation], error) {
			if !busy.TryLock() {
				return nil, problem.Later(http.StatusTooManyRequests, time.Second, "this node is busy with another simulation; try again in a moment")
			}
			defer busy.Unlock()
			return ok(console.Try(v, s.Engine, v.Org, in.Body))
		})
}
