package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

func TestRateSettingsComeFromFlagsEnvironmentAndFiles(t *testing.T) {
	t.Parallel()
	environment := []string{"WEIR_TASK_WORKER_RATE_LIMIT=30", "WEIR_TASK_WORKER_RATE_LIMIT_PERIOD=3", "WEIR_TASK_WORKER_THREAD_COUNT=4"}
	for _, c := range []struct {
		name, args, origin     string
		env                    []string
		limit, period, threads int
	}{
		{"defaults", "", "default", nil, 0, 1, 1},
		{"properties", "--config platform.properties", "platform.properties", nil, 10, 5, 2},
		{"YAML profile", "--config profile.yaml", "profile.yaml", nil, 20, 2, 3},
		{"JSON profile", "--config profile.json", "profile.json", nil, 25, 1, 1},
		{"a later file wins", "--config platform.properties --config profile.json", "profile.json", nil, 25, 5, 2},
		{"the environment beats files", "--config profile.yaml", "WEIR_TASK_WORKER_RATE_LIMIT", environment, 30, 3, 4},
		{"flags beat the environment", "--rate 7/1m", "--rate", environment, 7, 60, 4},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := newUser(t).with(c.env...)
			u.write("platform.properties", "# workers\r\ntask_worker_rate_limit=10\r\ntask_worker_rate_limit_period = 5\r\ntask_worker_thread_count=2\r\n")
			u.write("profile.yaml", "task_worker_rate_limit: 20\ntask_worker_rate_limit_period: 2\ntask_worker_thread_count: 3\n")
			u.write("profile.json", `{"taskWorkerRateLimit": 25}`)
			s := u.serve(strings.Fields(c.args)...)

			equal(t, "the limit", *must(s.api.RateLimit(s.ctx))(t), client.RateLimit{RateLimit: c.limit, RateLimitPeriod: c.period, ThreadCount: c.threads})
			line := fmt.Sprintf("Task rate limit enabled at %d tasks per %d seconds", c.limit, c.period)
			if c.limit == 0 {
				line = "Task rate limit disabled"
			}
			contains(t, s.log(), line, fmt.Sprint("Number of task workers: ", c.threads))
			origins := map[string]string{}
			for _, setting := range must(s.api.Config(s.ctx))(t).Items {
				origins[setting.Key] = setting.Origin
			}
			contains(t, origins["task_worker_rate_limit"], c.origin)
		})
	}
}

func TestDeactivatingLetsCallsFinishAndStartsNoMore(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).serve()
	s.apply("held", d.in(heldThenAfter))
	begun := s.start("held", `{"n": 1}`)
	d.await("/hold", 1)

	s.answers(200, "POST /workflow_engine/deactivate", "")
	sameJSON(t, s.answers(200, "GET /workflow_engine/workers/status", ""),
		`{"jobWorker": {"running": true, "startupValue": true}, "taskWorker": {"running": false, "startupValue": true}}`)
	accepted := s.start("held", `{"n": 2}`)
	d.release()
	waitFor(t, "the call in flight to finish", func() bool {
		tasks := s.tasks(begun)
		return len(tasks) > 0 && tasks[0].Status == client.Completed
	})
	for _, id := range []string{begun, accepted} {
		if run := must(s.api.Run(s.ctx, id, 200*time.Millisecond))(t); run.HeldBy == nil || run.HeldBy.Limit != "task_worker_enabled" {
			t.Errorf("the run is %s, held by %+v", run.Status, run.HeldBy)
		}
	}
	equal(t, "calls while deactivated", len(d.calls("/")), 1)

	s.answers(200, "POST /workflow_engine/activate", "")
	s.output(begun)
	s.output(accepted)
	equal(t, "calls", len(d.calls("/")), 4)
}

func TestWorkersCanBootDeactivated(t *testing.T) {
	t.Parallel()
	s := newUser(t).with("WEIR_TASK_WORKER_ENABLED=false", "WEIR_JOB_WORKER_ENABLED=false").serve()
	s.apply("double", double)
	equal(t, "the workers", *must(s.api.Workers(s.ctx))(t), client.Workers{})
	s.answers(503, "POST /v1/workflows/test/double/runs", `{"n": 1}`)
	equal(t, "runs after a refusal", len(s.runs(client.RunFilter{})), 0)

	s.answers(200, "POST /workflow_engine/jobWorker/activate", "")
	id := s.start("double", `{"n": 2}`)
	equal(t, "the run", must(s.api.Run(s.ctx, id, 200*time.Millisecond))(t).Status, client.Pending)
	s.answers(200, "POST /workflow_engine/jobWorker/deactivate", "")
	s.answers(200, "POST /workflow_engine/activate", "")
	sameJSON(t, s.output(id), `{"twice": 4}`)
}

func TestTokenInTheQueryWorksOnlyOnWorkflowEngineAndIsNeverLogged(t *testing.T) {
	t.Parallel()
	const wrong = "weir_NOTTHETOKEN234567"
	s := newUser(t).with("WEIR_LOG_LEVEL=debug").serve()
	var replies string
	for _, c := range []struct {
		status               int
		pattern, token, body string
	}{
		{200, "GET /workflow_engine/workers/status", s.token, ""},
		{200, "PUT /workflow_engine/workers/rate_limit", s.token, `{"rateLimit": 5}`},
		{422, "PUT /workflow_engine/workers/rate_limit", s.token, `{"threadCount": 5}`},
		{200, "POST /workflow_engine/deactivate", s.token, ""},
		{404, "GET /workflow_engine/nothing", s.token, ""},
		{401, "POST /workflow_engine/activate", wrong, ""},
		{401, "GET /workflow_engine/workers/status", "", ""},
		{401, "GET /v1/runs", s.token, ""},
		{401, "GET /v1/config", s.token, ""},
		{401, "POST /v1/workflows", s.token, workflow("double", double)},
	} {
		replies += s.answers(c.status, c.pattern+"?token="+c.token, c.body, "Authorization", "")
	}
	replies += s.answers(200, "GET /v1/audit", "") + s.answers(200, "GET /v1/config", "")
	s.stop()
	for _, token := range []string{s.token, wrong} {
		hidden(t, token, "the log", s.log())
		hidden(t, token, "the replies", replies)
	}
}
