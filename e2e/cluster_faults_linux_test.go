package e2e

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/store/storetest"
)

func (s *server) signal(signal syscall.Signal) time.Time {
	s.t.Helper()
	now := time.Now()
	check(s.t, s.process.Process.Signal(signal))
	if signal == syscall.SIGSTOP { // on a busy machine, its threads go on for a while
		check(s.t, unix.Waitid(unix.P_PID, s.process.Process.Pid, new(unix.Siginfo), unix.WSTOPPED, nil))
	}
	return now
}

func tookOver(t *testing.T, what string, since time.Time) {
	t.Helper()
	took := time.Since(since).Round(time.Millisecond)
	if t.Logf("%s after %v", what, took); took > 10*time.Second {
		t.Error("a takeover must take under 10 s")
	}
}

// goesOnWithout waits until one node's lease is gone, with all its runs, and a new run is admitted.
func (f *fleet) goesOnWithout(what string, since time.Time, survivor *server) {
	f.t.Helper()
	waitFor(f.t, "the lease to end", func() bool { return f.count("nodes") == len(f.nodes)-1 })
	equal(f.t, "runs that a dead node owns", f.count("runs WHERE owner NOT IN (SELECT id FROM weir.nodes)"), 0)
	survivor.answers(200, startDouble+"?wait=1m", `{"n": 1}`, "Weir-Org", "probe")
	tookOver(f.t, "work went on without "+what, since)
}

func TestClusterUnderLoadSurvivesAKillAFreezeAndADatabaseRestart(t *testing.T) {
	database := storetest.NewServer(t)
	f := fleetOn(t, database.URL(), 3)
	first := f.nodes[0]
	equal(t, "the first node is the steward", first.isSteward(), true)
	first.weir("orgs", "set", "probe") // its runs wait behind no quota
	first.weir("apply", "--org", "probe", first.define("double", double))
	tr := newTraffic(f)
	tr.flows()

	f.goesOnWithout("the steward", first.signal(syscall.SIGKILL), f.nodes[1])
	first.crash()
	tr.follow()
	f.gathers()
	tr.flows()

	frozen := f.nodes[1+slices.IndexFunc(f.nodes[1:], func(s *server) bool { return !s.isSteward() })]
	f.goesOnWithout("a frozen node", frozen.signal(syscall.SIGSTOP), first)
	tr.thawed = frozen.signal(syscall.SIGCONT)
	f.gathers()
	tr.flows()

	tr.mu.Lock()
	known := tr.ids["relay"][0]
	tr.mu.Unlock()
	check(t, database.Crash())
	for _, s := range f.nodes {
		for _, pattern := range []string{"POST /v1/workflows/test/part/runs", "GET /v1/runs", "POST /v1/runs/" + known + "/retry"} {
			if reply := s.request(pattern, "", "Idempotency-Key", "no-database"); reply.status != 503 || reply.header.Get("Retry-After") == "" {
				t.Errorf("with no database, %s answered %+v", pattern, reply)
			}
		}
		waitFor(t, "the node not to be ready", func() bool { return s.request("GET /readyz", "").status == 503 })
		s.answers(200, "GET /healthz", "")
	}
	time.Sleep(time.Second)
	check(t, database.Start())
	back := time.Now()
	f.gathers()
	f.onEach("a run to complete", func(s *server) bool {
		return s.request(startDouble+"?wait=1m", `{"n": 1}`, "Weir-Org", "probe").status == 200
	})
	tookOver(t, "all nodes worked with the database back", back)
	tr.flows()

	tr.finish()
	f.leavesNothing()
}

// The steward freezes with a call in flight, and wakes with its answer in hand.
func TestClusterDropsTheWriteOfANodeThatWokeAfterItsLease(t *testing.T) {
	t.Parallel()
	f, d := newFleet(t, 1), newDownstream(t)
	stale := f.nodes[0]
	stale.applyWith("single", `concurrency: {limit: 1}`, d.in(heldCall+`
  - tell: {call: http, with: {method: post, endpoint: 'DOWNSTREAM/tell/${ . }'}, output: {as: $input}}
  - ask: {call: approval, with: {title: 'Go on?'}, output: {as: $input}}`))
	ids := stale.startNumbered("single", 2)
	d.await("/hold", 1)
	heir := f.add()

	frozen := stale.signal(syscall.SIGSTOP)
	d.release()
	calls := d.await("/hold/0", 2)
	tookOver(t, "the call was made again", frozen)
	equal(t, "its idempotency key", calls[1].Key, calls[0].Key)
	heir.parked(ids[0], "approval")

	stale.signal(syscall.SIGCONT)
	f.gathers()
	equal(t, "who holds the key", stale.held(ids[1], "concurrency").Holders, ids[:1])
	must(stale.api.Cancel(stale.ctx, ids[1]))(t)
	must(stale.api.Answer(stale.ctx, stale.approval().ID, client.Vote{Choice: "approve"}))(t)
	equal(t, "the answer that the run kept", decode[int](t, stale.output(ids[0])), calls[1].Serial)
	equal(t, "calls", len(d.calls("/")), 3)
	equal(t, "calls that followed the kept answer", len(d.calls("/tell/1")), 1)
	f.leavesNothing()
}
