package api

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/problem"
)

type runQuery struct {
	Status   string `query:"status" doc:"One or more, with commas."`
	Workflow string `query:"workflow" doc:"namespace/name, or the name alone."`
	Source   string `query:"source"`
	Parent   string `query:"parent"`
	Since    string `query:"since" doc:"Accepted at or after this time, or within a duration such as 2h."`
	Until    string `query:"until" doc:"Accepted before this time, or longer ago than a duration."`
	Limit    int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	CursorParam
}

type runRequest struct {
	IDPath
	WaitParam
}

type tasksRequest struct {
	IDPath
	CursorParam
}

func (s *server) runRoutes() {
	list := describe("listRuns", "GET /v1/runs", "List runs, newest first")
	list.RejectUnknownQueryParameters = true // a misspelt filter must not list everything
	route(s, directory.NeedView, list, func(v *visit, in *runQuery) (*reply[*client.Page[client.Run]], error) {
		return readPage(v, runSize, func() (*client.Page[client.Run], error) {
			return s.Runs(v.Org, client.RunFilter{
				Status: in.Status, Workflow: in.Workflow, Source: in.Source, Parent: in.Parent, Since: in.Since, Until: in.Until, Limit: in.Limit, Cursor: in.Cursor,
			})
		})
	})

	route(s, directory.NeedReadRun, describe("getRun", "GET /v1/runs/{id}", "Get a run, or wait for it"), func(v *visit, in *runRequest) (*reply[*client.Run], error) {
		wait, err := in.duration()
		if err != nil {
			return nil, err
		}
		return ok(s.readRun(v, in.ID, wait))
	})

	route(s, directory.NeedView, describe("listTasks", "GET /v1/runs/{id}/tasks", "List every attempt at a run's tasks"),
		func(v *visit, in *tasksRequest) (*reply[*client.Page[client.Task]], error) {
			return readPage(v, taskSize, func() (*client.Page[client.Task], error) { return s.Tasks(v.Org, in.ID, in.Cursor) })
		})

	route(s, directory.NeedOperate, describe("cancelRun", "POST /v1/runs/{id}/cancel", "Cancel a run and the children that it awaits"),
		func(v *visit, in *IDPath) (*reply[*client.Run], error) { return ok(s.Cancel(v, v.Org, in.ID, v.Name)) })
	steer := func(verb, summary string, do func(context.Context, *directory.Org, string) (*client.Run, error)) {
		route(s, directory.NeedOperate, describe(verb+"Run", "POST /v1/runs/{id}/"+verb, summary),
			func(v *visit, in *IDPath) (*reply[*client.Run], error) { return ok(do(v, v.Org, in.ID)) })
	}
	steer("suspend", "Start no more of a run's tasks", s.Suspend)
	steer("resume", "Let a suspended run go on", s.Resume)
	steer("retry", "Continue a faulted run from the task that failed", s.Retry)

	s.bulkRoutes()

	route(s, directory.NeedView, describe("exportArrivals", "GET /v1/arrivals", "Export when runs arrived, as JSON Lines for weir simulate"), s.arrivals)
}

type arrivalsQuery struct {
	Since string `query:"since" default:"24h" doc:"How far back to go."`
}

func (s *server) arrivals(v *visit, in *arrivalsQuery) (*huma.StreamResponse, error) {
	since, err := time.ParseDuration(in.Since)
	if err != nil || since <= 0 {
		return nil, problem.Invalid("since is %.40q; it must be a duration with its unit, such as 24h", in.Since)
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		ctx.SetHeader("Content-Type", "application/jsonl")
		lines := json.NewEncoder(ctx.BodyWriter())
		for arrival, err := range s.Arrivals(v.Org, time.Now().Add(-since)) {
			if err != nil || lines.Encode(arrival) != nil {
				panic(http.ErrAbortHandler) // a cut connection tells the caller that the file is not whole
			}
		}
	}}, nil
}
