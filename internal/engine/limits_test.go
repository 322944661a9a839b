package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/fault"
)

func (t team) limit(name, spec string) {
	t.t.Helper()
	caller := t.admin
	caller.Org = t.org()
	if _, err := t.Directory.PutLimit(caller, name, []byte(spec)); err != nil {
		t.t.Fatal(err)
	}
}

// limited gives a task named limits.
func limited(limits, task string) string {
	return "{metadata: {weir: {limits: [" + limits + "]}}, " + task[1:]
}

func retrying(retries int, task string) string {
	return fmt.Sprintf("{try: [{it: %s}], catch: {retry: {delay: PT0.01S, limit: {attempt: {count: %d}}}}}", task, retries)
}

func rejected(status int) *fault.Fault {
	f := fault.Communication.New("answered %d", status)
	f.Status = status
	return f
}

func (r *rig) callsTo(path string) (moments []time.Time) {
	for _, s := range r.seen() {
		if strings.HasPrefix(s.path, path) {
			moments = append(moments, s.at)
		}
	}
	return moments
}

func TestWorkflowsAndTheirRetriesShareOneRateAcrossCrashes(t *testing.T) {
	for _, setting := range []string{"TASK_WORKER_RATE_LIMIT=0", "TASK_WORKER_RATE_LIMIT=50"} {
		inRig(t, func(r *rig) {
			home := r.home()
			home.limit("api", `{"rate": "20/1s"}`)
			var calls atomic.Int64
			r.answerWith(func(seen) (time.Duration, *fault.Fault) {
				if calls.Add(1)%3 == 0 {
					return time.Millisecond, rejected(500)
				}
				return time.Millisecond, nil
			})
			var ids []string
			for _, name := range []string{"a", "b", "c"} {
				home.define(name, "do: [{call: "+retrying(20, limited("api", get("/")))+"}]")
				ids = append(ids, must(home.batch(name, "", 100))...)
			}
			time.Sleep(15 * time.Second)
			if rate := float64(len(r.seen())) / 15; rate < 0.98*20 {
				t.Errorf("%s: %.1f calls a second", setting, rate)
			}
			for range 5 {
				time.Sleep(330 * time.Millisecond)
				r.crash()
			}
			home.complete(ids...)
			if moments := r.callsTo("/"); busiest(moments, time.Second) != 20 || busiest(moments, time.Second/10) > 4 {
				t.Errorf("%s: %d calls in a second, %d in a tenth", setting, busiest(moments, time.Second), busiest(moments, time.Second/10))
			}
			r.expectNothingHeld()
		}, setting)
	}
}

func TestATaskWaitsOnDiskInOrderAndSaysWhy(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.limit("api", `{"rate": "1/1m"}`)
		home.define("call", "do: [{call: "+limited("api", "{timeout: {after: PT1S}, "+get("/{n}")[1:])+"}]")
		ids := must(home.batch("call", "", 10))
		time.Sleep(10 * time.Second)
		hold := home.expect(ids[3], client.Waiting).HeldBy
		if hold.Limit != "api" || hold.Value != "1/1m" || hold.Position != 3 || hold.EstimatedStart.Sub(r.began).Round(time.Second) != 3*time.Minute {
			t.Errorf("held by %+v", hold)
		}
		if use := must(r.LimitUse(home.org(), "api")); use.Used != 1 || use.Waiting != 9 || home.status().Runs.InMemory != 0 {
			t.Errorf("the use is %+v, with %d runs in memory", use, home.status().Runs.InMemory)
		}
		must(r.Cancel(context.Background(), home.org(), ids[1], "me"))
		must(r.Suspend(context.Background(), home.org(), ids[2]))
		time.Sleep(time.Minute)
		must(r.Resume(context.Background(), home.org(), ids[2]))
		home.limit("api", `{"rate": "10/1s"}`)
		home.complete(ids[2:]...)
		if got := strings.Join(r.paths(), ""); got != "/0/3/2/4/5/6/7/8/9" || time.Since(r.began) > 72*time.Second {
			t.Errorf("called %s in %v", got, time.Since(r.began))
		}
		if task := home.tasks(ids[9])[0]; task.HeldBy != "api" || !task.ReadyAt.Equal(r.began) {
			t.Errorf("the task is %+v", task)
		}
		r.expectNothingHeld()
	})
}

func TestARollOutKeepsItsRateAndItsSlotsForEachKey(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.limit("api", `{"rate": "20/1s"}`)
		home.limit("site", `{"concurrency": 2}`)
		call := limited("api, {name: site, key: '${ $item % 3 }'}", `{call: http, with: {method: get, endpoint: '${ "http://mock.test/\($item % 3)" }'}}`)
		home.define("roll", "do: [{each: {metadata: {weir: {parallel: 50}}, for: {in: '[range(90)]'}, do: [{call: "+call+"}]}}]")
		r.callsTake(time.Second)
		home.complete(home.start("roll", ""))
		for _, site := range []string{"/0", "/1", "/2"} {
			if most := busiest(r.callsTo(site), time.Second); most != 2 {
				t.Errorf("%d calls at once to %s", most, site)
			}
		}
		if took := time.Since(r.began); took > 17*time.Second {
			t.Errorf("it took %v", took)
		}
		r.expectNothingHeld()
	})
}

func TestACostIsChargedNeverStarvesAndMayNotExceedTheLimit(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.limit("api", `{"rate": "10/1s"}`)
		home.define("call", "do: [{call: "+limited("{name: api, cost: '${ .cost // 1 }'}", get("/"))+"}]")
		must(home.batch("call", "", 15))
		costly := home.start("call", `{"cost": 10}`)
		must(home.batch("call", "", 100))
		sent := home.tasks(home.complete(costly)[0].ID)[0].StartedAt.Time
		time.Sleep(2 * time.Second)
		near := slices.DeleteFunc(r.callsTo("/"), func(at time.Time) bool { return at.Sub(sent).Abs() >= time.Second })
		if len(near) != 1 || sent.Sub(r.began) > 3*time.Second {
			t.Errorf("it went after %v, with %d calls within a second", sent.Sub(r.began), len(near))
		}
		lowered := home.start("call", `{"cost": 8}`)
		home.limit("api", `{"rate": "5/1s"}`)
		for _, id := range []string{lowered, home.start("call", `{"cost": 11}`)} {
			if run := home.await(id); run.Error == nil || !strings.Contains(run.Error.Detail, "at most 5") {
				t.Errorf("ended with %+v", run.Error)
			}
		}
		home.all("call")
		r.expectNothingHeld()
	})
}

func TestPushbackPausesEveryoneAndUsesNoAttempt(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.limit("api", "{}")
		home.define("call", "do: [{call: "+retrying(2, limited("api", get("/{n}")))+"}]")
		var calls atomic.Int64
		r.answerWith(func(seen) (time.Duration, *fault.Fault) {
			if calls.Add(1) <= 5 {
				return 0, rejected(429)
			}
			return 0, nil
		})
		first := home.start("call", `{"n": 1}`)
		time.Sleep(16 * time.Second) // the fifth pause is under way
		r.crash()
		second := home.start("call", `{"n": 2}`)
		if hold := home.run(second).HeldBy; hold.Paused != "downstream" || hold.Position != 2 || hold.EstimatedStart.Sub(r.began).Round(time.Second) != 31*time.Second {
			t.Errorf("held by %+v", hold)
		}
		home.complete(first, second)
		var seconds []int
		for _, at := range r.callsTo("/") {
			seconds = append(seconds, int(at.Sub(r.began)/time.Second))
		}
		if task := home.tasks(first)[1]; !slices.Equal(seconds, []int{0, 1, 3, 7, 15, 31, 31}) || task.Attempt != 1 || task.PushedBack != 5 {
			t.Errorf("called at %v, and the task is %+v", seconds, task)
		}
		r.expectNothingHeld()
	})
}

func TestACallThatIsPushedBackForTooLongFaultsWithTheLastAnswer(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.limit("api", `{"giveUpAfter": "10s"}`)
		home.define("call", "do: [{call: "+limited("api", get("/"))+"}]")
		r.answerWith(func(seen) (time.Duration, *fault.Fault) { return 0, rejected(429) })
		if run := home.await(home.start("call", "")); run.Error == nil || run.Error.Status != 429 || time.Since(r.began).Round(time.Second) != 10*time.Second {
			t.Errorf("ended with %+v after %v", run.Error, time.Since(r.began))
		}
		r.expectNothingHeld()
	})
}

func TestAnOperatorPausesOneKey(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.limit("site", "{}")
		home.define("call", "do: [{call: "+limited("{name: site, key: '${ .host }'}", get("/"))+"}]")
		must(r.Directory.PauseLimit(r.admin, "site", new("a"), true))
		paused := home.start("call", host("a"))
		home.complete(home.start("call", host("b")))
		r.restart()
		if hold := home.expect(paused, client.Waiting).HeldBy; hold.Paused != "operator" || hold.Key != "a" {
			t.Errorf("held by %+v", hold)
		}
		must(r.Directory.PauseLimit(r.admin, "site", new("a"), false))
		home.complete(paused)
	})
}

func TestAnAdaptiveLimitFollowsItsDownstream(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.limit("api", `{"rate": "100/1s", "adaptive": true}`)
		home.define("call", "do: [{call: "+limited("api", get("/"))+"}]")
		capacity := func(second int) int { return []int{100, 20, 100}[min((second+10)/15, 2)] }
		asked := map[int]int{}
		r.answerWith(func(s seen) (time.Duration, *fault.Fault) {
			second := int(s.at.Sub(r.began) / time.Second)
			if asked[second]++; asked[second] > capacity(second) {
				return time.Millisecond, rejected(429)
			}
			return time.Millisecond, nil
		})
		must(home.batch("call", "", 2200))
		time.Sleep(35 * time.Second)
		r.callsTake(0)
		for _, from := range []int{15, 30} {
			var served, refused int
			for second := from; second < from+5; second++ {
				served, refused = served+min(asked[second], capacity(second)), refused+max(asked[second]-capacity(second), 0)
			}
			if served < 4*capacity(from) || 20*refused >= served+refused {
				t.Errorf("from second %d, %d were served and %d refused", from, served, refused)
			}
		}
	})
}

func TestAChildBorrowsItsParentTasksSlot(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.limit("db", `{"concurrency": 1}`)
		home.define("child", "do: [{each: {metadata: {weir: {parallel: 3}}, for: {in: '[1,2,3]'}, do: [{call: "+limited("db", get("/"))+"}]}}]")
		home.define("parent", "do: [{call: "+limited("db", child("child", "{}"))+"}]")
		r.callsTake(time.Second)
		home.complete(home.start("parent", ""), home.start("parent", ""))
		if moments := r.callsTo("/"); len(moments) != 6 || busiest(moments, time.Second) != 1 {
			t.Errorf("called at %v", moments)
		}
		r.expectNothingHeld()
	})
}

func TestACycleThroughNamedLimitsIsFound(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.limit("db", `{"concurrency": 1}`)
		key := "{name: db, key: '${ .host }'}"
		home.define("child", "do: [{nap: {wait: PT1S}}, {call: "+limited(key, get("/"))+"}]")
		home.define("parent", "do: [{call: "+limited(key, child("child", "{host: '${ .other }'}"))+"}]")
		a := home.run(home.start("parent", `{"host": "a", "other": "b"}`)).ID
		b := home.start("parent", `{"host": "b", "other": "a"}`)
		if run := home.await(b); run.Error == nil || !strings.Contains(run.Error.Detail, `the key "a" of the limit db`) {
			t.Errorf("ended with %+v", run.Error)
		}
		home.complete(a)
		r.expectNothingHeld()
	})
}
