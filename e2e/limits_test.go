package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

// applyWith applies test/NAME with settings under metadata.weir.
func (s *server) applyWith(name, settings, body string) {
	s.t.Helper()
	definition := strings.Replace(workflow(name, body), "}", ", metadata: {weir: {"+settings+"}}}", 1)
	must(s.api.Apply(s.ctx, []byte(definition)))(s.t)
}

// held waits until a limit holds the run.
func (s *server) held(id, limit string) (hold *client.Hold) {
	s.t.Helper()
	waitFor(s.t, "the run to be held by "+limit, func() bool {
		hold = s.run(id).HeldBy
		return hold != nil && hold.Limit == limit
	})
	return hold
}

// limitedCall posts to a path under the limit api, with two retries.
func limitedCall(url string) string {
	return `
do:
  - attempt:
      try:
        - send: {call: http, metadata: {weir: {limits: [api]}}, with: {method: post, endpoint: '` + url + `'}}
      catch:
        retry: {delay: PT0.01S, limit: {attempt: {count: 2}}}`
}

const keyedCall = `
do:
  - send: {call: http, metadata: {weir: {limits: [{name: api, key: '${ .site }'}]}}, with: {method: post, endpoint: 'DOWNSTREAM/send/{site}'}}`

func TestThreeWorkflowsAndTheirRetriesShareOneLimit(t *testing.T) {
	t.Parallel()
	s, d := newUser(t).serve(), newDownstream(t)
	s.weir("limits", "set", "api", "--rate", "20/1s")
	var ids []string
	for _, name := range []string{"a", "b", "c"} {
		s.apply(name, limitedCall(d.URL+"/fail/"+name))
		ids = append(ids, s.startNumbered(name, 6)...)
	}
	var starts []time.Time
	for _, id := range ids {
		s.ends(id, client.Faulted)
		for _, task := range s.tasks(id) {
			if task.Name == "send" {
				starts = append(starts, task.StartedAt.Time)
			}
		}
	}
	equal(t, "calls", len(d.calls("/fail")), 3*len(ids))
	equal(t, "attempts", len(starts), 3*len(ids))
	keepsLimit(t, starts, 20, time.Second)
}

func TestFive429sUseNoRetry(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	var last atomic.Pointer[time.Time]
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if before := last.Swap(new(time.Now())); before != nil && time.Since(*before) < time.Second {
			t.Errorf("a call came %v after a Retry-After of 1 s", time.Since(*before))
		}
		if calls.Add(1) <= 5 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer service.Close()
	u := newUser(t)
	u.weir("run", u.define("patient", limitedCall(service.URL)), "--limits", u.write("limits.yaml", "api: {rate: 100/1s}"))
	equal(t, "calls", calls.Load(), 6)
}

func TestA429PausesEveryCallerAcrossACrash(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer service.Close()
	s, d := newUser(t).serve(), newDownstream(t)
	s.weir("limits", "set", "api", "--rate", "100/1s")
	s.apply("refused", limitedCall(service.URL))
	s.apply("other", limitedCall(d.URL+"/send"))
	first := s.start("refused", `{}`)
	waitFor(t, "the pause", func() bool { hold := s.run(first).HeldBy; return hold != nil && hold.Paused == "downstream" })
	s.crash()
	second := s.start("other", `{}`)
	equal(t, "who paused", s.held(second, "api").Paused, "downstream")
	contains(t, s.weir("runs", "why", second), "asked callers to stay away", "the limit api")
	contains(t, s.weir("limits"), "pushed back for")
	contains(t, s.weir("status"), "2 tasks wait for the limit api")
	equal(t, "calls of the other workflow", len(d.calls("/")), 0)
}

func TestAnOperatorsPauseSurvivesAnEditAndACrash(t *testing.T) {
	t.Parallel()
	s, d := newUser(t).serve(), newDownstream(t)
	s.weir("limits", "set", "api", "--concurrency", "2")
	s.apply("keyed", d.in(keyedCall))
	s.weir("limits", "pause", "api", "--key", "oslo")
	oslo := s.start("keyed", `{"site": "oslo"}`)
	s.held(oslo, "api")
	s.weir("limits", "set", "api", "--rate", "50/s")
	s.crash()

	s.output(s.start("keyed", `{"site": "lyon"}`))
	limit := reply[client.Limit](s.user, "limits show api")
	equal(t, "the settings", limit.LimitSpec, client.LimitSpec{Rate: "50/1s", Concurrency: 2})
	equal(t, "the waiters", limit.Waiting, 1)
	contains(t, s.weir("limits", "show", "api"), "paused for oslo", oslo)
	contains(t, s.weir("runs", "why", oslo), `an operator has paused the limit api for the key "oslo"`)
	equal(t, "calls under the paused key", len(d.calls("/send/oslo")), 0)

	drain := s.launch("throttle", "drain")
	drain.says("`weir limits resume api`")
	s.weir("limits", "resume", "api")
	drain.exits(0)
	s.output(oslo)
	contains(t, s.weir("audit"), "limit.create", "limit.pause", "limit.change", "limit.resume")
}

func TestAKeyIsHeldByOneRunAcrossCrashes(t *testing.T) {
	t.Parallel()
	s, d := newUser(t).serve(), newDownstream(t)
	s.applyWith("locked", `concurrency: {key: '${ .n % 3 }', limit: 1}`, d.in(`
do:
  - enter: {call: http, with: {method: post, endpoint: '${ "DOWNSTREAM/key/\($context.n % 3)/\($context.n)" }'}}
  - work: {wait: PT0.02S}
  - leave: {call: http, with: {method: post, endpoint: '${ "DOWNSTREAM/key/\($context.n % 3)/\($context.n)" }'}}`))
	ids := s.startNumbered("locked", 90)
	for _, calls := range []int{20, 70, 120} {
		d.await("/key", calls)
		s.process.kill()
		d.settle()
		s.boot()
	}
	for _, id := range ids {
		s.output(id)
	}
	for key := range 3 {
		prefix, turn := fmt.Sprintf("/key/%d/", key), key
		for _, c := range d.calls(prefix) {
			if c.Path == fmt.Sprint(prefix, turn+3) {
				turn += 3
			} else if c.Path != fmt.Sprint(prefix, turn) {
				t.Fatalf("%s was called in the turn of run %d", c.Path, turn)
			}
		}
		equal(t, "the key's last run", turn, 87+key)
	}
	equal(t, "slots left taken", must(s.api.Concurrency(s.ctx))(t).Items[0].Holding, 0)
}

func TestAWaiterSaysWhoHoldsItsKeyAndIsCancelledAtOnce(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	const hour = "\ndo: [{sleep: {wait: PT1H}}]"
	s.applyWith("queued", `concurrency: {key: .host, limit: 1, scope: hosts}`, hour)
	s.applyWith("skipping", `concurrency: {key: .host, limit: 1, scope: hosts, whenFull: skip}`, hour)
	holder := s.start("queued", `{"host": "db-1"}`)
	s.parked(holder, "time")
	waiter := s.start("queued", `{"host": "db-1"}`)
	s.held(waiter, "concurrency")
	contains(t, s.weir("runs", "why", waiter), `allows 1 at once for the key "db-1"`, "held by "+holder)
	contains(t, s.weir("limits", "show", "hosts#key"), "db-1", holder, waiter)
	contains(t, s.weir("limits", "show", "hosts"), "hosts#key", holder)
	contains(t, s.fails(1, "limits", "pause", "hosts#key"), "is a concurrency rule")
	contains(t, s.fails(1, "limits", "set", "hosts#key", "--concurrency", "2"), "is a concurrency rule")
	contains(t, s.fails(1, "runs", "cancel", "--since", "1h", "--until", "2h"), "later than until")
	equal(t, "the answer to a cancel", reply[client.Run](s.user, "runs cancel", waiter).Status, client.Cancelled)

	skipped := s.ends(s.start("skipping", `{"host": "db-1"}`), client.Cancelled)
	contains(t, s.weir("runs", "show", skipped.ID), "skipped in favour of "+holder)
}

func TestADefinitionNeedsItsLimits(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	const body = "\ndo:\n  - a: {set: {done: true}, metadata: {weir: {limits: [{name: cmdb, cost: 5}]}}}"
	file := s.define("costly", body)
	s.weir("validate", file)
	contains(t, s.fails(1, "run", file), "costly.yaml:3:62", `no limit "cmdb"`, "--limits")
	contains(t, s.fails(1, "validate", file, "--limits", s.write("typo.yaml", "cmbd: {rate: 9/s}")), `did you mean "cmbd"?`)
	contains(t, s.answers(422, "POST /v1/workflows", workflow("costly", body)), `"line":3`, "weir limits set cmdb")

	contains(t, s.fails(1, "apply", file, s.write("low.yaml", "limits: {cmdb: {rate: 4/s}}")), "the cost is 5", "allows 4")
	equal(t, "limits after a refused apply", len(items[client.Limit](s.user, "limits")), 0)
	contains(t, s.weir("apply", file, s.write("limits.yaml", "limits: {cmdb: {rate: 5/s}}")), "limit cmdb created\ntest/costly 1.0.0 created")
	contains(t, s.fails(1, "limits", "delete", "cmdb"), "test/costly 1.0.0 uses")
	contains(t, s.answers(422, "PUT /v1/limits/cmdb", `{"adaptive": true}`), "needs a rate")

	s.weir("limits", "set", "cmdb", "--rate", "4/s")
	contains(t, s.ends(s.start("costly", `{}`), client.Faulted).Error.Detail, "cmdb")
}
