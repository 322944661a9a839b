package e2e

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

// onPlan is a server whose default org is on a plan that extends paid.
func onPlan(t *testing.T, limits ...string) *server {
	t.Helper()
	s := newUser(t).serve()
	s.weir(append([]string{"plans", "set", "custom", "--extends", "paid"}, limits...)...)
	s.weir("orgs", "set", "default", "--plan", "custom")
	return s
}

func TestFiveThousandItemsRunAsPartitionsInParallel(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), onPlan(t, "stepRate=null")
	s.apply("whole", `
do:
  - each:
      for: {in: '${ [range(5000)] }'}
      do:
        - add: {set: '${ . + $item }'}`)
	contains(t, s.ends(s.start("whole", `0`), client.Faulted).Error.Detail, "iterations", "2000", "5000", "partition")

	s.apply("partitions", d.in(`
do:
  - partitions:
      metadata: {weir: {parallel: 3}}
      for: {each: partition, in: '${ [range(5000)] as $items | [range(0; 5000; 2000) | $items[.:. + 2000]] }'}
      do:
        - begin:
            call: http
            with: {method: post, endpoint: 'DOWNSTREAM/hold/${ $partition | length }'}
            output: {as: '${ 0 }'}
        - each:
            for: {in: '${ $partition }'}
            do:
              - add: {set: '${ . + $item }'}`))
	id := s.start("partitions", `{}`)
	d.await("/hold/2000", 2) // all three are under way at once
	d.await("/hold/1000", 1)
	d.release()
	sameJSON(t, s.output(id), `[1999000, 5999000, 4499500]`)
}

func TestJobOf150StepsRunsAsParentAndChild(t *testing.T) {
	t.Parallel()
	steps := func(count int) string {
		body := "\ndo:"
		for step := range count {
			body += fmt.Sprintf("\n  - step%d: {set: {n: '${ .n + 1 }'}}", step)
		}
		return body
	}
	s := onPlan(t, "stepRate=null")
	contains(t, s.fails(1, "apply", s.define("whole", steps(150))), "steps", "100", "150", "child workflow")

	s.apply("rest", steps(75))
	s.apply("first", steps(75)+`
  - rest: {run: {workflow: {namespace: test, name: rest, version: 1.0.0}}}`)
	sameJSON(t, s.output(s.start("first", `{"n": 0}`)), `{"n": 150}`)
}

func TestFullBufferAnswers429AndStoresNothing(t *testing.T) {
	t.Parallel()
	s := onPlan(t, "runs=1/1h", "buffer=2")
	s.apply("double", double)
	s.output(s.start("double", `{"n": 1}`))
	waiting := s.startNumbered("double", 2)

	refusal := s.request("POST /v1/workflows/test/double/runs", `{"n": 1}`)
	if seconds, _ := strconv.Atoi(refusal.header.Get("Retry-After")); refusal.status != 429 || seconds < 3000 || seconds > 3700 {
		t.Errorf("there is room in an hour, and the answer is %+v", refusal)
	}
	// An hour is past the patience of the client and the CLI, so they say so at once.
	_, err := s.api.Start(s.ctx, "test/double", nil, client.StartOptions{})
	if problem, ok := errors.AsType[*client.Problem](err); !ok || problem.Status != 429 || problem.RetryAfter < 3000 {
		t.Errorf("the client returned %#v", err)
	}
	contains(t, s.fails(1, "start", "double"), "buffer")
	equal(t, "runs", len(s.runs(client.RunFilter{})), 3)

	s.crash()
	contains(t, s.weir("runs", "why", waiting[1]), "1/1h", "number 2")
	s.weir("plans", "set", "custom", "runs=null")
	s.output(waiting[1])
}

func TestRetryAfterIsObeyedByTheGoClientAndTheCLI(t *testing.T) {
	t.Parallel()
	s := onPlan(t, "runs=1/2s", "buffer=0")
	s.apply("double", double)
	// A start that comes late is not refused, so each client starts runs until one is.
	refusals, due := 0, time.Time{}
	s.api.OnWait = func(p *client.Problem) {
		refusals, due = refusals+1, time.Now().Add(time.Duration(p.RetryAfter)*time.Second)
	}
	var id string
	waitFor(t, "the client to be refused", func() bool { id = s.start("double", `{"n": 1}`); return refusals > 0 })
	if run := s.ends(id, client.Completed); refusals != 1 || run.CreatedAt.Before(due) {
		t.Errorf("after %d refusals, the last until %v, the run was accepted at %v", refusals, due, run.CreatedAt)
	}

	var p *process
	waitFor(t, "the CLI to be refused", func() bool {
		p = s.launch("start", "double", "--input", `{"n": 2}`, "--wait").exits(0)
		return p.stderr.String() != ""
	})
	equal(t, "refusals of the CLI", strings.Count(p.stderr.String(), "trying again in"), 1)
	sameJSON(t, p.stdout.String(), `{"twice": 4}`)
}

func TestExportedRunsFeedTheSimulator(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	s.apply("double", double)
	s.pipe(jsonLines(numbered(120)), "start", "double", "--inputs", "-", "--source", "monitoring", "--wait").exits(0)
	s.weir("start", "double", "--input", `{"n": 1}`, "--source", "helpdesk")

	type counts struct {
		Source                                 string
		Arrived, Started, Refused, PeakBacklog int
	}
	p := s.pipe(s.weir("runs", "export"), "simulate", "--arrivals", "-", "--plan", "paid", "--json").exits(0)
	equal(t, "the sources", decode[struct{ Sources []counts }](t, p.stdout.String()).Sources, []counts{{"monitoring", 120, 120, 0, 70}, {"helpdesk", 1, 1, 0, 0}})
	equal(t, "stderr", p.stderr.String(), "")
}
