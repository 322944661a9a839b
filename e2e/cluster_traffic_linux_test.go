package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/client"
)

// The limits that traffic runs under.
const (
	quotaPerSecond = 30
	apiPerSecond   = 10
	apiSlots       = 2
	lockKeys       = 3
)

// relay is a chain that tells each call what it has kept of the answers before it.
var relay = strings.Replace(chain, "method: post,", "method: post, body: '${ .kept }',", 1)

const locked = `
do:
  - enter: {call: http, with: {method: post, endpoint: 'DOWNSTREAM/locked/${ $workflow.input.n }'}}
  - work: {wait: PT0.02S}
  - leave: {call: http, with: {method: post, endpoint: 'DOWNSTREAM/locked/${ $workflow.input.n }'}}`

const metered = `
do:
  - send: {call: http, metadata: {weir: {limits: [api]}}, with: {method: post, endpoint: 'DOWNSTREAM/metered/{n}'}}`

var trafficKinds = []string{"relay", "locked", "metered", "mixed", "payment", "asks"}

// Traffic is what callers do behind a load balancer: a request that fails goes
// to the next node, and one that was acknowledged is never sent again.
type traffic struct {
	*fleet
	downstream *downstream
	// slow takes the calls under the named limit, which overlap because it takes its time.
	slow *httptest.Server

	mu      sync.Mutex
	clients []*client.Client
	turn    int
	ids     map[string][]string // by kind, in the order of their numbers
	visits  []visit
	thawed  time.Time

	stopped            atomic.Bool
	senders, attendant sync.WaitGroup
}

// A visit is a call to the slow service.
type visit struct {
	call
	until time.Time
}

func newTraffic(f *fleet) *traffic {
	tr := &traffic{fleet: f, downstream: newDownstream(f.t), ids: map[string][]string{}}
	tr.slow = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		c := call{At: time.Now(), Path: r.URL.Path, Key: r.Header.Get("Idempotency-Key")}
		time.Sleep(150 * time.Millisecond)
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.visits = append(tr.visits, visit{c, time.Now()})
	}))
	f.t.Cleanup(tr.slow.Close)

	s, d := f.nodes[0], tr.downstream
	s.weir("plans", "set", "custom", fmt.Sprintf("runs=%d/1s", quotaPerSecond))
	s.weir("orgs", "set", "default", "--plan", "custom")
	must(s.api.PutLimit(s.ctx, "api", client.LimitSpec{Rate: fmt.Sprint(apiPerSecond, "/1s"), Concurrency: apiSlots}))(f.t)
	s.apply("relay", d.in(relay))
	s.applyWith("locked", fmt.Sprintf(`concurrency: {key: '${ .n %% %d }', limit: 1}`, lockKeys), d.in(locked))
	s.apply("metered", strings.ReplaceAll(metered, "DOWNSTREAM", tr.slow.URL))
	s.apply("part", d.in(part))
	s.apply("mixed", mixed)
	s.apply("payment", awaitsPayment)
	s.apply("asks", asks)
	f.onEach("the plan", func(s *server) bool { return must(s.api.Usage(s.ctx))(f.t).Plan == "custom" })
	tr.follow()

	for _, kind := range trafficKinds {
		tr.senders.Go(func() { tr.send(kind) })
	}
	tr.attendant.Go(tr.attend)
	f.t.Cleanup(func() { tr.senders.Wait(); tr.attendant.Wait() })
	return tr
}

// follow takes up the nodes' addresses.
func (tr *traffic) follow() {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.clients = nil
	for _, s := range tr.nodes {
		tr.clients = append(tr.clients, s.impatient())
	}
}

// try makes a request of the next node. A frozen one never answers.
func (tr *traffic) try(request func(context.Context, *client.Client) error) bool {
	tr.mu.Lock()
	tr.turn++
	api := tr.clients[tr.turn%len(tr.clients)]
	tr.mu.Unlock()
	ctx, cancel := context.WithTimeout(tr.t.Context(), 2*time.Second)
	defer cancel()
	err := request(ctx, api)
	// An answer whose acknowledgement was lost has closed its approval.
	if status := refusedWith(err); !slices.Contains([]int{0, http.StatusServiceUnavailable, http.StatusConflict}, status) {
		tr.t.Errorf("a caller was told: %d %v", status, err)
	}
	return err == nil
}

// rest reports whether the test is still going on after a pause.
func (tr *traffic) rest(length time.Duration) bool {
	time.Sleep(length)
	return tr.t.Context().Err() == nil
}

// send starts runs singly, and at times in a batch that fills the limits.
func (tr *traffic) send(kind string) {
	for n, round := 0, 0; !tr.stopped.Load() && tr.rest(400*time.Millisecond); round++ {
		size := 1
		if round%10 == 0 {
			size = 12
		}
		inputs, options := numbered(n + size)[n:], client.StartOptions{IdempotencyKey: fmt.Sprint(n)}
		var started *client.Started
		for !tr.try(func(ctx context.Context, api *client.Client) (err error) {
			started, err = api.StartBatch(ctx, "test/"+kind, inputs, options)
			return err
		}) {
			if !tr.rest(50 * time.Millisecond) {
				return
			}
		}
		tr.mu.Lock()
		tr.ids[kind], n = append(tr.ids[kind], started.IDs...), n+size
		tr.mu.Unlock()
	}
}

// attend answers approvals and sends the events that runs wait for, until the test ends.
func (tr *traffic) attend() {
	done := map[string]bool{}
	once := func(id string, request func(context.Context, *client.Client) error) {
		done[id] = done[id] || tr.try(request)
	}
	for tr.rest(200 * time.Millisecond) {
		var open client.Page[client.Approval]
		var listening client.Page[client.Run]
		tr.try(func(ctx context.Context, api *client.Client) error {
			approvals, err := api.Approvals(ctx, true, "")
			if err != nil {
				return err
			}
			runs, err := api.Runs(ctx, client.RunFilter{Workflow: "test/payment", Status: client.Waiting})
			if err == nil {
				open, listening = *approvals, *runs
			}
			return err
		})
		for _, approval := range open.Items {
			once(approval.ID, func(ctx context.Context, api *client.Client) error {
				_, err := api.Answer(ctx, approval.ID, client.Vote{Choice: "approve", Comment: approval.Run})
				return err
			})
		}
		for _, run := range listening.Items {
			order := strings.Replace(string(run.Input), `"n"`, `"order"`, 1)
			once(run.ID, func(ctx context.Context, api *client.Client) error {
				_, err := api.Publish(ctx, json.RawMessage(fmt.Sprintf(
					`{"specversion": "1.0", "type": "com.example.paid", "source": "till", "id": %q, "data": %s}`, run.ID, order)))
				return err
			})
		}
	}
}

// flows waits until more runs of each kind have been accepted, and calls are being made.
func (tr *traffic) flows() {
	tr.t.Helper()
	counts := func() (counts []int) {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		for _, kind := range trafficKinds {
			counts = append(counts, len(tr.ids[kind]))
		}
		return append(counts, len(tr.visits), len(tr.downstream.calls("/")))
	}
	for i, before := range counts() {
		waitFor(tr.t, "traffic to flow", func() bool { return counts()[i] >= before+4 })
	}
}
