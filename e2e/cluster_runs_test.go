package e2e

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

// Only the last node starts tasks, so the others answer for runs that are not theirs.
func TestClusterServesAnyCallAboutAnyRunOnAnyNode(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 3)
	steward, bystander, owner := f.nodes[0], f.nodes[1], f.nodes[2]
	steward.setTaskWorker(false)
	bystander.setTaskWorker(false)
	owner.apply("asks", asks)
	owner.apply("payment", awaitsPayment)
	owner.applyWith("single", `concurrency: {limit: 1}`, "\ndo: [{sleep: {wait: PT1H}}]")

	for i, s := range f.nodes {
		next, d := f.at(i+1), newDownstream(t)
		held, failing := fmt.Sprint("held", i), fmt.Sprint("failing", i)
		next.apply(held, d.in(heldThenAfter))
		next.apply(failing, d.in("\ndo: [{send: {call: http, with: {method: post, endpoint: DOWNSTREAM/fail}}}]"))
		cancelled, suspended, awaited := s.start(held, `{"n": 0}`), next.start(held, `{"n": 1}`), next.start(held, `{"n": 2}`)
		d.await("/hold", 3)
		faulted := s.ends(next.start(failing, `{}`), client.Faulted).ID
		equal(t, "a run whose call is in flight", must(s.api.Run(s.ctx, awaited, 50*time.Millisecond))(t).Status, client.Running)
		equal(t, "its tasks", len(s.tasks(awaited)), 1)
		equal(t, "the answer to a cancel", must(s.api.Cancel(s.ctx, cancelled))(t).Status, client.Cancelled)
		equal(t, "the answer to a suspend", must(s.api.Suspend(s.ctx, suspended))(t).Status, client.Suspended)

		time.AfterFunc(50*time.Millisecond, d.release)
		equal(t, "the answer to one wait", must(s.api.Run(s.ctx, awaited, patience))(t).Status, client.Completed)
		equal(t, "calls of the runs that went on", len(d.calls("/after")), 1)
		must(s.api.Resume(s.ctx, suspended))(t)
		next.output(suspended)
		equal(t, "calls after the resume", len(d.calls("/after")), 2)
		must(s.api.Retry(s.ctx, faulted))(t)
		s.output(faulted)

		asking := next.start("asks", `{}`)
		must(s.api.Answer(s.ctx, s.approval().ID, client.Vote{Choice: "approve"}))(t)
		contains(t, next.output(asking), `"choice":"approve"`)

		listening := next.start("payment", fmt.Sprintf(`{"n": %d}`, i))
		s.parked(listening, "event")
		equal(t, "the runs that the event woke", s.pay(i).Runs, []string{listening})
		sameJSON(t, next.output(listening), fmt.Sprintf(`[{"order": %d}]`, i))

		holder := next.start("single", `{}`)
		s.parked(holder, "time")
		waiter := next.start("single", `{}`)
		equal(t, "who holds the key", s.held(waiter, "concurrency").Holders, []string{holder})
		must(s.api.Cancel(s.ctx, holder))(t)
		s.parked(waiter, "time")
		must(s.api.Cancel(s.ctx, waiter))(t)
	}
	equal(t, "tasks on the nodes that are off", steward.status().Tasks.Started+bystander.status().Tasks.Started, 0)
	f.leavesNothing()
}

// spread gives one node a batch, and returns how many of its tasks each node started.
func (f *fleet) spread(to *server, runs int) []int64 {
	f.t.Helper()
	shares := make([]int64, len(f.nodes))
	for i, s := range f.nodes {
		shares[i] = -s.status().Tasks.Started
	}
	for n, id := range to.startNumbered("double", runs) {
		sameJSON(f.t, to.output(id), fmt.Sprintf(`{"twice": %d}`, 2*n))
	}
	for i, s := range f.nodes {
		shares[i] += s.status().Tasks.Started
	}
	return shares
}

func TestClusterSpreadsWorkToTheNodesThatHaveRoom(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 0)
	for range 3 {
		f.add("--rate", "50/1s")
	}
	f.nodes[0].apply("double", double)
	if shares := f.spread(f.nodes[1], 150); min(shares[0], shares[1], shares[2]) < 15 {
		t.Errorf("of 150 tasks, three equal nodes started %v", shares)
	}
	for off, s := range f.nodes {
		s.setTaskWorker(false)
		if shares := f.spread(s, 30); shares[off] != 0 || shares[0]+shares[1]+shares[2] != 30 {
			t.Errorf("with node %d off, the nodes started %v of 30 tasks", off, shares)
		}
		s.setTaskWorker(true)
	}
	f.leavesNothing()
}

func TestClusterFrontAcceptsRunsAndWorkerExecutesThem(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 0)
	front := f.add("--role", "front")
	front.apply("double", double)
	early := front.start("double", `{"n": 4}`)
	equal(t, "a run with no worker", must(front.api.Run(front.ctx, early, 200*time.Millisecond))(t).Status, client.Pending)

	worker := f.add("--role", "worker")
	sameJSON(t, front.output(early), `{"twice": 8}`)
	equal(t, "the tasks of the front and the worker", f.spread(front, 20), []int64{0, 20})
	worker.answers(503, startDouble, `{"n": 1}`)
	worker.answers(503, "GET /readyz", "")
	worker.answers(200, "GET /healthz", "")
	front.answers(200, "GET /readyz", "")
	contains(t, front.weir("status"), "front", "worker")
	contains(t, f.machine().fails(2, "serve", "--database", f.database, "--role", "boss"), "front", "worker")
}

func TestClusterCleanShutdownHandsOverWithoutWaitingForTheLease(t *testing.T) {
	t.Parallel()
	f, d := newFleet(t, 1), newDownstream(t)
	old := f.nodes[0]
	old.applyWith("single", `concurrency: {limit: 1}`, d.in(heldThenAfter))
	ids := old.startNumbered("single", 3)
	d.await("/hold", 1)
	heir := f.add()

	check(t, old.process.Process.Signal(syscall.SIGTERM))
	old.process.says("Shutting down")
	d.release()
	old.process.exits(0)
	equal(t, "leases once it has ended", f.count("nodes"), 1)
	for _, id := range ids {
		heir.output(id)
	}
	equal(t, "calls, of which none is repeated", len(d.calls("/")), 2*len(ids))
	f.leavesNothing()
}
