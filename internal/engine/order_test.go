package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/fault"
)

var background = context.Background()

func (t team) attempts(id string) (attempts []string) {
	for _, task := range t.tasks(id) {
		attempts = append(attempts, fmt.Sprintf("%s#%d %s", task.Name, task.Attempt, task.Status))
	}
	return attempts
}

func TestCancelGivesUpCallsAndChildren(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("child", "do: [{nap: {wait: P1D}}]")
		home.define("parent", "do: [{both: {fork: {branches: [{call: "+get("/slow")+"}, {child: {run: {workflow: {namespace: test, name: child, version: 1.0.0}}}}]}}}]")
		r.callsTake(time.Hour)
		id := home.start("parent", "")
		time.Sleep(time.Minute)
		if run := must(r.Cancel(background, home.org(), id, "alice")); run.Status != client.Cancelled || run.Reason != "cancelled by alice" {
			t.Errorf("%+v", run)
		}
		if got := home.attempts(id); !slices.Equal(got, []string{"both#1 cancelled", "call#1 cancelled", "child#1 cancelled"}) {
			t.Errorf("%v", got)
		}
		home.expect(home.tasks(id)[2].Child, client.Cancelled)
		if s := home.status(); s.Tasks.InFlight != 0 || s.Runs.InMemory != 0 {
			t.Errorf("%+v", s)
		}
		must(r.Cancel(background, home.org(), id, "bob"))
		_, err := r.Resume(background, home.org(), id)
		problemOf(t, err, http.StatusConflict)
		_, err = r.Cancel(background, r.team("other", "standard", 1).org(), id, "mallory")
		problemOf(t, err, http.StatusNotFound)
	})
}

func TestSuspendKeepsResultsAndStartsNothing(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("two", "do: [{a: "+get("/a")+"}, {b: "+get("/b")+"}]")
		r.callsTake(time.Second)
		id := home.start("two", "")
		must(r.Suspend(background, home.org(), id))
		time.Sleep(time.Hour)
		r.crash()
		time.Sleep(time.Hour)
		home.expect(id, client.Suspended)
		must(r.Resume(background, home.org(), id))
		home.complete(id)
		if calls := r.seen(); len(calls) != 2 || calls[1].at.Sub(r.began) != 2*time.Hour {
			t.Errorf("%+v", calls)
		}
	})
}

func TestAResumedRunGetsItsPlaceBack(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("call", "do: [{call: "+get("/{n}")+"}]")
		ids := must(home.batch("call", "", 400))
		must(r.Suspend(background, home.org(), ids[300]))
		must(r.Suspend(background, home.org(), ids[1]))
		must(r.Resume(background, home.org(), ids[300]))
		must(r.Resume(background, home.org(), ids[1]))
		home.status()
		r.setRate(10, 1)
		r.SetTaskWorker(true)
		home.complete(ids...)
		for i, path := range r.paths() {
			if path != fmt.Sprint("/", i) {
				t.Fatalf("call %d was %s", i, path)
			}
		}
	}, "TASK_WORKER_ENABLED=false")
}

func TestRetryContinuesFromTheFailedTask(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("three", "do: [{a: "+get("/a")+"}, {b: "+get("/b")+"}, {c: "+get("/c")+"}]")
		r.answerWith(func(s seen) (time.Duration, *fault.Fault) {
			if s.path == "/b" {
				return 0, fault.Communication.New("down")
			}
			return 0, nil
		})
		id := home.start("three", "")
		if run := home.await(id); run.Error.Instance != "/do/1/b" {
			t.Fatalf("%+v", run.Error)
		}
		r.crash()
		r.answerWith(nil)
		if run := must(r.Retry(background, home.org(), id)); run.Ended() || run.Error != nil {
			t.Errorf("%+v", run)
		}
		home.complete(id)
		if got := home.attempts(id); !slices.Equal(got, []string{"a#1 completed", "b#1 faulted", "b#2 completed", "c#1 completed"}) {
			t.Errorf("%v", got)
		}
		if calls := r.seen(); len(calls) != 4 || calls[1].key != calls[2].key || calls[2].key == calls[3].key {
			t.Errorf("%+v", calls)
		}
		_, err := r.Retry(background, home.org(), id)
		problemOf(t, err, http.StatusConflict)
	})
}

func TestRunsNestOnlySoDeep(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("again", "do: [{self: {run: {workflow: {namespace: test, name: again, version: 1.0.0}}}}]")
		run := home.await(home.start("again", ""))
		if !strings.Contains(run.Error.Detail, "may nest 32 deep") || home.status().Runs.Faulted != 33 {
			t.Errorf("%d runs: %+v", home.status().Runs.Faulted, run.Error)
		}
	})
}

func TestAProcessThatIsNotAwaitedStillHappensAfterACrash(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("fire", "do: [{fire: {run: {await: false, script: {language: js, code: 'return 1'}}}}]")
		r.callsTake(time.Hour)
		id := home.start("fire", `{"kept": true}`)
		if run := home.expect(id, client.Completed); string(run.Output) != `{"kept":true}` {
			t.Errorf("%s", run.Output)
		}
		r.crash()
		home.complete(home.tasks(id)[0].Child)
		if calls := r.seen(); len(calls) != 2 || calls[0].key != calls[1].key {
			t.Errorf("%+v", calls)
		}
	})
}
