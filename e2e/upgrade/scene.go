package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir/client"
)

const (
	adminToken = "weir_the-fixtures-admin-token"
	startKey   = "first"
	batchSize  = 2000
)

// A scene puts runs in flight. It remembers its first failure, and waits for nothing after that.
type scene struct {
	manifest
	ctx  context.Context
	api  *client.Client
	held atomic.Int64
	err  error
}

func (s *scene) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch strings.Split(r.URL.Path, "/")[1] {
	case "hold":
		s.held.Add(1)
		<-r.Context().Done()
	case "fail":
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, "%q", r.URL.Path)
	}
}

func (s *scene) play(kill func()) {
	downstream := httptest.NewServer(s)
	defer downstream.Close()
	defer kill()
	s.note(s.api.PutSecret(s.ctx, "password", "only for the fixture"))
	for name, body := range workflows {
		s.apply(name, strings.ReplaceAll(body, "DOWNSTREAM", downstream.URL))
	}
	s.underWay()
	s.behindAWindow()
	s.onTheWayIn()
	kill()
	s.KilledAt = time.Now()
}

func (s *scene) underWay() {
	numbers := make([]int, 1000)
	for i := range numbers {
		numbers[i] = i
	}
	large, _ := json.Marshal(map[string][]int{"numbers": numbers})
	for _, run := range []struct {
		workflow, input, status, output string
		lasts                           time.Duration
	}{
		{"double", `{"n": 21}`, client.Completed, `42`, 0},
		{"call", `{}`, client.Running, `["/once/call", "/hold/call"]`, 0},
		{"sleep", `"rested"`, client.Waiting, `"rested"`, time.Hour},
		{"backoff", `{}`, client.Waiting, `"/fail/backoff"`, time.Hour},
		{"fault", `{}`, client.Faulted, `"/fail/fault"`, 0},
		{"listen", `{"key": "later"}`, client.Waiting, `"later"`, 0},
		{"listen", `{"key": "deferred"}`, client.Waiting, `"deferred"`, 0},
		{"ask", `{}`, client.Waiting, `"approve"`, 0},
		{"parent", `{}`, client.Waiting, `{"child": "approve"}`, 0},
		{"fork", `{}`, client.Running, `["done", "slept", "/hold/fork"]`, time.Hour},
		{"loop", `{}`, client.Running, `["/once/0", "/once/1", "/hold/2", "/hold/3", "/hold/4", "/hold/5"]`, 0},
		{"secret", `{}`, client.Waiting, `[true, 20]`, time.Hour},
		{"blob", string(large), client.Waiting, `[500280, 1000]`, time.Hour},
	} {
		options := client.StartOptions{}
		if run.workflow == "double" {
			options.IdempotencyKey = startKey
		}
		s.start(run.workflow, run.input, options, run.status, run.output, time.Now().Add(run.lasts))
	}
	s.until("the held calls", func() bool { return s.held.Load() == 4 })
	s.note(s.api.Suspend(s.ctx, s.start("sleep", `"resumed"`, client.StartOptions{}, client.Waiting, `"resumed"`, time.Now().Add(time.Hour))))
	s.note(s.api.Publish(s.ctx, event("fixture.half", "half")))
}

// behindAWindow fills a source's quota, and leaves runs in its lane.
func (s *scene) behindAWindow() {
	s.note(s.api.PutPlan(s.ctx, "hourly", client.PlanSpec{Limits: map[string]client.PlanLimit{"runsPerSource": "3/1h"}}))
	s.note(s.api.PutOrg(s.ctx, "metered", client.OrgSpec{Plan: "hourly"}))
	s.api.Org = "metered"
	s.apply("double", workflows["double"])
	opened := time.Now()
	for n := range 6 {
		status, notBefore := client.Completed, opened
		if n >= 3 {
			status, notBefore = client.Pending, opened.Add(time.Hour)
		}
		id := s.start("double", fmt.Sprintf(`{"n": %d}`, n), client.StartOptions{Source: "lane"}, status, fmt.Sprint(2*n), notBefore)
		if n == 5 {
			s.note(s.api.Suspend(s.ctx, id))
		}
	}
	s.api.Org = ""
}

// onTheWayIn returns while a batch is being unstaged and events are deferred.
func (s *scene) onTheWayIn() {
	s.note(s.api.SetDeliveryThrottle(s.ctx, 0))
	s.note(s.api.SetTaskWorker(s.ctx, false))
	inputs := make([]json.RawMessage, batchSize)
	for n := range inputs {
		inputs[n] = fmt.Appendf(nil, `{"n":%d}`, n)
	}
	s.Batch = batchSize
	go func() { _, _ = s.api.StartBatch(s.ctx, "fixture/bulk", inputs, client.StartOptions{Source: "bulk"}) }() // the kill cuts it off
	s.until("the batch's first rows", func() bool {
		page, err := s.api.Runs(s.ctx, client.RunFilter{Workflow: "fixture/bulk", Limit: 1})
		return err == nil && len(page.Items) > 0
	})
	delivery, err := s.api.Publish(s.ctx, event("fixture.start", "started"), event("fixture.go", "deferred"))
	if s.note(delivery, err); err == nil {
		s.Expected = append(s.Expected,
			expectation{Name: "on", ID: delivery.Events[0].Runs[0].Run, Output: []byte(`"started"`)},
			expectation{Name: "pair", ID: delivery.Runs[len(delivery.Runs)-1], Output: []byte(`["half", "deferred"]`)})
	}
}

func event(eventType, key string) json.RawMessage {
	return fmt.Appendf(nil, `{"specversion": "1.0", "source": "/fixture", "id": %q, "type": %q, "data": {"key": %[1]q}}`, key, eventType)
}

func (s *scene) apply(name, body string) {
	s.note(s.api.Apply(s.ctx, fmt.Appendf(nil, "document: {dsl: 1.0.3, namespace: fixture, name: %s, version: 1.0.0}%s\n", name, body)))
}

// start returns once the run has the status.
func (s *scene) start(workflow, input string, options client.StartOptions, status, output string, notBefore time.Time) string {
	run, err := s.api.Start(s.ctx, "fixture/"+workflow, json.RawMessage(input), options)
	if s.note(run, err); err != nil {
		return ""
	}
	s.Expected = append(s.Expected, expectation{Org: s.api.Org, Name: workflow, ID: run.ID, Output: []byte(output), NotBefore: notBefore})
	s.until(workflow+" to be "+status, func() bool {
		now, err := s.api.Run(s.ctx, run.ID, 0)
		return err == nil && now.Status == status
	})
	return run.ID
}

func (s *scene) note(_ any, err error) { s.err = cmp.Or(s.err, err) }

func (s *scene) until(what string, done func() bool) {
	for s.err == nil && !done() {
		if time.Sleep(time.Millisecond); s.ctx.Err() != nil {
			s.err = fmt.Errorf("gave up waiting for %s", what)
		}
	}
}
