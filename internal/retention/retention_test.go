package retention_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/store"
)

const (
	quick  = `do: [one: {set: {n: 1}}]`
	fails  = `do: [fail: {raise: {error: {type: 'https://example.com/no', status: 500}}}]`
	asks   = `do: [ask: {call: approval, with: {title: 'Go on?'}}]`
	bulky  = `do: [each: {for: {in: '${ [range(300)] }'}, do: [grow: {set: '${ [range($item; $item + 3000) | . * 7919 % 100003] }'}]}]`
	parent = `do: [child: {run: {workflow: {namespace: test, name: quick, version: 1.0.0}}}, ask: {call: approval, with: {title: 'Go on?'}}]`
)

func (r *rig) approveAll() {
	for _, approval := range must(r.Approvals(r.org, true, "")).Items {
		must(r.Answer(ctx, r.org, approval.ID, "admin", client.Vote{Choice: "approve"}))
	}
	time.Sleep(time.Second)
}

func TestEndedRunsGoAfter30DaysAndFaultedOnesAfter90(t *testing.T) {
	inRig(t, func(r *rig) {
		for name, body := range map[string]string{"quick": quick, "fails": fails, "asks": asks, "parent": parent} {
			r.define(name, body)
		}
		completed, faulted, cancelled, waiting, suspended := r.run("quick"), r.run("fails"), r.run("asks"), r.run("parent"), r.run("asks")
		must(r.Cancel(ctx, r.org, cancelled, "admin"))
		must(r.Suspend(ctx, r.org, suspended))
		child := must(r.Runs(r.org, client.RunFilter{Parent: waiting})).Items[0].ID
		time.Sleep(10 * time.Second)

		r.after(30*day - time.Hour)
		r.expectKept("before 30 days", true, completed, faulted, cancelled)
		r.after(time.Hour)
		r.expectKept("after 30 days", false, completed, cancelled)
		r.expectKept("after 30 days", true, faulted, waiting, suspended, child)
		r.expectRows(2, "approvals")
		r.after(60 * day)
		r.expectKept("after 90 days", false, faulted)
		r.expectKept("after 90 days", true, waiting, suspended, child)

		must(r.Resume(ctx, r.org, suspended))
		r.approveAll()
		r.after(day)
		r.expectKept("a run's age counts from its end", true, waiting, suspended)
		r.expectKept("its parent has ended", false, child)
		r.after(30 * day)
		r.expectRows(0, "runs", "approvals", "deferred_answers", "remains", "inbox")
	})
}

func TestEachOrgHasItsOwnRetention(t *testing.T) {
	inRig(t, func(r *rig) {
		var runs []string
		orgs := []string{"{retention: 10s, faultedRetention: 1d}", "{retention: forever}"}
		for i, settings := range orgs {
			r.org = r.setOrg(string(rune('a'+i)), settings)
			r.define("quick", quick)
			r.define("fails", fails)
			runs = append(runs, r.run("quick"), r.run("fails"))
		}
		time.Sleep(15 * time.Second)
		r.org = must(r.Directory.Org("a"))
		r.expectKept("completed", false, runs[0])
		r.expectKept("faulted", true, runs[1])
		r.after(3650 * day)
		r.expectRows(2, "runs")
		r.org = must(r.Directory.Org("b"))
		r.expectKept("forever", true, runs[2:]...)
	})
}

func TestAnUpgradeAndWeirRunRemoveNothing(t *testing.T) {
	inRig(t, func(r *rig) {
		r.options.Unscheduled = true // as `weir run` is, and so a store on which retention has never run
		r.after(0)
		r.define("quick", quick)
		id := r.run("quick")
		r.after(400 * day)
		r.expectKept("weir run", true, id)
		r.options.Unscheduled = false
		r.after(0)
		r.after(29 * day)
		r.expectKept("29 days after the upgrade", true, id)
		r.after(day)
		r.expectKept("30 days after the upgrade", false, id)
	})
}

func TestValuesAndHistoryFollowTheirRunAndTheFileShrinks(t *testing.T) {
	inRig(t, func(r *rig) {
		r.define("bulky", bulky)
		must(r.Run(ctx, r.org, r.run("bulky"), time.Minute))
		r.after(0)
		if r.db.Number("SELECT count(*) FROM blobs") < 300 || r.db.Number("SELECT count(*) FROM history") == 0 {
			r.t.Fatal("the run is not bulky")
		}
		size := func() int64 { return must(os.Stat(filepath.Join(r.db.Folder, "weir.db"))).Size() }
		var before int64
		if !r.db.Shared() {
			before = size()
		}
		r.setOrg("default", "{retention: 1s}")
		time.Sleep(15 * time.Second)
		r.expectRows(0, "runs", "blobs", "history", "remains")
		if !r.db.Shared() && size() > before/3 {
			r.t.Errorf("the file has gone from %d to %d bytes", before, size())
		}
	})
}

func TestWhatKeepsWorkFromRepeatingStays(t *testing.T) {
	inRig(t, func(r *rig) {
		must(r.Directory.PutPlan(r.admin(), "yearly", []byte("{runs: 4/365d}")))
		r.setOrg("default", "{retention: 1s, plan: yearly}")
		r.define("quick", quick)
		r.define("asks", asks)
		r.define("seldom", "schedule: {after: {days: 100}}\n"+quick)
		must(r.start("quick", "ended"))
		live := must(r.start("asks", "live")).ID
		r.publish("other", "1")

		r.after(6 * day)
		r.expectRows(2, "runs")
		_, err := r.start("quick", "ended")
		if p, ok := errors.AsType[*client.Problem](err); !ok || p.Status != http.StatusGone {
			r.t.Errorf("a repeated start of a removed run gave %v", err)
		}
		if !r.publish("other", "1").Duplicate {
			r.t.Error("an event was forgotten within its window")
		}
		r.after(2 * day)
		r.expectRows(1, "start_keys")
		r.expectRows(0, "events")
		if again := must(r.start("asks", "live")).ID; again != live {
			r.t.Errorf("the key of the live run %s started %s", live, again)
		}
		r.expectRows(2, "runs") // the schedule has not fired again
		if fourth, fifth := must(r.start("quick", "")), must(r.start("quick", "")); fourth.Status != client.Completed || fifth.Status != client.Pending {
			r.t.Errorf("with one start left in the window, the runs are %s and %s", fourth.Status, fifth.Status)
		}
	})
}

func TestAnEventStaysWhileARunCouldStillConsumeIt(t *testing.T) {
	inRig(t, func(r *rig) {
		r.define("late", `do: [first: {listen: {to: {one: {with: {type: reply}}}}}, ask: {call: approval, with: {title: 'Go on?'}},
  second: {listen: {to: {one: {with: {type: reply}}}}}]`)
		r.define("pairs", "schedule: {on: {all: [{with: {type: other}}, {with: {type: never}}]}}\n"+quick)
		r.publish("reply", "before the run")
		id := r.run("late")
		r.publish("reply", "consumed")
		r.publish("other", "held, and listened for by nobody")
		r.publish("reply", "wanted")
		time.Sleep(10 * time.Second)
		r.expectRows(1, "event_holds")

		r.after(100 * day)
		r.expectRows(1, "events", "event_topics")
		r.approveAll()
		if run := must(r.Run(ctx, r.org, id, time.Minute)); string(run.Output) != `["wanted"]` {
			r.t.Errorf("the run is %s with %s", run.Status, run.Output)
		}
		r.after(day)
		r.expectRows(0, "events", "event_topics", "event_runs", "event_holds")
	})
}

func TestOldDeliveriesAndLettersToNobodyGo(t *testing.T) {
	inRig(t, func(r *rig) {
		var ops store.Ops
		ops.PutDelivery(r.org.ID, "hook", "1", 1, time.Now().UnixMicro(), 0)
		ops.PostLetter(r.org.ID, 1, []byte{0})
		check(r.Store.Commit(&ops))
		r.after(6 * day)
		r.expectRows(0, "inbox")
		r.expectRows(1, "deliveries")
		r.after(2 * day)
		r.expectRows(0, "deliveries")
	})
}

func TestARetryAndARemovalNeverBothSucceed(t *testing.T) {
	inRig(t, func(r *rig) {
		r.define("fails", fails)
		for _, retryFirst := range []bool{true, false} {
			id, _ := r.Number(r.run("fails"))
			time.Sleep(time.Second)
			row := must(r.Store.Run(r.org.ID, id))
			var retry, removal store.Ops
			faulted := row.Standing
			row.Status, row.EndedAt = store.Suspended, 0
			retry.UpdateRun(row, faulted)
			removal.RemoveRuns(store.Expiry{Org: r.org.ID, Status: store.Faulted, Before: time.Now()}, id, id, time.Now())
			if retryFirst {
				check(errors.Join(r.Store.Commit(&retry), r.Store.Commit(&removal)))
			} else if check(r.Store.Commit(&removal)); !errors.Is(r.Store.Commit(&retry), store.ErrStale) {
				r.t.Error("a removed run was retried")
			}
			r.expectKept("after both", retryFirst, r.Name(id))
		}
	})
}

func TestTheEngineRefusesARetryWhoseRunWentAfterItWasLoaded(t *testing.T) {
	inRig(t, func(r *rig) {
		if r.db.Shared() {
			return // a node owns what it has loaded, and retention leaves that alone
		}
		r.define("fails", fails)
		r.define("quick", quick)
		id := r.run("fails")
		time.Sleep(time.Second)
		r.db.Exec(`CREATE TRIGGER gone BEFORE UPDATE ON runs WHEN old.status = 5 BEGIN SELECT RAISE(IGNORE); END`)
		if _, err := r.Retry(ctx, r.org, id); !engine.Refused(err) {
			r.t.Errorf("the retry gave %v", err)
		}
		time.Sleep(time.Minute)
		if status := must(r.Status(r.org)); status.Runs.InMemory != 0 || status.Throttle.Engaged || must(r.start("quick", "")).Status != client.Completed {
			r.t.Errorf("afterwards the node has %+v", status)
		}
	})
}
