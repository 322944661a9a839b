package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/client"
)

// metrics returns each series' value, by its name and labels as they are written.
func (s *server) metrics(headers ...string) map[string]float64 {
	s.t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(s.answers(http.StatusOK, "GET /metrics", "", headers...)) {
		if i := strings.LastIndex(line, " "); line[0] != '#' {
			if series[line[:i]] = must(strconv.ParseFloat(strings.TrimSpace(line[i:]), 64))(s.t); !strings.HasPrefix(line, "weir_") {
				s.t.Errorf("a name lacks the prefix: %s", line)
			}
		}
	}
	return series
}

func (s *server) measures(want map[string]float64, headers ...string) {
	s.t.Helper()
	got := s.metrics(headers...)
	for series, value := range want {
		if _, served := got[series]; !served || got[series] != value {
			s.t.Errorf("%s is %v (served: %t), want %v", series, got[series], served, value)
		}
	}
}

func TestMetricsFollowRunsThroughTheGates(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).serve()
	s.apply("call", d.in(oneCall))
	s.apply("fail", d.in("\ndo: [{send: {call: http, with: {method: get, endpoint: DOWNSTREAM/fail}}}]"))
	s.ends(s.start("fail", "{}"), client.Faulted)
	s.answers(http.StatusOK, "PUT /v1/plans/small", `{"buffer": 3}`)
	s.answers(http.StatusOK, "PUT /v1/orgs/default", `{"plan": "small"}`)
	s.weir("workers", "deactivate")
	ids := s.startNumbered("call", 3)
	const start = "POST /v1/workflows/test/call/runs"
	s.answers(http.StatusTooManyRequests, start, "{}")
	s.weir("throttle", "pause")
	s.answers(http.StatusServiceUnavailable, start, "{}")
	s.answers(http.StatusServiceUnavailable, start, "{}")
	s.measures(map[string]float64{
		`weir_runs_accepted_total{org="default"}`:                                   4,
		`weir_runs_started_total{org="default"}`:                                    1,
		`weir_backlog_runs{org="default"}`:                                          3,
		`weir_backlog_limit_runs{org="default"}`:                                    3,
		`weir_refusals_total{gate="buffer",org="default",reason="full"}`:            1,
		`weir_refusals_total{gate="system_throttle",org="default",reason="manual"}`: 2,
		`weir_throttle_engaged{reason="manual"}`:                                    1,
		`weir_throttle_engaged{reason="load"}`:                                      0,
		`weir_worker_active{worker="task"}`:                                         0,
	})
	const oldest = `weir_backlog_oldest_wait_seconds{org="default"}`
	waitFor(t, "the oldest wait to grow", func() bool { return s.metrics()[oldest] > 0.2 })

	must(s.api.Cancel(s.ctx, ids[0]))(t)
	s.weir("workers", "set", "--rate", "500/2s")
	s.weir("workers", "activate")
	s.output(ids[1])
	s.output(ids[2])
	s.measures(map[string]float64{
		oldest:                                   0,
		`weir_backlog_runs{org="default"}`:       0,
		`weir_runs_started_total{org="default"}`: 3,
		`weir_runs_ended_total{org="default",status="completed"}`:    2,
		`weir_runs_ended_total{org="default",status="faulted"}`:      1,
		`weir_runs_ended_total{org="default",status="cancelled"}`:    1,
		`weir_task_starts_total{org="default"}`:                      3,
		`weir_task_attempts_total{org="default",status="completed"}`: 2,
		`weir_task_starts_limit_per_second`:                          250,
		`weir_call_duration_seconds_count{org="default"}`:            3,
		`weir_calls_failed_total{org="default"}`:                     1,
		`weir_run_wait_seconds_bucket{org="default",le="86400"}`:     3,
		`weir_run_duration_seconds_count{org="default"}`:             3,
		`weir_commit_failed_changes_total`:                           0,
	})
	if waited := s.metrics()[`weir_run_wait_seconds_sum{org="default"}`]; waited < 0.4 {
		t.Errorf("two runs waited over 0.2 s each, and the sum is %v", waited)
	}
}

func TestMetricsStayBoundedAndPrivateAmongManyOrgs(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	const orgs = 56
	var series int
	for n := range orgs {
		org := fmt.Sprint("org-", n)
		s.answers(http.StatusOK, "PUT /v1/orgs/"+org, "{}")
		s.answers(http.StatusCreated, "POST /v1/workflows", workflow(org, double), "Weir-Org", org)
		s.answers(http.StatusOK, "POST /v1/workflows/test/"+org+"/runs?wait=30s&source="+org, `{"n": 1}`, "Weir-Org", org)
		if n == 50 {
			series = len(s.metrics())
		}
	}
	equal(t, "the number of series", len(s.metrics()), series)
	s.measures(map[string]float64{`weir_runs_accepted_total{org="(other)"}`: orgs - 49})

	token := strings.TrimSpace(s.weir("tokens", "create", "scrape", "--role", "viewer", "--org", "org-55"))
	for _, headers := range [][]string{{"Authorization", "Bearer " + token}, {"Weir-Org", "org-55"}} {
		s.measures(map[string]float64{`weir_runs_accepted_total{org="org-55"}`: 1}, headers...)
		for name := range s.metrics(headers...) {
			if strings.Contains(name, "org=") && !strings.Contains(name, `org="org-55"`) || strings.Contains(name, "commit") || strings.Contains(name, "process") {
				t.Errorf("an org sees %s", name)
			}
		}
	}
}

func TestMetricsOfLimitsAndKeysStayBounded(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).serve()
	var series int
	for n := range 40 {
		must(s.api.PutLimit(s.ctx, fmt.Sprint("limit-", n), client.LimitSpec{Rate: "600/1m", Concurrency: 2}))(t)
		if n == 30 {
			series = len(s.metrics())
		}
	}
	equal(t, "the number of series", len(s.metrics()), series)
	for _, whenFull := range []string{"queue", "skip"} {
		must(s.api.Apply(s.ctx, []byte(d.in(`
document: {dsl: 1.0.3, namespace: test, name: `+whenFull+`, version: 1.0.0, metadata: {weir: {concurrency: {limit: 3, whenFull: `+whenFull+`}}}}
do: [{send: {metadata: {weir: {limits: [limit-39]}}, call: http, with: {method: get, endpoint: DOWNSTREAM/hold}}}]`))))(t)
		s.startNumbered(whenFull, 5)
	}
	d.await("/hold", 2)
	waitFor(t, "the runs to be held or skipped", func() bool {
		m := s.metrics()
		return m[`weir_limit_waiting_tasks{limit="limit-39",org="default"}`] == 4 && m[`weir_runs_dismissed_total{org="default",reason="skipped"}`] == 2
	})
	s.measures(map[string]float64{
		`weir_limit_held_slots{limit="limit-39",org="default"}`:           2,
		`weir_limit_rate_per_second{limit="limit-39",org="default"}`:      10,
		`weir_limit_held_slots{limit="(other)",org="default"}`:            0,
		`weir_concurrency_held_slots{org="default",rule="test/queue"}`:    3,
		`weir_concurrency_waiting_runs{org="default",rule="test/queue"}`:  2,
		`weir_concurrency_slots_per_key{org="default",rule="test/queue"}`: 3,
	})
}

func TestLogsInJSONKeepTheirMessagesAndSpellings(t *testing.T) {
	t.Parallel()
	s := newUser(t).with("WEIR_LOG_FORMAT=json").serve("--rate", "100/1s")
	s.weir("throttle", "pause")
	s.stop()
	lines := map[string]map[string]any{}
	for line := range strings.Lines(s.log()) {
		record := decode[map[string]any](t, line)
		lines[record["msg"].(string)] = record
	}
	equal(t, "the level", lines["Task rate limit enabled at 100 tasks per 1 seconds"]["level"], any("INFO"))
	equal(t, "a reason", lines["System throttle engaged"]["reason"], any("manual"))
	equal(t, "a duration", lines["Shutting down"]["grace"], any("10s"))
	equal(t, "an address", lines["Listening on "+s.url]["address"], any(strings.TrimPrefix(s.url, "http://")))
}
