package engine_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/fault"
)

func (t team) expectThrottle(reasons ...string) {
	t.t.Helper()
	if got := t.status().Throttle; !slices.Equal(got.Reasons, reasons) || got.Engaged != (len(reasons) > 0) || (t.Ready() != nil) != got.Engaged {
		t.t.Fatalf("the throttle is %+v, want %v", got, reasons)
	}
}

func (t team) expectRefusal(name, reason string) client.Problem {
	t.t.Helper()
	_, err := t.try(name, "", "")
	p := problemOf(t.t, err, http.StatusServiceUnavailable)
	if p.RetryAfter < 1 || !strings.Contains(p.Detail, "("+reason+")") {
		t.t.Errorf("%+v", p)
	}
	return p
}

func TestLoadRefusesTheFloodAndLetsOthersIn(t *testing.T) {
	inRig(t, func(r *rig) {
		flood, quiet := r.team("flood", "standard", 1), r.team("quiet", "standard", 1)
		for _, org := range []team{flood, quiet} {
			org.define("call", "do: [{call: "+get("/")+"}]")
		}
		r.callsTake(time.Second)
		ids := must(flood.batch("call", "", 1000))
		time.Sleep(900 * time.Millisecond)
		flood.expectThrottle()
		time.Sleep(300 * time.Millisecond)
		flood.expectThrottle("load")
		flood.expectRefusal("call", "load")
		quiet.complete(quiet.start("call", ""))

		flood.complete(ids...)
		flood.expectThrottle()
		flood.start("call", "")
		for _, want := range []string{`level=WARN msg="System throttle engaged" reason=load setting=systemThrottle.maximumTaskQueueSize limit="150 tasks for 1s" current="9`, `msg="System throttle released" reason=load lasted=19`} {
			if !strings.Contains(r.log.String(), want) {
				t.Errorf("the log lacks %s:\n%s", want, &r.log)
			}
		}
	}, "MAX_CALLS_IN_FLIGHT=50")
}

func TestWorkHeldByALimitIsNotLoad(t *testing.T) {
	for name, settings := range map[string][]string{"task rate": {"TASK_WORKER_RATE_LIMIT=5"}, "deactivated": {"TASK_WORKER_ENABLED=false"}, "quota": nil} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				org := r.team("acme", map[bool]string{true: `{"runsPerSource": "5/1s"}`, false: "standard"}[settings == nil], 1)
				org.define("one", oneSet)
				must(org.batch("one", "", 1000))
				time.Sleep(20 * time.Second)
				org.expectThrottle()
				org.start("one", "")
			}, settings...)
		})
	}
}

func TestLimitedTasksCountWhereThatIsAskedFor(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("one", oneSet)
		must(home.batch("one", "", 300))
		time.Sleep(15 * time.Second)
		if wait := home.expectRefusal("one", "load").RetryAfter; wait < 14 || wait > 17 {
			t.Errorf("150 runs at 10 a second: retry after %d s", wait)
		}
		if b := home.status().Backlog; b.Arriving != 0 || b.Starting < 9.5 || b.Starting > 10.5 || b.EmptyAt.Sub(r.began).Round(time.Second) != 30*time.Second {
			t.Errorf("%+v", b)
		}
		time.Sleep(4 * time.Second)
		home.expectThrottle()
	}, "TASK_WORKER_RATE_LIMIT=10", "SYSTEM_THROTTLE_COUNT_LIMITED_TASKS=true")
}

func TestAcceptedWorkFinishesWhileNewWorkIsRefused(t *testing.T) {
	causes := map[string]func(r *rig, on int64){
		"memory": func(r *rig, on int64) { r.memory.Store(on * 1001 << 20) },
		"disk":   func(r *rig, on int64) { r.diskUsed.Store(on << 40) },
		"manual": func(r *rig, on int64) { must(r.SetPaused(on == 1)) },
	}
	for reason, cause := range causes {
		t.Run(reason, func(t *testing.T) {
			inRig(t, func(r *rig) {
				home := r.home()
				home.define("child", "do: [{call: "+get("/child")+"}]")
				home.define("parent", `
do:
- nap: {wait: PT10S}
- child: {run: {workflow: {namespace: test, name: child, version: 1.0.0}}}
- say: {emit: {event: {with: {type: ping}}}}
- hear: {listen: {to: {one: {with: {type: ping}}}}}`)
				r.answerWith(func(seen) (time.Duration, *fault.Fault) { return 0, fault.Communication.New("down") })
				faulted := home.await(home.start("child", "")).ID
				r.answerWith(nil)
				parent := home.start("parent", "")

				cause(r, 1)
				time.Sleep(time.Second)
				r.crash()
				home.expectThrottle(reason)
				home.expectRefusal("child", reason)
				_, err := r.Retry(background, home.org(), faulted)
				problemOf(t, err, http.StatusServiceUnavailable)
				home.complete(parent)

				cause(r, 0)
				time.Sleep(time.Second)
				home.expectThrottle()
				must(r.Retry(background, home.org(), faulted))
				home.complete(faulted)
				if got := home.attempts(faulted); !slices.Equal(got, []string{"call#1 faulted", "call#2 completed"}) {
					t.Errorf("a refused retry must use no attempt: %v", got)
				}
			})
		})
	}
}

func TestANodeThatBootsThrottledDoesSoAgain(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("one", oneSet)
		home.expectRefusal("one", "startup")
		must(r.SetPaused(false))
		home.start("one", "")
		r.restart()
		home.expectThrottle("startup")
	}, "SYSTEM_THROTTLE_PAUSE_PICKUPS=true")
}

func TestAFailingStoreEngagesTheThrottleUntilItWorks(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("one", oneSet)
		mend := r.refuseWrites("true")
		mendFacts := r.db.Refuse("INSERT", "facts", "true")
		_, err := home.try("one", "", "")
		problemOf(t, err, http.StatusServiceUnavailable)
		time.Sleep(time.Minute)
		if p := home.expectRefusal("one", "store"); !strings.Contains(p.Detail, "disk trouble") {
			t.Errorf("%+v", p)
		}
		mend()
		mendFacts()
		time.Sleep(3 * time.Second)
		home.expectThrottle()
		home.start("one", "")
	})
}

// A database waits for a lock in real time, so this test cannot use virtual time.
func TestAStalledCommitEngagesTheThrottleWhileItLasts(t *testing.T) {
	inRealTime(t, stallACommit, "SYSTEM_THROTTLE_MAXIMUM_COMMIT_TIME=200ms")
}

func stallACommit(r *rig) {
	t := r.t
	home := r.home()
	home.define("one", oneSet)
	rival := r.db.SQL()
	defer rival.Close()
	lock := must(rival.Begin())
	must(lock.Exec(r.db.Pick(`DELETE FROM facts WHERE name = 'none'`, `LOCK runs IN SHARE MODE`)))
	stalled := make(chan error)
	go func() {
		_, err := home.try("one", "", "")
		stalled <- err
	}()
	until := func(engaged bool) {
		for deadline := time.Now().Add(8 * time.Second); (r.Ready() != nil) != engaged; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("engaged did not become %t", engaged)
			}
		}
	}
	until(true)
	home.expectRefusal("one", "store")
	if err := errors.Join(lock.Rollback(), <-stalled); err != nil {
		t.Fatal(err)
	}
	until(false)
}
