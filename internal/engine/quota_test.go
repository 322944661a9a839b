package engine_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/engine"
)

func TestWorkedExamplesComeOutToTheRun(t *testing.T) {
	examples := []struct {
		plan string
		runs int
		want map[int]int
	}{
		{"paid", 500, map[int]int{0: 50, 1: 50, 2: 50, 3: 50, 4: 50, 5: 50, 6: 50, 7: 50, 8: 50, 9: 50}},
		{"trial", 100, map[int]int{0: 20, 1: 20, 2: 10, 20: 20, 21: 20, 22: 10}},
	}
	for _, example := range examples {
		for _, batched := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s batched=%t", example.plan, batched), func(t *testing.T) {
				inRig(t, func(r *rig) {
					org := r.team("acme", example.plan, 1)
					org.define("one", oneSet)
					var ids []string
					if batched {
						ids = must(org.batch("one", "", example.runs))
					}
					for len(ids) < example.runs {
						ids = append(ids, org.start("one", ""))
					}
					if waiting := org.status().Runs.Pending; waiting != int64(example.runs-example.want[0]) {
						t.Errorf("%d runs wait", waiting)
					}
					last := org.expect(ids[len(ids)-1], client.Pending).HeldBy
					if got := org.startsByMinute(ids); !maps.Equal(got, example.want) {
						t.Errorf("starts by minute: %v, want %v", got, example.want)
					}
					if started := org.run(ids[len(ids)-1]).StartedAt; last.Position != int64(example.runs-example.want[0]) || !last.EstimatedStart.Equal(started.Time) {
						t.Errorf("the last run was held by %+v, and started at %v", last, started)
					}
				})
			})
		}
	}
}

func TestAFullBufferRefusesWithAnHonestRetryAfter(t *testing.T) {
	inRig(t, func(r *rig) {
		org := r.team("acme", "paid", 1)
		org.define("one", oneSet)
		_, err := org.batch("one", "", 551)
		problemOf(t, err, http.StatusRequestEntityTooLarge)
		must(org.batch("one", "", 550))
		time.Sleep(15 * time.Second)

		_, err = org.try("one", "", "")
		p := problemOf(t, err, http.StatusTooManyRequests)
		if p.RetryAfter != 45 || !strings.Contains(p.Detail, "501") || !strings.Contains(p.Detail, "buffer limit is 500") {
			t.Errorf("%+v", p)
		}
		if n := r.sql(`SELECT count(*) FROM runs`); n != 550 {
			t.Errorf("%d runs are stored; a refusal must store nothing", n)
		}
		if run, err := org.try("one", "", "elsewhere"); err != nil || !run.Ended() {
			t.Errorf("a run that can start now needs no room in the buffer: %v, %v", run, err)
		}
		time.Sleep(45 * time.Second)
		org.status()
		org.start("one", "")
	})
}

func TestSourcesTakeTurnsAtTheOrgsQuota(t *testing.T) {
	inRig(t, func(r *rig) {
		org := r.team("acme", `{"runs": "10/1m"}`, 1)
		org.define("one", oneSet)
		must(org.batch("one", "flood", 100))
		org.status()
		quiet := must(org.batch("one", "quiet", 5))
		if hold := org.run(quiet[0]).HeldBy; hold.Limit != "runs" || hold.Value != "10/1m" || hold.Position != 1 {
			t.Errorf("held by %+v", hold)
		}
		if got := org.startsByMinute(quiet); !maps.Equal(got, map[int]int{1: 5}) {
			t.Errorf("the quiet source started in the minutes %v", got)
		}
	})
}

func TestNothingRefillsARunWindow(t *testing.T) {
	disturbances := map[string]func(*rig){
		"restart": (*rig).restart,
		"crash":   (*rig).crash,
		"deleted runs": func(r *rig) {
			r.sql(`DELETE FROM runs`)
			r.crash()
		},
		"another plan and back": func(r *rig) {
			r.team("acme", "standard", 1)
			r.team("acme", `{"runsPerSource": "5/1s"}`, 1)
			time.Sleep(2 * time.Second)
			r.crash()
			r.team("acme", "paid", 1)
		},
	}
	for name, disturb := range disturbances {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				org := r.team("acme", "paid", 1)
				org.define("one", oneSet)
				org.complete(must(org.batch("one", "", 50))...)
				time.Sleep(30 * time.Second)
				disturb(r)
				if got := org.startsByMinute([]string{org.start("one", "")}); got[1] != 1 {
					t.Errorf("run 51 started in the minute %v", got)
				}
			})
		})
	}
}

func TestALongerPeriodRemembersEarlierStartsAcrossACrash(t *testing.T) {
	inRig(t, func(r *rig) {
		org := r.team("acme", "paid", 1)
		org.define("one", oneSet)
		org.complete(must(org.batch("one", "", 50))...)
		r.team("acme", "trial", 1)
		time.Sleep(5 * time.Minute)
		r.crash()
		if got := org.startsByMinute([]string{org.start("one", "")}); got[20] != 1 {
			t.Errorf("run 51 started in the minute %v", got)
		}
	})
}

func TestARepeatedKeyIsNotChargedTwice(t *testing.T) {
	inRig(t, func(r *rig) {
		org := r.team("acme", `{"runs": "2/1m"}`, 1)
		org.define("one", oneSet)
		keyed := func(input string) (*client.Run, error) {
			return r.Start(context.Background(), org.org(), org.request("one", input, ""), "order-7", time.Second)
		}
		ids := make(chan string, 20)
		for range cap(ids) {
			go func() { ids <- must(keyed(`{"a": 1, "b": 2}`)).ID }()
		}
		first := <-ids
		for range cap(ids) - 1 {
			if id := <-ids; id != first {
				t.Fatalf("one key started %s and %s", first, id)
			}
		}
		r.crash()
		if again := must(keyed(`{"b": 2, "a": 1}`)); again.ID != first {
			t.Errorf("after a crash the key started %s", again.ID)
		}
		_, err := keyed(`{"a": 2}`)
		problemOf(t, err, http.StatusUnprocessableEntity)
		org.expect(org.start("one", ""), client.Completed)
		org.expect(org.start("one", ""), client.Pending)

		starts := []engine.Start{org.request("one", "1", ""), org.request("one", "2", "")}
		if a, b := must(r.StartBatch(org.org(), starts, "pair")), must(r.StartBatch(org.org(), starts, "pair")); !slices.Equal(a, b) || org.status().Runs.Pending != 3 {
			t.Errorf("a repeated batch gave %v and %v", a, b)
		}
	})
}

func TestAPlanChangeAppliesToTheBacklogAtOnce(t *testing.T) {
	inRig(t, func(r *rig) {
		org := r.team("acme", "standard", 1)
		org.define("one", oneSet)
		r.SetTaskWorker(false)
		ids := must(org.batch("one", "", 100))
		org.status()
		r.team("acme", "trial", 1)
		r.SetTaskWorker(true)
		if s := org.status(); s.Runs.Completed != 20 {
			t.Fatalf("%d runs started under the lowered quota", s.Runs.Completed)
		}
		org.complete(ids[:20]...)
		r.team("acme", "standard", 1)
		if got := org.startsByMinute(ids); got[0] != 100 {
			t.Errorf("starts by minute: %v", got)
		}
	})
}

func TestQuotasCountRunsWhenTheTaskLimitLetsThemStart(t *testing.T) {
	inRig(t, func(r *rig) {
		org := r.team("acme", `{"runs": "10/1m"}`, 1)
		org.define("one", oneSet)
		r.SetTaskWorker(false)
		ids := must(org.batch("one", "", 40))
		time.Sleep(10 * time.Minute)
		r.SetTaskWorker(true)
		var starts []time.Time
		for _, run := range org.complete(ids...) {
			starts = append(starts, run.StartedAt.Time)
		}
		if most := busiest(starts, time.Minute); most != 10 {
			t.Errorf("%d runs started in one minute", most)
		}
	}, "TASK_WORKER_RATE_LIMIT=2")
}

func TestParentsFinishTheirChildrenAtAFullBuffer(t *testing.T) {
	inRig(t, func(r *rig) {
		org := r.team("acme", "trial", 1)
		org.define("child", oneSet)
		org.define("parent", `do: [{each: {metadata: {weir: {parallel: 3}}, for: {in: '${ [1, 2, 3] }'}, do: [{child: {run: {workflow: {namespace: test, name: child, version: 1.0.0}}}}]}}]`)
		parents := must(org.batch("parent", "", 120))
		org.status()
		_, err := org.try("parent", "", "")
		problemOf(t, err, http.StatusTooManyRequests)
		org.complete(parents...)

		var starts []time.Time
		for _, run := range must(r.Runs(org.org(), client.RunFilter{Limit: 1000})).Items {
			starts = append(starts, run.StartedAt.Time)
		}
		if most := busiest(starts, 20*time.Minute); len(starts) != 480 || most != 50 {
			t.Errorf("%d runs, and %d in 20 minutes: children are charged too", len(starts), most)
		}
	})
}

func TestTheCreatesLimit(t *testing.T) {
	inRig(t, func(r *rig) {
		org := r.team("acme", "trial", 1)
		for i := range 20 {
			org.define(fmt.Sprint("w", i), oneSet)
		}
		org.define("w0", oneSet) // the same again creates nothing
		time.Sleep(10 * time.Second)
		r.crash()
		_, _, err := r.Catalog.Apply(org.org(), document("w20", oneSet))
		p := problemOf(t, err, http.StatusTooManyRequests)
		if p.RetryAfter < 50 || p.RetryAfter > 51 || !strings.Contains(p.Detail, "creates limit is 20/1m") {
			t.Errorf("%+v", p)
		}
		time.Sleep(time.Duration(p.RetryAfter) * time.Second)
		org.define("w20", oneSet)
	})
}

func TestDefinitionLimitsAtTheirValueAndOnePast(t *testing.T) {
	steps := func(n int) string {
		body := "do:\n"
		for i := range n {
			body += fmt.Sprintf("- s%d: {set: {a: 1}}\n", i)
		}
		return body
	}
	script := func(n int) string {
		return "do: [{js: {run: {script: {language: js, code: " + strings.Repeat("x", n) + "}}}}]"
	}
	inRig(t, func(r *rig) {
		org := r.team("acme", "paid", 1)
		org.define("steps", steps(100))
		org.define("script", script(10<<10))
		for body, want := range map[string]string{
			steps(101):         "101 steps, over the steps limit of 100; move some into a child workflow",
			script(10<<10 + 1): "10241 bytes, over the scriptSize limit of 10KiB",
		} {
			_, _, err := r.Catalog.Apply(org.org(), document("over", body))
			if p := problemOf(t, err, http.StatusUnprocessableEntity); !strings.Contains(p.Detail, want) {
				t.Errorf("%q lacks %q", p.Detail, want)
			}
		}
	})
}

func TestTheStepRateHoldsTasksAcrossACrash(t *testing.T) {
	inRig(t, func(r *rig) {
		org := r.team("acme", "paid", 1)
		org.define("loop", `do: [{each: {for: {in: '${ [range(.n)] }'}, do: [{step: {set: {i: '${ $index }'}}}]}}]`)
		org.expect(org.start("loop", `{"n": 30}`), client.Completed)

		id := org.start("loop", `{"n": 70}`)
		time.Sleep(20 * time.Second)
		r.crash()
		hold := org.expect(id, client.Waiting).HeldBy
		if hold.Limit != "stepRate" || hold.EstimatedStart.Sub(r.began).Truncate(time.Second) != time.Minute || org.status().Runs.InMemory != 0 {
			t.Errorf("held by %+v", hold)
		}
		org.complete(id)
		counts := map[time.Duration]int{}
		for _, task := range org.tasks(id)[1:] {
			counts[task.StartedAt.Sub(r.began).Truncate(time.Second)]++
		}
		if want := (map[time.Duration]int{0: 30, time.Minute: 30, 2 * time.Minute: 10}); !maps.Equal(counts, want) {
			t.Errorf("tasks started at %v", counts)
		}

		id = org.start("loop", `{"n": 70}`)
		time.Sleep(5 * time.Second)
		r.team("acme", "standard", 1)
		org.expect(id, client.Completed)
	})
}

func TestTheRunTimeLimitEndsASleepingRun(t *testing.T) {
	inRig(t, func(r *rig) {
		org := r.team("acme", "paid", 1)
		org.define("nap", `do: [{nap: {wait: '${ .for }'}}]`)
		org.define("guarded", `
do:
- late: {wait: PT1H}
- guard:
    try: [{child: {run: {workflow: {namespace: test, name: nap, version: 1.0.0, input: {for: PT48H}}}}}]
    catch: {do: [{caught: {set: {caught: true}}}]}`)
		inside, id := org.start("nap", `{"for": "PT23H59M59S"}`), org.start("guarded", "")
		time.Sleep(12 * time.Hour)
		r.crash()
		org.complete(inside)
		run := org.await(id)
		if lasted := run.EndedAt.Sub(run.StartedAt.Time).Truncate(time.Second); run.Status != client.Faulted || lasted != 24*time.Hour || !strings.Contains(run.Error.Detail, "runTime limit is 24h") {
			t.Errorf("%s after %v: %+v", run.Status, lasted, run.Error)
		}
		org.expect(org.tasks(id)[2].Child, client.Cancelled)
	})
}

func TestTheEmailAfterTheLimitFaults(t *testing.T) {
	inRig(t, func(r *rig) {
		org := r.team("acme", `{"extends": "paid", "stepRate": null}`, 1)
		org.define("mail", `do: [{each: {metadata: {weir: {parallel: 200}}, for: {in: '${ [range(.n)] }'}, do: [{send: {call: email, with: {to: a@example.com, subject: s, text: t}}}]}}]`)
		for range 5 {
			org.complete(org.start("mail", `{"n": 2000}`))
		}
		r.crash()
		run := org.await(org.start("mail", `{"n": 1}`))
		if run.Status != client.Faulted || !strings.Contains(run.Error.Detail, "email 10001, and the org's emails limit is 10000/24h") || len(r.seen()) != 10_000 {
			t.Errorf("%s after %d emails: %+v", run.Status, len(r.seen()), run.Error)
		}
		used := slices.IndexFunc(must(r.Usage(org.org())).Quotas, func(q client.QuotaUse) bool { return q.Name == "emails" && q.Used == 10_000 })
		if used < 0 {
			t.Errorf("usage: %+v", must(r.Usage(org.org())))
		}
		time.Sleep(24*time.Hour + time.Second)
		org.complete(org.start("mail", `{"n": 1}`))
	})
}
