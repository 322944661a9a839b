package engine_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

func (r *rig) setRate(limit, threads int) {
	must(r.SetRateLimit(client.RateLimitChange{RateLimit: &limit, ThreadCount: &threads}))
}

func (r *rig) moments() (moments []time.Time) {
	for _, s := range r.seen() {
		moments = append(moments, s.at)
	}
	return moments
}

func TestThreadsShareOneLimitAndKeepOrder(t *testing.T) {
	for threads := 1; threads <= 4; threads += 3 {
		inRig(t, func(r *rig) {
			home := r.home()
			home.define("call", "do: [{call: "+get("/{n}")+"}]")
			time.Sleep(time.Hour)
			home.complete(must(home.batch("call", "", 1000))...)
			moments := r.moments()
			if second, tenth := busiest(moments, time.Second), busiest(moments, 100*time.Millisecond); second > 100 || tenth > 20 {
				t.Errorf("%d threads: %d calls in a second, and %d in a tenth", threads, second, tenth)
			}
			if rate := 999 / moments[999].Sub(moments[0]).Seconds(); rate < 98 {
				t.Errorf("%d threads: only %.1f a second", threads, rate)
			}
			for i, path := range r.paths() {
				if path != fmt.Sprint("/", i) {
					t.Fatalf("%d threads: call %d was %s", threads, i, path)
				}
			}
		}, "TASK_WORKER_RATE_LIMIT=100", fmt.Sprint("TASK_WORKER_THREAD_COUNT=", threads))
	}
}

// The limit only ever takes values up to 20, and is 20 after each boot.
func TestTheWindowHoldsUnderArrivalsChangesAndCrashes(t *testing.T) {
	for seed := range uint64(4) {
		inRig(t, func(r *rig) {
			random, home := rand.New(rand.NewPCG(seed, 1)), r.home()
			home.define("calls", "do: [{a: "+get("/a")+"}, {both: {fork: {branches: [{b: "+get("/b")+"}, {c: "+get("/c")+"}]}}}]")
			r.callsTake(30 * time.Millisecond)
			var ids []string
			limits := map[time.Time]int{r.began: 20}
			for range 40 {
				time.Sleep(time.Duration(1+random.IntN(900_000)) * time.Microsecond)
				switch random.IntN(8) {
				case 0:
					r.crash()
					limits[time.Now()] = 20
				case 1:
					limit := 1 + random.IntN(20)
					r.setRate(limit, 1+random.IntN(4))
					limits[time.Now()] = limit
				default:
					ids = append(ids, must(home.batch("calls", "", random.IntN(12)))...)
				}
			}
			home.complete(ids...)
			moments := r.moments()
			for i, at := range moments {
				var since time.Time
				for changed := range limits {
					if !changed.After(at) && changed.After(since) {
						since = changed
					}
				}
				if limit := limits[since]; i >= limit && at.Sub(moments[i-limit]) < time.Second {
					t.Fatalf("seed %d: call %d broke the limit of %d", seed, i, limit)
				}
			}
		}, "TASK_WORKER_RATE_LIMIT=20")
	}
}

func TestUnderATightLimitFewRunsAreUnderWay(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("three", "do: [{a: {set: {a: 1}}}, {b: "+get("/b")+"}, {skipped: {if: 'false', set: {a: 1}}}, {c: {set: {c: 1}}}]")
		ids := must(home.batch("three", "", 30))
		time.Sleep(time.Minute)
		hold := home.expect(ids[29], client.Pending).HeldBy
		underWay := must(r.Runs(home.org(), client.RunFilter{Status: "running,waiting"})).Items
		if len(underWay) == 0 || len(underWay) > 3 || underWay[0].HeldBy.Limit != "task_worker_rate_limit" {
			t.Fatalf("under way: %+v", underWay)
		}
		last := home.complete(ids...)[29]
		if took := last.EndedAt.Sub(r.began); took < 89*5*time.Second || took > 90*5050*time.Millisecond {
			t.Errorf("90 tasks at 1 per 5 s took %v", took)
		}
		if off := last.StartedAt.Sub(hold.EstimatedStart.Time).Abs(); hold.Limit != "task_worker_rate_limit" || off > 40*time.Second {
			t.Errorf("held by %+v, which was %v off", hold, off)
		}
		if first := home.tasks(ids[29])[0]; !first.StartedAt.Equal(last.StartedAt.Time) {
			t.Errorf("the run started at %v, and its first task at %v", last.StartedAt, first.StartedAt)
		}
	}, "TASK_WORKER_RATE_LIMIT=1", "TASK_WORKER_RATE_LIMIT_PERIOD=5")
}

func TestWorkThatNeverStartsUsesNoPermit(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("one", oneSet)
		home.define("skip", "do: [{never: {if: 'false', set: {a: 1}}}]")
		home.complete(home.start("one", ""))
		cancelled := must(home.batch("one", "", 5))
		must(home.batch("skip", "", 5))
		last := home.start("one", "")
		for _, id := range cancelled {
			must(r.Cancel(context.Background(), home.org(), id, "a test"))
		}
		if hold := home.run(last).HeldBy; hold.Position != 6 {
			t.Errorf("held by %+v", hold)
		}
		if waited := home.complete(last)[0].StartedAt.Sub(r.began); waited > 61*time.Second {
			t.Errorf("the second task started after %v", waited)
		}
	}, "TASK_WORKER_RATE_LIMIT=1", "TASK_WORKER_RATE_LIMIT_PERIOD=60")
}

func TestHeldTimeCountsTowardTheWorkflowsTimeoutOnly(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		const tasks = "do: [{a: {set: {a: 1}}}, {group: {timeout: {after: PT1S}, do: [{b: {timeout: {after: PT1S}, set: {b: 1}}}]}}]"
		home.define("patient", tasks)
		home.define("hurried", tasks+"\ntimeout: {after: PT30S}")
		patient, hurried := home.start("patient", ""), home.start("hurried", "")
		home.complete(patient)
		if run := home.await(hurried); run.Status != client.Faulted || run.EndedAt.Sub(run.StartedAt.Time).Truncate(time.Second) != 30*time.Second {
			t.Errorf("%s after %v", run.Status, run.EndedAt.Sub(run.StartedAt.Time))
		}
	}, "TASK_WORKER_RATE_LIMIT=1", "TASK_WORKER_RATE_LIMIT_PERIOD=60")
}

func TestDeactivatingFinishesCallsAndStartsNoMore(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("two", "do: [{a: "+get("/a")+"}, {b: "+get("/b")+"}]")
		r.callsTake(time.Second)
		started := home.start("two", "")
		r.SetTaskWorker(false)
		accepted := home.start("two", "")
		time.Sleep(time.Hour)
		for id, status := range map[string]string{started: client.Waiting, accepted: client.Pending} {
			if hold := home.expect(id, status).HeldBy; hold.Limit != "task_worker_enabled" || hold.EstimatedStart != nil {
				t.Errorf("held by %+v", hold)
			}
		}
		if tasks := home.tasks(started); len(tasks) != 1 || tasks[0].Status != "completed" {
			t.Errorf("%+v", tasks)
		}
		r.SetTaskWorker(true)
		home.complete(started, accepted)
		if paths := slices.Sorted(slices.Values(r.paths())); !slices.Equal(paths, []string{"/a", "/a", "/b", "/b"}) {
			t.Errorf("calls: %v", paths)
		}
	})
}

func TestOrgsTakeTurnsByWeight(t *testing.T) {
	limits := map[string][]string{"permits": {"TASK_WORKER_RATE_LIMIT=10"}, "call slots": {"MAX_CALLS_IN_FLIGHT=20"}}
	for name, settings := range limits {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				r.callsTake(time.Second)
				light, heavy := r.team("light", "standard", 1), r.team("heavy", "standard", 2) // more would meet one org's cap on call slots
				for _, org := range []team{light, heavy} {
					org.define("call", "do: [{call: "+get("/")+"}]")
					must(org.batch("call", "", 600))
				}
				time.Sleep(time.Minute)
				share := 0
				for _, s := range r.seen()[100:500] {
					if s.org == heavy.org().ID {
						share++
					}
				}
				if share < 257 || share > 277 {
					t.Errorf("weight 2 against 1 got %d of 400", share)
				}
			}, settings...)
		})
	}
}

func TestAFloodOfSlowCallsLeavesRoomForAnotherOrg(t *testing.T) {
	inRig(t, func(r *rig) {
		flood, quiet := r.team("flood", "standard", 1), r.team("quiet", "standard", 1)
		flood.define("call", "do: [{call: "+get("/")+"}]")
		quiet.define("call", "do: [{nap: {wait: PT10S}}, {call: "+get("/")+"}]")
		r.callsTake(time.Minute)
		ids := must(flood.batch("call", "", 2000))
		if s := flood.status(); s.Tasks.InFlight != 40 || s.Runs.Pending == 0 {
			t.Fatalf("the flood should fill its share of calls and all of memory: %+v", s)
		}
		if hold := flood.run(ids[1999]).HeldBy; hold.Limit != "max_calls_in_flight" {
			t.Errorf("held by %+v", hold)
		}
		if run := quiet.complete(quiet.start("call", ""))[0]; run.EndedAt.Sub(run.CreatedAt.Time).Truncate(time.Second) != 70*time.Second {
			t.Errorf("the quiet org's run took %v", run.EndedAt.Sub(run.CreatedAt.Time))
		}
		flood.complete(ids...)
	}, "MAX_CALLS_IN_FLIGHT=50", "MAX_LIVE_RUN_MEMORY=1MiB")
}
