package trigger_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/store/storetest"
)

// newCluster starts a node for each role, in real time. The first is the steward.
func newCluster(t *testing.T, roles ...string) (nodes []*rig) {
	db := storetest.Postgres(t)
	for _, role := range roles {
		r := (&rig{t: t, db: db, live: true, role: role}).open()
		t.Cleanup(func() { r.stop() })
		nodes = append(nodes, r)
	}
	return nodes
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("it never came true that", what)
		}
	}
}

// atOnce does each of n things on every node, all at the same time.
func atOnce(nodes []*rig, n int, do func(r *rig, i int)) {
	var all sync.WaitGroup
	for i := range n {
		for _, r := range nodes {
			all.Go(func() { do(r, i) })
		}
	}
	all.Wait()
}

func (r *rig) count(table string) int { return r.db.Number("SELECT count(*) FROM " + table) }

// inPair runs a test on two nodes in virtual time, where neither polls.
func inPair(t *testing.T, test func(a, b *rig)) {
	inRigOn(t, storetest.Postgres(t), func(a *rig) {
		own := *a.db
		own.Folder = a.t.TempDir()
		b := (&rig{t: a.t, db: &own}).open()
		defer func() { b.stop() }()
		test(a, b)
	})
}

func TestASchedulesTicksFireOnceAndOutliveANode(t *testing.T) {
	inPair(t, func(a, b *rig) {
		b.apply("every", 1, "schedule: {every: PT1M}\n"+echo)
		a.apply("cron", 1, "schedule: {cron: '* * * * *'}\n"+echo)
		b.apply("after", 1, "schedule: {after: PT1M}\n"+echo)
		counts := func() []int { return []int{len(b.runs("every")), len(b.runs("cron")), len(b.runs("after"))} }
		pass(3*time.Minute + 30*time.Second)
		b.equal(counts(), []int{3, 3, 4})
		b.equal(must(b.Triggers(ctx)), must(a.Triggers(ctx)))
		b.apply("every", 2, "schedule: {every: PT1M}\n"+echo)
		pass(time.Minute)
		a.stop()
		pass(2 * time.Minute)
		b.equal(counts(), []int{6, 6, 7})
		b.equal(must(b.Trigger(ctx, "every:t:every")).Version, "2.0.0")
	})
}

func TestEditsOnOneNodeAroundAnothersTicksLoseAndRepeatNone(t *testing.T) {
	inPair(t, func(a, b *rig) {
		b.apply("w", 1, cronMinute)
		for version := 2; version <= 9; version++ {
			time.Sleep(time.Minute)
			b.apply("w", version, cronMinute)
		}
		pass(time.Minute - time.Second)
		a.equal(a.count("runs"), 8)
		time.Sleep(time.Second)
		must(b.DisableTrigger(ctx, "cron:t:w"))
		before := a.count("runs")
		pass(2 * time.Minute)
		a.equal(a.count("runs"), before)
	})
}

func TestNodesThatRaceForATickStartOneRun(t *testing.T) {
	nodes := newCluster(t, "all", "all", "all")
	a := nodes[0]
	// A commit that takes longer than the nodes defer to each other lets all of them try.
	a.db.Exec(`CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.7); RETURN new; END $$;
		CREATE TRIGGER slow BEFORE UPDATE ON triggers FOR EACH ROW EXECUTE FUNCTION dawdle()`)
	a.apply("w", 1, "schedule: {after: PT1H}\n"+echo)
	for _, r := range nodes {
		r.eventually("each node waits for the next hour", func() bool {
			next := must(r.Trigger(ctx, "after:t:w")).NextAt
			return next != nil && time.Until(next.Time) > time.Minute
		})
	}
	a.equal(a.count("runs"), 1)
}

func TestAFrontNodeFiresNothing(t *testing.T) {
	front := newCluster(t, "front")[0]
	front.apply("w", 1, "schedule: {every: PT0.01S}\n"+echo)
	time.Sleep(300 * time.Millisecond)
	front.equal(front.count("runs"), 0)
	worker := (&rig{t: t, db: front.db, live: true, role: "worker"}).open()
	defer worker.stop()
	front.eventually("the front node shows the worker's firing", func() bool { return must(front.Trigger(ctx, "every:t:w")).LastRun != "" })
}

func TestANodeStoresTheScheduleThatAnotherCouldNot(t *testing.T) {
	inPair(t, func(a, b *rig) {
		mend := a.db.Refuse("INSERT", "triggers", "true")
		b.apply("w", 1, "schedule: {every: PT1M}\n"+echo)
		b.stop()
		mend()
		pass(90 * time.Second)
		a.equal(len(a.runs("w")), 1)
	})
}

func TestAHooksDeliveriesAndEditsCountOnEveryNode(t *testing.T) {
	nodes := newCluster(t, "all", "all")
	a, b := nodes[0], nodes[1]
	key := a.hook(client.HookSpec{Workflow: "w"})
	atOnce(nodes, 20, func(r *rig, i int) {
		if _, refusal := r.post(hookPath, "{}", "Authorization", "Bearer "+key, "Idempotency-Key", strconv.Itoa(i)); refusal != nil {
			t.Error(refusal)
		}
	})
	a.equal(a.count("runs"), 20)

	rotated := must(a.PutHook(ctx, "h", client.HookSpec{Workflow: "w", Rotate: true})).Key
	b.rejected(401, "not this hook's key", "{}", "Authorization", "Bearer "+key)
	b.accepted("{}", "Authorization", "Bearer "+rotated)
	a.eventually("the other node shows the refusal", func() bool { return must(a.Trigger(ctx, "hook:h")).LastError != nil })
	must(b.node.Triggers.Switch(b.caller(""), "hook:h", false))
	a.rejected(409, "disabled", "{}", "Authorization", "Bearer "+rotated)
	check(a.node.Triggers.DeleteHook(a.caller(""), "h"))
	b.rejected(404, "no such hook", "{}", "Authorization", "Bearer "+rotated)
	a.equal(a.count("runs"), 21)
}

func TestAnEditThatANodeHasNotHeardOfStopsItsFiring(t *testing.T) {
	inPair(t, func(a, b *rig) {
		key := a.hook(client.HookSpec{Workflow: "w"})
		b.accepted("{}", "Authorization", "Bearer "+key)
		a.db.Exec(`UPDATE triggers SET state = 1; UPDATE revisions SET revision = revision + 1 WHERE topic = 'triggers'`)
		b.rejected(409, "disabled", "{}", "Authorization", "Bearer "+key)
		a.equal(a.count("runs"), 1)
	})
}

func TestDuplicatesAndPartialMatchesAreExactAcrossNodes(t *testing.T) {
	nodes := newCluster(t, "all", "all", "front")
	a := nodes[0]
	a.db.Exec(`CREATE TABLE arrivals (n bigserial, id bigint);
		CREATE FUNCTION arrive() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO arrivals (id) VALUES (new.id); RETURN new; END $$;
		CREATE TRIGGER arrival AFTER INSERT ON events FOR EACH ROW EXECUTE FUNCTION arrive()`)
	a.apply("w", 1, byOrder+echo)
	const orders = 30
	atOnce(nodes, 2*orders, func(r *rig, i int) {
		if _, err := r.Publish(ctx, event(strconv.Itoa(i), []string{"placed", "paid"}[i%2], fmt.Sprintf(`{"order":%d}`, i/2))); err != nil {
			t.Error(err)
		}
	})
	var want []string
	for i := range orders {
		want = append(want, fmt.Sprintf(`[{"order":%d},{"order":%[1]d}]`, i))
	}
	a.equal(slices.Sorted(slices.Values(a.inputs("w"))), slices.Sorted(slices.Values(want)))
	a.equal([]int{a.count("events"), a.count("matches")}, []int{2 * orders, 0})
	a.equal(a.count("arrivals early JOIN arrivals late ON early.n < late.n AND early.id > late.id"), 0)
}

func TestAnEventMeetsTheFilterThatAnotherNodeHasJustApplied(t *testing.T) {
	nodes := newCluster(t, "all", "all")
	for i := range 6 {
		a, b, name := nodes[i%2], nodes[1-i%2], fmt.Sprint("w", i)
		a.apply(name, 1, fmt.Sprintf("schedule: {on: {one: {with: {type: start%d}}}}\ndo: [{l: {listen: {to: {one: {with: {type: end%[1]d}}}}}}]", i))
		run := b.send(event("s"+name, fmt.Sprint("start", i), "{}")).Runs[0]
		a.send(event("e"+name, fmt.Sprint("end", i), "{}"))
		b.equal(must(b.Run(ctx, run, 30*time.Second)).Status, "completed")
	}
}

func TestAFileInASharedFolderStartsOneRun(t *testing.T) {
	nodes := newCluster(t, "all", "all", "all")
	a := nodes[0]
	a.apply("w", 1, "do: [{s: {set: {ok: true}}}]")
	in := inbox(must(a.PutPickup(ctx, "p", client.PickupSpec{Folder: t.TempDir(), Workflow: "w", Interval: "10ms", Settle: "0s"})).Folder)
	// So each file's record outlasts its move, as it does when a node dies between the two.
	mend := a.db.Refuse("DELETE", "taken_files", "true")
	var want []string
	for i := range 100 {
		name := fmt.Sprintf("%03d.txt", i)
		in.put(".new", "x")
		check(os.Rename(in.path(".new"), in.path(name)))
		if want = append(want, name+` text "x"`); i == 30 {
			a.eventually("a file is moved", func() bool { return len(in.glob("done/*")) > 0 })
			nodes[2].stop()
			mend()
		}
		time.Sleep(2 * time.Millisecond)
	}
	a.eventually("all files are done with", func() bool { return len(in.glob("done/*")) == len(want) && a.count("taken_files") == 0 })
	a.equal(slices.Sorted(slices.Values(a.files())), want)
}

func TestTheStewardAloneDeliversToASink(t *testing.T) {
	s, nodes := newReceiver(t, http.StatusBadGateway), newCluster(t, "all", "all")
	a, b := nodes[0], nodes[1]
	must(b.PutSink(ctx, client.Sink{URL: s.URL}))
	b.apply("w", 1, echo)
	var want []string
	start := func() {
		for range 5 {
			run := must(b.Start(ctx, "t/w", nil, client.StartOptions{Wait: time.Minute}))
			want = append(want, run.ID+" io.serverlessworkflow.workflow.started.v1", run.ID+" io.serverlessworkflow.workflow.completed.v1")
		}
	}
	start()
	b.contains(b.awaitOutbox(b.Client, failing).LastError.Message, "502")
	s.answer(http.StatusOK)
	b.awaitOutbox(b.Client, empty)
	s.answer(http.StatusBadGateway)
	start()
	a.stop()
	s.answer(http.StatusOK)
	b.awaitOutbox(b.Client, empty)
	b.equal(s.events(), want)
}
