package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/fault"
)

// defineWith applies a definition that has a metadata.weir.
func (t team) defineWith(name, weir, body string) { t.defineVersion(name, "1.0.0", weir, body) }

func (t team) defineVersion(name, version, weir, body string) {
	t.t.Helper()
	source := fmt.Sprintf("document: {dsl: 1.0.3, namespace: test, name: %s, version: %s, metadata: {weir: {%s}}}\n%s", name, version, weir, body)
	if _, _, err := t.Catalog.Apply(t.org(), []byte(source)); err != nil {
		t.t.Fatal(err)
	}
}

const (
	perHost   = "concurrency: [{key: '${ .host }', limit: 1}]"
	anyHost   = "concurrency: [{scope: hosts, key: '${ .host }', limit: 1}]"
	sleepHour = "do: [{nap: {wait: PT1H}}]"
)

func host(name string) string { return fmt.Sprintf(`{"host": %q}`, name) }

func child(name, input string) string {
	return fmt.Sprintf("{run: {workflow: {namespace: test, name: %s, version: 1.0.0, input: %s}}}", name, input)
}

// mostAtOnce is the brute-force oracle for slots.
func mostAtOnce(runs []*client.Run) (most int) {
	for _, run := range runs {
		n := 0
		for _, other := range runs {
			if run.StartedAt != nil && other.StartedAt != nil && !other.StartedAt.After(run.StartedAt.Time) && other.EndedAt.After(run.StartedAt.Time) {
				n++
			}
		}
		most = max(most, n)
	}
	return most
}

func (t team) dismissed(id, reason, inFavourOf string) {
	t.t.Helper()
	if run := t.expect(id, client.Cancelled); run.Reason != reason || run.InFavourOf != inFavourOf {
		t.t.Errorf("the run was %q in favour of %q, want %q for %q", run.Reason, run.InFavourOf, reason, inFavourOf)
	}
}

func (r *rig) expectNothingHeld() {
	r.t.Helper()
	for _, table := range []string{"slots", "waiters", "bursts", "inbox"} {
		if n := r.sql("SELECT count(*) FROM " + table); n != 0 {
			r.t.Errorf("%d rows are left in %s", n, table)
		}
	}
}

func TestOneKeyRunsInOrderAndHoldsUpNoOther(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.defineWith("fix", perHost, sleepHour)
		var ids []string
		for range 5 {
			ids = append(ids, home.start("fix", host("a")))
		}
		home.expect(home.start("fix", host("b")), client.Waiting)
		hold := home.expect(ids[3], client.Pending).HeldBy
		if hold.Limit != "concurrency" || hold.Key != "a" || hold.Value != "1" || hold.Position != 3 || !slices.Equal(hold.Holders, ids[:1]) {
			t.Errorf("held by %+v", hold)
		}
		if use := must(r.Concurrency(home.org()))[0]; use.Holding != 2 || use.Waiting != 4 || use.Keys[0].Key != "a" || !slices.Equal(use.Keys[0].Waiters, ids[1:]) {
			t.Errorf("the rule's use is %+v", use)
		}
		must(r.Cancel(context.Background(), home.org(), ids[2], "me"))
		if time.Since(r.began) > time.Second {
			t.Error("cancelling a waiter waited for the holder")
		}
		r.crash()
		for i, run := range home.complete(slices.Delete(ids, 2, 3)...) {
			if hour := int(run.StartedAt.Sub(r.began) / time.Hour); hour != i || i > 0 && run.WaitedFor != "concurrency" {
				t.Errorf("run %d started in hour %d, after waiting for %q", i, hour, run.WaitedFor)
			}
		}
		r.expectNothingHeld()
	})
}

func TestABacklogBehindAKeyHasAForecastOnlyWhileItMoves(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.defineWith("fix", "concurrency: [{limit: 2}]", "do: [{nap: {wait: PT1M}}]")
		must(home.batch("fix", "", 20))
		time.Sleep(5 * time.Second)
		if b := home.status().Backlog; b.EmptyAt != nil || b.Starting != 0 {
			t.Errorf("the runs that took the free slots count as a flow: %+v", b)
		}
		time.Sleep(5*time.Minute + 25*time.Second)
		// The last two start in minute 9.
		if b := home.status().Backlog; b.EmptyAt == nil || (b.EmptyAt.Sub(r.began)-9*time.Minute).Abs() > 90*time.Second {
			t.Errorf("at two runs a minute: %+v", b)
		}
	})
}

func TestKeysAreTakenTogetherOrNotAtAll(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.defineWith("left", "concurrency: [{scope: left, limit: 1}]", sleepHour)
		home.defineWith("right", "concurrency: [{scope: right, limit: 1}]", oneSet)
		home.defineWith("both", "concurrency: [{scope: right, limit: 1}, {scope: left, limit: 1}]", oneSet)
		home.start("left", "")
		both := home.start("both", "")
		home.expect(home.start("right", ""), client.Completed)
		home.expect(both, client.Pending)
		home.complete(both)
	})
}

func TestANewVersionsLimitAppliesToWhatWaits(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.defineWith("fix", "concurrency: [{limit: 1}]", sleepHour)
		ids := must(home.batch("fix", "", 6))
		home.defineVersion("fix", "1.1.0", "concurrency: [{limit: 3}]", sleepHour)
		if starts := home.startsByMinute(ids); starts[0] != 3 || starts[60] != 3 {
			t.Errorf("starts by minute: %v", starts)
		}
	})
}

func TestHigherPriorityGoesFirstAtEveryGate(t *testing.T) {
	for name, c := range map[string]struct{ weir, plan, setting string }{
		"key":   {"concurrency: [{limit: 1}], ", "standard", "TASK_WORKER_RATE_LIMIT=0"},
		"quota": {"", `{"runs": "1/1s"}`, "TASK_WORKER_RATE_LIMIT=0"},
		"tasks": {"", "standard", "TASK_WORKER_RATE_LIMIT=1"},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				org := r.team("org", c.plan, 1)
				org.defineWith("page", c.weir+"priority: '${ .p }'", "do: [{call: "+get("/{p}{n}")+"}]")
				r.callsTake(time.Millisecond)
				var ids []string
				for n, p := range []int{5, 1, 5, 9, 7, 9} {
					ids = append(ids, org.start("page", fmt.Sprintf(`{"p": %d, "n": %d}`, p, n)))
				}
				r.SetTaskWorker(true)
				if org.complete(ids...); strings.Join(r.paths(), "") != "/93/95/74/50/52/11" {
					t.Errorf("called %v", r.paths())
				}
			}, c.setting, "TASK_WORKER_ENABLED=false")
		})
	}
}

func TestABadPriorityRefusesAStartAndFaultsATriggeredRun(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.defineWith("page", "priority: '${ .p }'", oneSet)
		_, err := home.try("page", `{"p": 10}`, "")
		if p := problemOf(t, err, 422); !strings.Contains(p.Detail, "priority") {
			t.Error(p.Detail)
		}
		receipt := must(r.Submit(home.org(), engine.Intake{Starts: []engine.Start{home.request("page", `{"p": "high"}`, "")}}))
		if run := home.expect(r.Name(receipt.Runs[0]), client.Faulted); !strings.Contains(run.Error.Detail, "priority") {
			t.Error(run.Error)
		}
	})
}

func TestSkipAndReplace(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.defineWith("skip", "concurrency: [{key: '${ .host }', limit: 2, whenFull: skip}]", sleepHour)
		home.defineWith("replace", "concurrency: [{limit: 1, whenFull: replace}]", sleepHour)
		first, second, third := home.start("skip", host("a")), home.start("skip", host("a")), home.start("skip", host("a"))
		home.dismissed(third, "skipped", second)
		home.complete(home.start("skip", host("b")), first, second)
		home.complete(home.start("skip", host("a")))

		old := home.expect(home.start("replace", ""), client.Waiting).ID
		burst := must(home.batch("replace", "", 300))
		home.dismissed(old, "replaced", burst[0])
		runs := []*client.Run{home.run(old)}
		for i, id := range burst[:299] {
			home.dismissed(id, "replaced", burst[i+1])
			runs = append(runs, home.run(id))
		}
		if mostAtOnce(append(runs, home.complete(burst[299])...)) != 1 {
			t.Error("two ran at once")
		}
		r.expectNothingHeld()
	})
}

func TestDebounceKeepsTheLastOrAllUpToMaxWait(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.defineWith("last", "debounce: {key: '${ .host }', period: PT10S}", "do: [{echo: {set: '${ . }'}}]")
		home.defineWith("all", "debounce: {period: PT10S, maxWait: PT20S, keep: all}, priority: '${ .p }', concurrency: [{limit: 1}]", "do: [{echo: {set: {all: '${ map(.n) }'}}}]")
		var last, all []string
		other := home.start("last", host("b"))
		for n := range 5 {
			last = append(last, home.start("last", fmt.Sprintf(`{"host": "a", "n": %d}`, n)))
			all = append(all, home.start("all", fmt.Sprintf(`{"n": %d, "p": %d, "pad": %q}`, n, 9-n, strings.Repeat("x", 600*n))))
			if hold := home.run(last[n]).HeldBy; hold.Limit != "debounce" || time.Until(hold.EstimatedStart.Time) != 10*time.Second {
				t.Errorf("held by %+v", hold)
			}
			if time.Sleep(6 * time.Second); n == 2 {
				r.crash()
			}
		}
		for id, want := range map[string]string{other: `10s {"host":"b"}`, last[4]: `34s {"host":"a","n":4}`, all[3]: `20s {"all":[0,1,2,3]}`, all[4]: `34s {"all":[4]}`} {
			run := home.complete(id)[0]
			if got := fmt.Sprintf("%v %s", run.StartedAt.Sub(r.began).Round(time.Second), run.Output); strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(want, " ", "") {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		if priority := home.run(all[3]).Priority; priority != 9 {
			t.Errorf("the merged run has the priority %d, not the highest", priority)
		}
		home.dismissed(last[0], "debounced", last[1])
		home.dismissed(all[2], "debounced", all[3])
		r.expectNothingHeld()
	})
}

func TestARunThatHasNotStartedInTimeExpires(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.defineWith("fix", perHost+", expire: PT90M", sleepHour)
		ids := []string{home.start("fix", host("a")), home.start("fix", host("a")), home.start("fix", host("a"))}
		r.crash()
		if run := home.await(ids[2]); run.Reason != "expired" || run.StartedAt != nil || run.EndedAt.Sub(r.began).Round(time.Second) != 90*time.Minute {
			t.Errorf("the third run: %+v", run)
		}
		home.complete(ids[:2]...)

		r.SetTaskWorker(false) // admitted, and in line
		home.await(home.start("fix", host("a")))
		r.SetTaskWorker(true)
		home.complete(home.start("fix", host("a")))
		r.expectNothingHeld()
	})
}

func TestAParentWakesHoweverItsChildIsDismissed(t *testing.T) {
	for reason, weir := range map[string]string{
		"skipped":   "concurrency: [{limit: 1, whenFull: skip}]",
		"replaced":  "concurrency: [{limit: 1, whenFull: replace}]",
		"debounced": "debounce: {period: PT1M}",
		"expired":   "concurrency: [{limit: 1}], expire: PT1M",
		"by me":     "concurrency: [{limit: 1}]",
	} {
		t.Run(reason, func(t *testing.T) {
			inRig(t, func(r *rig) {
				home := r.home()
				home.defineWith("child", weir, sleepHour)
				home.define("parent", "do: [{call: "+child("child", "{}")+"}]")
				home.run(home.start("child", ""))
				parent := home.run(home.start("parent", ""))
				if home.start("child", ""); reason == "by me" {
					must(r.Cancel(context.Background(), home.org(), parent.WaitsFor[0].Child, "me"))
				}
				if run := home.await(parent.ID); run.Error == nil || !strings.Contains(run.Error.Detail, reason) || time.Since(r.began) > 2*time.Minute {
					t.Errorf("the parent ended with %+v after %v", run.Error, time.Since(r.began))
				}
			})
		})
	}
}

func (t team) all(workflow string) (runs []*client.Run) {
	page := must(t.Runs(t.org(), client.RunFilter{Workflow: workflow, Limit: 1000}))
	for _, run := range slices.Backward(page.Items) {
		runs = append(runs, t.await(run.ID))
	}
	return runs
}

func TestAChildBorrowsItsParentsSlotAndLendsItOn(t *testing.T) {
	for limit := 1; limit <= 2; limit++ {
		inRig(t, func(r *rig) {
			home := r.home()
			key := strings.Replace(anyHost, "limit: 1", fmt.Sprint("limit: ", limit), 1)
			home.defineWith("leaf", key, sleepHour)
			home.define("middle", "do: [{call: "+child("leaf", "{host: a}")+"}]")
			home.defineWith("lender", key, "do: [{call: "+child("middle", "{}")+"}]")
			home.defineWith("top", key, "do: [{each: {metadata: {weir: {parallel: 4}}, for: {in: '[1,2,3,4]'}, do: [{call: "+child("lender", "{host: a}")+"}]}}]")
			top := home.start("top", host("a"))
			time.Sleep(time.Minute)
			r.crash()
			end := home.complete(top)[0].EndedAt
			if most := mostAtOnce(home.all("leaf")); most != limit || int(end.Sub(r.began)/time.Hour) != 4/limit {
				t.Errorf("at a limit of %d, %d ran at once and all took %v", limit, most, end.Sub(r.began))
			}
			r.expectNothingHeld()
		})
	}
}

func TestAChildThatIsNotAwaitedQueuesLikeAnyRun(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.defineWith("leaf", anyHost, sleepHour)
		home.defineWith("top", anyHost, "do: [{call: {run: {await: false, workflow: {namespace: test, name: leaf, version: 1.0.0, input: {host: a}}}}}, {nap: {wait: PT1H}}]")
		top := home.complete(home.start("top", host("a")))
		if mostAtOnce(append(top, home.all("leaf")...)) != 1 {
			t.Error("it shared its parent's slot")
		}
	})
}

func TestACycleOfWaitsFaultsItsYoungestRun(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.defineWith("inner", anyHost, oneSet)
		home.defineWith("outer", anyHost, "do: [{nap: {wait: PT1S}}, {call: "+child("inner", "{host: '${ .other }'}")+"}]")
		a := home.start("outer", `{"host": "a", "other": "b"}`)
		time.Sleep(time.Millisecond)
		b := home.start("outer", `{"host": "b", "other": "a"}`)
		home.complete(a)
		inner, cause := home.all("inner"), home.await(b).Error
		for _, part := range []string{"cycle", inner[0].ID, inner[1].ID, `"a"`, `"b"`, "hosts"} {
			if cause == nil || !strings.Contains(cause.Detail, part) {
				t.Fatalf("the error does not name %s: %+v", part, cause)
			}
		}
		home.complete(must(r.Retry(context.Background(), home.org(), b)).ID)
		r.expectNothingHeld()
	})
}

func TestEqualNumbersAreOneKey(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.defineWith("fix", perHost, sleepHour)
		for _, spellings := range [][]string{{"100", "100.0", "1e2", `"100"`}, {"0.5", "0.50"}, {`{"rack": [7], "u": 1}`, `{"u": 1.0, "rack": [7.0]}`}, {"9007199254740992"}, {"9007199254740993"}} {
			for i, key := range spellings {
				if run := home.run(home.start("fix", `{"host": `+key+`}`)); (run.Status == client.Pending) != (i > 0) {
					t.Errorf("the run for %s is %s", key, run.Status)
				}
			}
		}
	})
}

func TestRunsThatAreResumedOrRetriedTogetherKeepTheirOrder(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.limit("api", `{"concurrency": 1}`)
		home.defineWith("keyed", "concurrency: [{limit: 1}]", "do: [{call: "+get("/{n}")+"}]")
		home.define("limited", "do: [{call: "+limited("api", get("/{n}"))+"}]")
		inBulk := func(verb client.Verb, name string) {
			synctest.Wait()
			must(r.Bulk(context.Background(), home.org(), verb, client.Selection{Workflow: "test/" + name}, "me"))
		}
		for _, name := range []string{"keyed", "limited"} {
			r.answerWith(func(seen) (time.Duration, *fault.Fault) { return 0, rejected(500) })
			r.SetTaskWorker(false)
			first, ids := len(r.seen()), must(home.batch(name, "", 50))
			time.Sleep(time.Second)
			inBulk(client.Suspend, name)
			r.SetTaskWorker(true)
			inBulk(client.Resume, name)
			time.Sleep(time.Second)
			r.callsTake(time.Second)
			inBulk(client.Retry, name)
			home.complete(ids...)
			for i, path := range r.paths()[first:] {
				if path != fmt.Sprint("/", i%50) {
					t.Fatalf("%s: called %v", name, r.paths()[first:])
				}
			}
		}
	})
}

func TestABacklogThatIsFoundAtBootHasNotJustArrived(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.defineWith("slow", "concurrency: [{limit: 1}]", sleepHour)
		must(home.batch("slow", "", 50))
		r.restart()
		if backlog := home.status().Backlog; backlog.Arriving != 0 {
			t.Errorf("%v arrive each second", backlog.Arriving)
		}
	})
}

func TestRetriesQueueForTheirKeys(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.defineWith("fix", "concurrency: [{limit: 2}]", "do: [{first: "+get("/first")+"}, {second: "+get("/second")+"}]")
		r.answerWith(func(s seen) (time.Duration, *fault.Fault) {
			if s.path == "/second" {
				return 0, fault.Communication.New("down")
			}
			return 0, nil
		})
		ids := must(home.batch("fix", "", 100))
		home.all("fix")
		r.callsTake(time.Second)
		for _, id := range ids {
			must(r.Retry(context.Background(), home.org(), id))
		}
		r.restart()
		if most, calls := mostAtOnce(home.complete(ids...)), len(r.seen()); most != 2 || calls != 300 {
			t.Errorf("%d ran at once, and there were %d calls", most, calls)
		}
		r.expectNothingHeld()
	})
}

func TestAnEstimateCountsTheOlderRunsOfOtherSources(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("one", oneSet)
		must(home.batch("one", "storm", 300))
		time.Sleep(time.Second)
		late := must(home.try("one", "", "monitor")).ID
		estimate := home.run(late).HeldBy.EstimatedStart
		if started := home.complete(late)[0].StartedAt; started.Sub(estimate.Time).Abs() > time.Second {
			t.Errorf("estimated %v, and started %v", estimate, started)
		}
	}, "TASK_WORKER_RATE_LIMIT=10")
}

func TestUnderTheTaskLimitAKeyedRunCallsOnlyOnceItsStartIsStored(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.defineWith("fix", "concurrency: [{key: '${ .n }', limit: 1}]", "do: [{a: "+get("/")+"}, {b: "+get("/")+"}]")
		mend := r.refuseWrites("new.started_at > 0")
		ids := must(home.batch("fix", "", 50))
		if time.Sleep(500 * time.Millisecond); len(r.seen()) > 0 {
			t.Fatal("a run that is still pending on disk has made a call")
		}
		mend()
		time.Sleep(4 * time.Second)
		if underWay := r.sql("SELECT count(*) FROM slots"); underWay > 3 {
			t.Errorf("%d runs are under way", underWay)
		}
		home.complete(ids...)
		if calls := r.callsTo("/"); busiest(calls, time.Second) != 10 || calls[99].Sub(calls[0]) > 10200*time.Millisecond {
			t.Errorf("%d calls in a second, and %v for all", busiest(calls, time.Second), calls[99].Sub(calls[0]))
		}
	}, "TASK_WORKER_RATE_LIMIT=10")
}
