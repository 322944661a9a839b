package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/store/storetest"
)

// inCluster runs a test on nodes with some roles, in virtual time. The first is
// the steward. Nothing polls, so what works here works without a sweep.
func inCluster(t *testing.T, roles []cluster.Role, test func(nodes []*rig), settings ...string) {
	t.Helper()
	db := storetest.Postgres(t)
	synctest.Test(t, func(t *testing.T) {
		var nodes []*rig
		outside := new(world)
		for i, role := range roles {
			r := &rig{t: t, db: db, settings: loadSettings(append(settings, fmt.Sprint("DATA=node", i))), began: time.Now(), role: role, world: outside}
			r.boot()
			synctest.Wait()
			nodes = append(nodes, r)
		}
		defer func() {
			for _, r := range nodes {
				r.stop(0)
			}
			time.Sleep(2 * time.Second)
		}()
		test(nodes)
	})
}

var threeNodes = []cluster.Role{cluster.All, cluster.All, cluster.All}

// die has a node write nothing more, the others take over once its lease is gone, and a new node take its place.
func (r *rig) die() {
	synctest.Wait()
	r.Cluster.Lose(errors.New("killed"))
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = r.Close(ctx) // it can store nothing
	time.Sleep(5 * time.Second)
	if err := errors.Join(r.Cluster.Leave(), r.Store.Close()); err != nil {
		r.t.Fatal(err)
	}
	synctest.Wait()
	r.boot()
	synctest.Wait()
}

func callsByNode(r *rig) map[int64]int {
	counts := map[int64]int{}
	for _, s := range r.seen() {
		counts[s.node]++
	}
	return counts
}

func TestEachNodeAddsItsTaskRate(t *testing.T) {
	inCluster(t, threeNodes, func(nodes []*rig) {
		home := nodes[1].home()
		home.define("two", "do: [{a: "+get("/")+"}, {b: "+get("/")+"}]")
		ids := must(home.batch("two", "", 300))
		if hold := home.run(ids[299]).HeldBy; hold.Value != "60/1s" || hold.EstimatedStart == nil {
			t.Errorf("held by %+v", hold)
		}
		nodes[2].home().complete(ids[299])
		if took := time.Since(home.began); took > 10500*time.Millisecond || len(callsByNode(home.rig)) != 3 {
			t.Errorf("600 calls took %v: %v", took, callsByNode(home.rig))
		}
	}, "TASK_WORKER_RATE_LIMIT=20")
}

func TestAQuotaAndItsBufferAreExactAcrossNodesAndATakeover(t *testing.T) {
	inCluster(t, threeNodes, func(nodes []*rig) {
		nodes[0].team("org", "trial", 1).define("one", oneSet)
		var ids []string
		for i := range 130 {
			time.Sleep(time.Millisecond) // within half of that, nodes do not agree on what came first
			if run, err := (team{nodes[i%3], "org"}).try("one", "", ""); err == nil {
				ids = append(ids, run.ID)
			} else {
				problemOf(t, err, 429)
			}
		}
		org := team{nodes[1], "org"}
		if hold := org.run(ids[30]).HeldBy; len(ids) != 120 || hold.Limit != "runsPerSource" || hold.Position != 11 {
			t.Fatalf("%d were accepted, and one is held by %+v", len(ids), hold)
		}
		nodes[0].die()
		if starts := org.startsByMinute(ids[:100]); starts[0] != 20 || starts[1] != 20 || starts[2] != 10 || starts[20] != 20 {
			t.Errorf("starts by minute: %v", starts)
		}
	})
}

func TestAnyNodeSteersAnyRun(t *testing.T) {
	inCluster(t, threeNodes, func(nodes []*rig) {
		ctx, home := context.Background(), nodes[1].home()
		home.defineWith("slow", "concurrency: [{limit: 3}]", "do: [{call: "+get("/")+"}]")
		home.callsTake(time.Hour)
		ids := must(home.batch("slow", "", 9))
		synctest.Wait()
		for i, id := range ids[:6] {
			if run := must(nodes[i%3].Suspend(ctx, home.org(), id)); run.Status != client.Suspended {
				t.Errorf("run %d is %s", i, run.Status)
			}
			must(nodes[(i+1)%3].Resume(ctx, home.org(), id))
		}
		var waits sync.WaitGroup
		for i, id := range ids {
			waits.Go(func() { nodes[i%3].home().await(id) })
		}
		for i, id := range ids {
			synctest.Wait()
			must(nodes[(i+2)%3].Cancel(ctx, home.org(), id, "me"))
		}
		if waits.Wait(); time.Since(home.began) > time.Second {
			t.Errorf("the callers heard after %v", time.Since(home.began))
		}
		home.expectNothingHeld()
	})
}

func TestAFrontNodeOnlyTakesWork(t *testing.T) {
	inCluster(t, []cluster.Role{cluster.Worker, cluster.Front}, func(nodes []*rig) {
		front := nodes[1].home()
		front.define("child", "do: [{nap: {wait: PT1M}}, {call: "+get("/child")+"}]")
		front.define("parent", "do: [{hear: {listen: {to: {one: {with: {type: go}}}}}}, {call: "+child("child", "{}")+"}, {last: "+get("/parent")+"}]")
		id := front.start("parent", "")
		front.expect(id, client.Waiting)
		must(front.Submit(front.org(), engine.Intake{Events: []engine.Event{{Envelope: map[string]any{"type": "go", "source": "/", "id": "1"}}}}))
		front.complete(id)
		if counts := callsByNode(front.rig); counts[nodes[0].Cluster.ID()] != 2 || len(counts) != 1 {
			t.Errorf("calls by node: %v", counts)
		}
	})
}

func TestANodeThatStopsStartingTasksHandsItsWorkOver(t *testing.T) {
	inCluster(t, threeNodes, func(nodes []*rig) {
		home := nodes[2].home()
		home.define("five", "do: [{each: {for: {in: '[range(5)]'}, do: [{call: "+get("/")+"}]}}]")
		ids := must(home.batch("five", "", 12))
		time.Sleep(1500 * time.Millisecond)
		nodes[0].SetTaskWorker(false)
		nodes[1].stop(time.Minute)
		home.complete(ids...)
		nodes[1].boot()
		if calls, took := len(home.seen()), time.Since(home.began); calls != 60 || took > 28*time.Second {
			t.Errorf("%d calls in %v", calls, took)
		}
	}, "TASK_WORKER_RATE_LIMIT=2")
}

func TestHeldRunsRestWhileNoNodeStartsTasksAndGoToTheFirstThatDoes(t *testing.T) {
	inCluster(t, threeNodes, func(nodes []*rig) {
		home := nodes[0].home()
		home.define("two", "do: [{nap: {wait: PT1M}}, {call: "+get("/")+"}]")
		ids := must(home.batch("two", "", 12))
		for _, r := range nodes {
			synctest.Wait()
			r.SetTaskWorker(false)
		}
		time.Sleep(time.Hour) // which never passes while nodes hand a run to and fro
		nodes[2].SetTaskWorker(true)
		time.Sleep(time.Second)
		for _, id := range ids {
			home.expect(id, client.Completed)
		}
	})
}

func TestOneKeyStartsOneRunOnAnyNode(t *testing.T) {
	inCluster(t, threeNodes, func(nodes []*rig) {
		nodes[0].home().define("one", oneSet)
		var starts sync.WaitGroup
		for i := range 30 {
			starts.Go(func() {
				home := nodes[i%3].home()
				must(home.Start(context.Background(), home.org(), home.request("one", "", ""), strconv.Itoa(i/3), time.Second))
			})
		}
		if starts.Wait(); nodes[0].sql("SELECT count(*) FROM runs") != 10 {
			t.Errorf("10 keys started %d runs", nodes[0].sql("SELECT count(*) FROM runs"))
		}
	})
}

func TestPushbackPausesAllNodes(t *testing.T) {
	inCluster(t, threeNodes, func(nodes []*rig) {
		home := nodes[1].home()
		home.limit("api", "{}")
		home.define("call", "do: [{call: "+limited("api", get("/"))+"}]")
		home.answerWith(func(s seen) (time.Duration, *fault.Fault) {
			if s.at.Equal(home.began) {
				return 0, rejected(429)
			}
			return 0, nil
		})
		ids := []string{home.run(home.start("call", "")).ID}
		for _, r := range nodes {
			ids = append(ids, r.home().start("call", ""))
		}
		home.complete(ids...)
		if calls := home.callsTo("/"); len(calls) != 5 || calls[1].Sub(home.began) < time.Second {
			t.Errorf("called at %v", calls)
		}
	})
}

func TestNoLimitIsExceededAcrossNodesThatComeAndGo(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			taskLimit := seed%3 == 2
			inCluster(t, threeNodes, func(nodes []*rig) {
				m, r := newModel(nodes[0], seed), rand.New(rand.NewPCG(seed, 7))
				m.fail = func() {
					if r.IntN(2) == 0 {
						m.die()
					} else {
						m.restart()
					}
				}
				for range 80 {
					m.rig = nodes[r.IntN(3)]
					m.stir()
					m.check(taskLimit)
				}
				m.finish()
				if n := m.sql("SELECT count(*) FROM runs WHERE owner IS NOT NULL"); n != 0 {
					t.Errorf("%d runs still have an owner", n)
				}
			}, fmt.Sprint("TASK_WORKER_RATE_LIMIT=", map[bool]int{true: 2}[taskLimit]))
		})
	}
}
