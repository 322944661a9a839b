package engine_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/store"
)

// refuseWrites makes the database itself fail the writes to runs that meet a condition.
func (r *rig) refuseWrites(condition string) (mend func()) {
	synctest.Wait()
	inserts, updates := r.db.Refuse("INSERT", "runs", condition), r.db.Refuse("UPDATE", "runs", condition)
	return func() {
		synctest.Wait()
		inserts()
		updates()
	}
}

func TestOneBadRunDoesNotFailItsBatch(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("call", "do: [{call: "+get("/{source}")+"}]")
		r.refuseWrites("new.source = 'bad'")
		var group sync.WaitGroup
		for i := range 100 {
			group.Go(func() {
				source := []string{"good", "bad"}[i%2]
				run, err := home.try("call", fmt.Sprintf(`{"source": %q}`, source), source)
				if source == "bad" {
					problemOf(t, err, http.StatusServiceUnavailable)
				} else {
					home.complete(must(run, err).ID)
				}
			})
		}
		group.Wait()
		if paths := r.paths(); len(paths) != 50 || slices.Contains(paths, "/bad") {
			t.Errorf("an effect must not start before its state is stored: %v", paths)
		}
		if s := home.status(); s.Runs.Pending != 0 || s.Runs.InMemory != 0 || s.Tasks.InFlight != 0 {
			t.Errorf("%+v", s)
		}
	})
}

func TestRunsGoOnWhenTheStoreWorksAgain(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("two", "do: [{a: "+get("/a")+"}, {b: "+get("/b")+"}]")
		r.callsTake(time.Second)
		id := home.start("two", "")
		mend := r.refuseWrites("true")
		time.Sleep(time.Minute)
		if paths := r.paths(); !slices.Equal(paths, []string{"/a"}) {
			t.Errorf("while nothing could be stored, the calls were %v", paths)
		}
		mend()
		home.complete(id)
		if calls := r.seen(); len(calls) != 3 || calls[0].key != calls[1].key {
			t.Errorf("%+v", calls)
		}
		if got := home.attempts(id); !slices.Equal(got, []string{"a#1 interrupted", "a#1 completed", "b#1 completed"}) {
			t.Errorf("%v", got)
		}
	})
}

func TestAStagedBatchIsWholeAfterACrash(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("one", oneSet)
		w := home.request("one", "", "").Workflow
		var ops store.Ops
		for slice := range int64(2) {
			var rows []*store.Run
			for i := range int64(3) {
				n := 1 + slice*3 + i
				rows = append(rows, &store.Run{ID: n, Org: w.Org, Workflow: w.ID, Family: w.Family, Source: "api", Input: []byte("{}"), Place: n})
			}
			ops.Stage(rows)
		}
		if err := r.Store.Commit(&ops); err != nil {
			t.Fatal(err)
		}
		r.crash()
		if s := home.status(); s.Runs.Completed != 6 || r.sql(`SELECT count(*) FROM staged`) != 0 {
			t.Errorf("%+v", s)
		}
	})
}

func TestADamagedRunFaultsAlone(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("nap", "do: [{nap: {wait: PT1H}}]")
		ids := must(home.batch("nap", "", 2))
		r.sql(`UPDATE runs SET state = ` + r.db.Pick(`x'09'`, `'\x09'`) + ` WHERE id = (SELECT min(id) FROM runs)`)
		home.complete(ids[1])
		if run := home.await(ids[0]); run.Status != client.Faulted || !strings.Contains(run.Error.Detail, "format that this version of Weir does not know") {
			t.Errorf("%+v", run.Error)
		}
	})
}

func TestLargeValuesAreWrittenOnce(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("loop", `
do:
- pass: {set: '${ . }'}
- each:
    for: {in: '${ .items | map(. + 1) }'}
    do: [{call: {call: http, with: {method: get, endpoint: "http://mock.test/"}, export: {as: '{seen: ("x" * (2000 + $index))}'}}}]`)
		input := `{"items": [` + strings.Repeat("1000000,", 299) + `1]}`
		r.callsTake(3 * time.Second)
		id := home.start("loop", input)
		time.Sleep(100 * time.Second)
		r.crash()
		time.Sleep(100 * time.Second)
		if blobs, state := r.sql(`SELECT count(*) FROM blobs`), r.sql(`SELECT length(state) FROM runs`); blobs != 3 || state > 400 {
			t.Errorf("%d blobs, and %d bytes of state; want only the input, the list and the context", blobs, state)
		}
		home.complete(id)
		if tasks := home.tasks(id); len(tasks) != 303 || len(tasks[0].Output) != len(input)-1 || r.sql(`SELECT count(*) FROM blobs`) != 1 {
			t.Errorf("%d tasks, and %d blobs", len(tasks), r.sql(`SELECT count(*) FROM blobs`))
		}
	})
}

func TestHistoryComesInPagesThatMissNothing(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("loop", `do: [{each: {for: {in: '${ [range(40)] }'}, do: [{big: {set: '${ "x" * (1048576 + $index) }'}}]}}]`)
		id := home.start("loop", "")
		home.complete(id)
		var sizes []int
		pages := 0
		for cursor := new(""); cursor != nil; pages++ {
			page := must(r.Tasks(home.org(), id, *cursor))
			for _, task := range page.Items {
				if task.Name == "big" {
					sizes = append(sizes, len(task.Output)-1048578)
				}
			}
			cursor = page.Next
		}
		if pages != 2 || len(sizes) != 40 || !slices.IsSorted(sizes) || sizes[39] != 39 {
			t.Errorf("%d pages: %v", pages, sizes)
		}
	})
}

func TestMemoryStaysUnderItsCapWhenTimersFallDueTogether(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("nap", "do: [{nap: {wait: PT1H}}, {call: "+get("/")+"}]")
		r.callsTake(time.Second)
		ids := must(home.batch("nap", "", 3000))
		if s := home.status(); s.Runs.InMemory != 0 || s.Runs.Pending != 0 {
			t.Fatalf("sleeping runs belong on disk: %+v", s)
		}
		time.Sleep(time.Hour + 10*time.Millisecond)
		if n := home.status().Runs.InMemory; n == 0 || n > 512 {
			t.Errorf("%d runs are in 1 MiB", n)
		}
		r.crash()
		if n := home.status().Runs.InMemory; n == 0 || n > 512 {
			t.Errorf("after a crash, %d runs are in 1 MiB", n)
		}
		home.complete(ids...)
	}, "MAX_LIVE_RUN_MEMORY=1MiB")
}

const mixed = `
do:
- first: {call: http, with: {method: get, endpoint: "http://mock.test/first"}}
- all:
    fork:
      branches:
      - nap: {wait: PT3S}
      - child: {run: {workflow: {namespace: test, name: child, version: 1.0.0}}}
      - hear: {listen: {to: {one: {with: {type: ping}, correlate: {run: {from: .subject, expect: '${ $workflow.id }'}}}}}}
      - say: {emit: {event: {with: {type: ping, subject: '${ $workflow.id }'}}}}
      - flaky:
          try: [{call: {call: http, with: {method: get, endpoint: "http://mock.test/flaky"}}}]
          catch: {retry: {delay: PT1S, limit: {attempt: {count: 1}}}}
- last: {call: http, with: {method: get, endpoint: "http://mock.test/last"}}`

// Whatever happens in between, every accepted run ends, none makes a recorded
// call again, and nothing is left behind.
func TestEveryAcceptedRunEndsWhateverHappens(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inRig(t, func(r *rig) {
				org := r.team("acme", `{"runs": "40/5s", "runsPerSource": "15/2s"}`, 1)
				org.define("child", "do: [{call: "+get("/child")+"}]")
				org.define("mixed", mixed)
				outside := rand.New(rand.NewPCG(seed, 2))
				r.answerWith(func(s seen) (time.Duration, *fault.Fault) {
					if s.path == "/flaky" && outside.IntN(2) == 0 {
						return time.Millisecond, fault.Communication.New("down")
					}
					return time.Duration(outside.IntN(500)) * time.Millisecond, nil
				})
				ids := disturb(org, rand.New(rand.NewPCG(seed, 3)))
				r.answerWith(nil)
				for _, id := range ids {
					_, _ = r.Resume(background, org.org(), id) // refused for one that has ended
				}
				for _, id := range ids {
					org.await(id)
					checkHistory(org, id)
				}
				time.Sleep(time.Minute)
				left := r.sql(`SELECT (SELECT count(*) FROM inbox) + (SELECT count(*) FROM listeners) + (SELECT count(*) FROM runs WHERE status < 4)`)
				if s := org.status(); left != 0 || s.Runs.Pending != 0 || s.Runs.InMemory != 0 || s.Tasks.InFlight != 0 || s.Tasks.Ready != 0 {
					t.Errorf("%d rows are left, and %+v", left, s)
				}
			}, "MAX_CALLS_IN_FLIGHT=10", "MAX_LIVE_RUN_MEMORY=1MiB")
		})
	}
}

func disturb(org team, random *rand.Rand) (ids []string) {
	r := org.rig
	ids = []string{org.start("mixed", "")}
	for range 120 {
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
		// An order may be refused, as when its run has ended.
		switch id := ids[len(ids)-1-random.IntN(min(len(ids), 20))]; random.IntN(24) {
		case 0:
			r.crash()
		case 1:
			r.restart()
		case 2:
			mend := r.refuseWrites(fmt.Sprintf("(new.id + new.status) %% %d = 0", 1+random.IntN(3)))
			time.Sleep(time.Duration(random.IntN(2000)) * time.Millisecond)
			mend()
		case 3, 4:
			r.setRate(random.IntN(3)*20, 1+random.IntN(4))
		case 5:
			r.SetTaskWorker(random.IntN(2) == 0)
		case 6, 7:
			_, _ = r.Cancel(background, org.org(), id, "a test")
		case 8, 9, 10:
			_, _ = r.Suspend(background, org.org(), id)
		case 11, 12:
			_, _ = r.Resume(background, org.org(), id)
		case 13, 14, 15:
			_, _ = r.Retry(background, org.org(), id)
		case 16, 17:
			ids = append(ids, must(org.batch("mixed", "batch", 8))...)
		default:
			ids = append(ids, org.start("mixed", ""))
		}
	}
	r.SetTaskWorker(true)
	return ids
}

func checkHistory(org team, id string) {
	org.t.Helper()
	completed := map[string]int{}
	for _, task := range org.tasks(id) {
		if task.Status == "completed" {
			completed[task.Path]++
		}
		if completed[task.Path] > 1 || task.EndedAt == nil {
			org.t.Fatalf("%s: %v", id, org.attempts(id))
		}
	}
	if run := org.run(id); run.Status == client.Completed && len(completed) != 9 || run.Status == client.Faulted && run.Error.Detail != "down" {
		org.t.Errorf("%s is %s (%+v): %v", id, run.Status, run.Error, org.attempts(id))
	}
}

// Skipped tasks need no permit, so closing the gate does not stop this loop.
// The clock would never move in virtual time.
func TestShutdownDoesNotWaitForALoopWithoutTasks(t *testing.T) {
	inRealTime(t, func(r *rig) {
		home := r.home()
		home.define("spin", "do: [{again: {do: [{never: {if: 'false', set: {a: 1}}}], then: again}}]")
		id := home.start("spin", "")
		r.restart()
		if run := must(r.Cancel(background, home.org(), id, "a test")); run.Status != client.Cancelled {
			t.Errorf("%+v", run)
		}
	})
}

func TestALargeRunDoesNotLockSmallOnesOut(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("call", "do: [{call: "+get("/")+"}]")
		home.define("nap", "do: [{nap: {wait: PT1M}}]")
		r.callsTake(time.Hour)
		large := fmt.Sprintf(`{"text": %q}`, strings.Repeat("x", 2<<20))
		sleeper, first := home.start("nap", ""), home.start("call", large)
		later, second := home.start("nap", ""), home.start("call", large)
		for _, run := range home.complete(sleeper, later) {
			if took := run.EndedAt.Sub(r.began); took > 2*time.Minute {
				t.Errorf("a small run took %v", took)
			}
		}
		if hold := home.expect(second, client.Pending).HeldBy; hold.Limit != "max_live_run_memory" {
			t.Errorf("a second large run is held by %+v", hold)
		}
		home.complete(first, second)
	}, "MAX_LIVE_RUN_MEMORY=4MiB")
}
