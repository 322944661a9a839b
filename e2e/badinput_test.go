package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/client"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

// aliasBomb is under a kilobyte, and would expand to a billion values.
func aliasBomb() string {
	body := "\ndo:\n  - grow:\n      set:\n        a0: &a0 [x]"
	for level := 1; level <= 9; level++ {
		body += fmt.Sprintf("\n        a%d: &a%[1]d [%s]", level, strings.Repeat(fmt.Sprintf("*a%d, ", level-1), 10))
	}
	return body
}

func TestBadDefinitionNamesThePlaceAndCauseAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	good := s.define("double", double)
	for _, c := range []struct {
		name, body   string
		status, line int
		cause        string
	}{
		{"typo", "\ndo:\n  - a:\n      set: {n: 1}\n      tiemout: {after: PT1S}", 422, 5, "timeout"},
		{"jump", "\ndo:\n  - a:\n      set: {n: 1}\n      then: nowhere", 422, 5, "nowhere"},
		{"jq", "\ndo:\n  - a:\n      set: {n: '${ .n + }'}", 422, 4, "expression"},
		{"yaml", "\ndo:\n  - a:\n\tset: {n: 1}", 422, 4, "tab"},
		{"grpc", "\ndo:\n  - a:\n      call: grpc", 422, 4, "not supported"},
		{"deep", "\ndo:\n  - a:\n      set: {n: " + nested(100_000) + "}", 422, 4, "nested"},
		{"bomb", aliasBomb(), 422, 11, "alias"},
		{"huge", double + "\n#" + strings.Repeat("x", 4<<20), 413, 1, "limit of 4"},
	} {
		file := s.define(c.name, c.body)
		for _, command := range [][]string{{"validate", file}, {"run", file}, {"apply", good, file}} {
			contains(t, s.fails(1, command...), fmt.Sprintf("%s:%d:", file, c.line), c.cause)
		}
		body := s.answers(c.status, "POST /v1/workflows", s.read(file))
		if contains(t, body, c.cause); c.status == 422 {
			equal(t, "the line of "+c.name, decode[client.Problem](t, body).Errors[0].Line, c.line)
		}
	}
	equal(t, "workflows", len(must(s.api.Workflows(s.ctx))(t).Items), 0)
}

func TestBadJSONNamesThePlaceAndCauseAndStartsNothing(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).serve()
	file := s.define("send", d.in(oneCall))
	s.weir("apply", file)
	for _, c := range []struct {
		input  string
		status int
		cause  string
	}{
		{`{"n": 1,, "m": 2}`, 400, "invalid character"},
		{`{"n": 1 "m": 2}`, 400, "after object value"},
		{`{"n": ` + nested(100_000) + `}`, 400, "nested"},
		{`{"n": "` + strings.Repeat("x", 16<<20) + `"}`, 413, "15"},
	} {
		place := map[int]string{400: "line 1, column ", 413: "input"}[c.status]
		contains(t, s.answers(c.status, "POST /v1/workflows/test/send/runs", c.input), place, c.cause)
		contains(t, s.answers(c.status, "POST /v1/workflows/test/send/runs/batch", `{"inputs": [{"n": 0}, `+c.input+`]}`), place, c.cause)
		s.write("input.json", c.input)
		s.write("inputs.jsonl", jsonLines(numbered(2))+c.input+"\n")
		for _, command := range [][]string{{"run", file}, {"start", "send"}} {
			contains(t, s.fails(1, append(command, "--input", "@input.json")...), "input.json", c.cause)
			contains(t, s.fails(1, append(command, "--inputs", "inputs.jsonl")...), "inputs.jsonl:3", c.cause)
		}
	}
	contains(t, s.fails(1, "run", file, "--inputs", s.write("ragged.csv", "n,m\n1,2\n3,4,5\n")), "ragged.csv:3")
	contains(t, s.answers(413, "POST /v1/workflows/test/send/runs/batch", `{"inputs": [`+strings.Repeat("{},", 10_000)+`{}]}`), "10000 inputs")
	equal(t, "runs", len(s.runs(client.RunFilter{})), 0)
	equal(t, "calls", len(d.calls("/")), 0)
	equal(t, "the cache", s.cached(), nil)
}

func TestBadSettingStopsTheBootAndNamesThePlaceAndRange(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	serve := []string{"serve", "--listen", "127.0.0.1:0"}
	for _, c := range []struct{ file, text, key, cause string }{
		{"a.properties", "# workers\ntask_worker_thread_count=5\n", "task_worker_thread_count", "1 to 4"},
		{"b.yaml", "# workers\ntask_worker_rate_limit: -1\n", "task_worker_rate_limit", "from 0"},
		{"c.json", "{\n\"task_worker_rate_limit_period\": 0}", "task_worker_rate_limit_period", "from 1"},
		{"d.yaml", "# workers\ntask_worker_rate_limt: 5\n", "task_worker_rate_limt", "task_worker_rate_limit"},
	} {
		contains(t, u.fails(2, append(serve, "--config", u.write(c.file, c.text))...), c.file+":2", c.key, c.cause)
	}
	contains(t, u.with("WEIR_TASK_WORKER_RATE_LIMIT=many").fails(2, serve...), "WEIR_TASK_WORKER_RATE_LIMIT", "whole number")
	if _, err := os.Stat(u.path("weir-data")); err == nil {
		t.Error("a refused boot made a data folder")
	}
}

func TestBadLiveChangeNamesTheFieldAndChangesNothing(t *testing.T) {
	t.Parallel()
	const path = " /workflow_engine/workers/rate_limit"
	s := newUser(t).serve("--rate", "10/2s")
	for change, field := range map[string]string{
		`{"rateLimit": 50, "threadCount": 5}`:       "threadCount",
		`{"rateLimit": 50, "rateLimitPeriod": 0}`:   "rateLimitPeriod",
		`{"threadCount": 2, "rateLimit": -1}`:       "rateLimit",
		`{"threadCount": 2, "rateLimit": 1.5}`:      "rateLimit",
		`{"threadCount": 2, "rateLimitPeriods": 1}`: "rateLimitPeriods",
	} {
		contains(t, s.answers(422, "PUT"+path, change), field)
	}
	sameJSON(t, s.answers(200, "GET"+path, ""), `{"rateLimit": 10, "rateLimitPeriod": 2, "threadCount": 1}`)
}

func TestEndlessLoopStarvesNoRunAndCanBeCancelled(t *testing.T) {
	for _, rate := range []string{"0", "200/1s"} {
		t.Run("at the rate "+rate, func(t *testing.T) {
			s := newUser(t).serve("--threads", "1", "--rate", rate)
			s.apply("double", double)
			s.apply("endless", `
do:
  - again: {set: {n: '${ .n + 1 }'}, then: again}`)
			loops := s.startNumbered("endless", 3)
			waitFor(t, "the loops to turn", func() bool { return s.status().Tasks.Started > 30 })
			for _, id := range s.startNumbered("double", 20) {
				s.output(id)
			}
			for _, id := range loops {
				equal(t, "the loop", must(s.api.Cancel(s.ctx, id))(t).Status, client.Cancelled)
			}
			started := s.status().Tasks.Started
			s.output(s.start("double", `{"n": 1}`))
			equal(t, "tasks since the loops were cancelled", s.status().Tasks.Started-started, 1)
		})
	}
}
