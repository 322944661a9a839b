package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

// refusedWith returns the status of a refusal, or 0.
func refusedWith(err error) int {
	if problem, ok := errors.AsType[*client.Problem](err); ok {
		return problem.Status
	}
	return 0
}

func statuses(runs []client.Run) map[string]int {
	counts := map[string]int{}
	for _, run := range runs {
		counts[run.Status+run.Reason]++
	}
	return counts
}

func TestClusterBuffersOfPaidAndTrialAreExact(t *testing.T) {
	t.Parallel()
	t.Run("paid", func(t *testing.T) { fillBuffer(t, "paid", 50, 500) })
	t.Run("trial", func(t *testing.T) { fillBuffer(t, "trial", 20, 100) })
}

// fillBuffer uses up one source's quota, and then starts runs on all nodes until each refuses.
func fillBuffer(t *testing.T, plan string, perSource, buffer int) {
	f := newFleet(t, 3)
	first := f.nodes[0]
	first.apply("double", double)
	first.weir("orgs", "set", "default", "--plan", plan)
	f.onEach("the plan", func(s *server) bool { return must(s.api.Usage(s.ctx))(t).Plan == plan })
	began := time.Now()
	for _, id := range first.startNumbered("double", perSource) {
		first.output(id)
	}

	var accepted atomic.Int64
	f.atOnce(4, func(s *server, _ int) {
		for api := s.impatient(); accepted.Load() <= int64(buffer); {
			_, err := api.Start(s.ctx, "test/double", map[string]int{"n": 1}, client.StartOptions{})
			if err == nil {
				accepted.Add(1)
			} else if refusedWith(err) != http.StatusServiceUnavailable {
				equal(t, "the refusal", refusedWith(err), http.StatusTooManyRequests)
				return
			}
		}
	})
	counts := statuses(f.nodes[1].allRuns("test/double"))
	if time.Since(began) > time.Minute {
		t.Fatalf("filling the buffer of %s outlasted the quota's window", plan)
	}
	equal(t, "runs accepted into the buffer of "+plan, int(accepted.Load()), buffer)
	equal(t, "the runs on "+plan, counts, map[string]int{client.Completed: perSource, client.Pending: buffer})
	f.onEach("the backlog's size", func(s *server) bool { return s.status().Runs.Pending == int64(buffer) })
}

func TestClusterStartsOneRunForAKeySentToAllNodesAtOnce(t *testing.T) {
	t.Parallel()
	const keys = 20
	f, d := newFleet(t, 3), newDownstream(t)
	f.nodes[0].apply("send", d.in(oneCall))
	for n := range keys {
		ids := make([]string, 2*len(f.nodes))
		f.atOnce(2, func(s *server, turn int) {
			run, err := s.api.Start(s.ctx, "test/send", map[string]int{"n": n}, client.StartOptions{IdempotencyKey: fmt.Sprint("key-", n)})
			if err != nil {
				t.Error(err)
				return
			}
			ids[turn] = run.ID
		})
		equal(t, "the runs of one key", slices.Compact(ids), ids[:1])
		f.at(n).output(ids[0])
	}
	equal(t, "runs", len(f.nodes[0].allRuns("test/send")), keys)
	equal(t, "calls", len(d.calls("/")), keys)
	f.leavesNothing()
}

func TestClusterDebouncesSkipsAndReplacesAcrossNodes(t *testing.T) {
	t.Parallel()
	const each, all = 4, 12
	f := newFleet(t, 3)
	for name, c := range map[string]struct{ settings, survivor string }{
		"debounced": {`debounce: {period: PT1H}`, client.Pending},
		"skipped":   {`concurrency: {limit: 1, whenFull: skip}`, client.Waiting},
		"replaced":  {`concurrency: {limit: 1, whenFull: replace}`, client.Waiting},
	} {
		f.nodes[1].applyWith(name, c.settings, "\ndo: [{sleep: {wait: PT1H}}]")
		f.atOnce(each, func(s *server, _ int) {
			if _, err := s.api.Start(s.ctx, "test/"+name, nil, client.StartOptions{}); err != nil {
				t.Error(err)
			}
		})
		var runs []client.Run
		waitFor(t, "all runs but one to be "+name, func() bool {
			runs = f.nodes[2].allRuns("test/" + name)
			counts := statuses(runs)
			return counts[client.Cancelled+name] == all-1 && counts[c.survivor] == 1
		})
		must(f.nodes[2].api.Cancel(t.Context(), runs[slices.IndexFunc(runs, func(r client.Run) bool { return !r.Ended() })].ID))(t)
	}

	f.nodes[0].applyWith("gathered", `debounce: {period: PT1S, keep: all}`, "\ndo: [{keep: {set: '${ . }'}}]")
	var ids []string
	for n := range all {
		ids = append(ids, f.at(n).start("gathered", fmt.Sprint(n)))
	}
	var inputs []int
	for n, id := range ids { // a slow machine makes several bursts of them
		if run := must(f.at(n+1).api.Await(t.Context(), id))(t); run.Status == client.Completed {
			inputs = append(inputs, decode[[]int](t, run.Output)...)
		}
	}
	slices.Sort(inputs)
	equal(t, "the inputs that were kept", inputs, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})
	f.leavesNothing()
}

func TestClusterPausesCallersOnAllNodes(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer service.Close()
	f, d := newFleet(t, 3), newDownstream(t)
	steward := f.nodes[0]
	steward.weir("limits", "set", "api", "--rate", "100/1s")
	f.nodes[1].apply("refused", limitedCall(service.URL))
	f.nodes[2].apply("keyed", d.in(keyedCall))
	f.nodes[2].apply("other", limitedCall(d.URL+"/other"))

	f.nodes[1].weir("limits", "pause", "api", "--key", "oslo")
	f.onEach("the operator's pause", func(s *server) bool { return len(must(s.api.Limit(s.ctx, "api"))(t).PausedKeys) == 1 })
	var ids []string
	for turn := range 6 {
		ids = append(ids, f.at(turn).start("keyed", `{"site": "oslo"}`))
		equal(t, "who paused", f.at(turn+1).held(ids[turn], "api").Paused, "operator")
	}
	equal(t, "calls under the paused key", len(d.calls("/")), 0)
	f.nodes[2].weir("limits", "resume", "api")
	for _, id := range ids {
		steward.output(id)
	}

	steward.setTaskWorker(false) // so that another node gets the 429
	first := f.nodes[1].start("refused", `{}`)
	f.onEach("the downstream's pause", func(s *server) bool { hold := s.run(first).HeldBy; return hold != nil && hold.Paused == "downstream" })
	steward.setTaskWorker(true)
	stayAway := func(nodes []*server) {
		for _, s := range slices.Concat(nodes, nodes) {
			equal(t, "who paused", s.held(s.start("other", `{}`), "api").Paused, "downstream")
		}
	}
	stayAway(f.nodes)
	steward.stop()
	stayAway(f.running())
	equal(t, "calls of the other workflow", len(d.calls("/other")), 0)
}
