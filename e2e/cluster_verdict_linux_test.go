package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/client"
)

// late is true of a call that the frozen node had in hand, and sent on waking
// after another node had made it. Only its idempotency key can stop that.
func (tr *traffic) late(c call, seen map[string]bool) bool {
	repeated := seen[c.Key]
	seen[c.Key] = true
	return repeated && c.At.After(tr.thawed) && c.At.Sub(tr.thawed) < time.Second
}

// finish stops the senders, and checks all that was acknowledged.
func (tr *traffic) finish() {
	t, s := tr.t, tr.nodes[0]
	tr.stopped.Store(true)
	tr.senders.Wait()
	runs := map[string][]*client.Run{}
	var starts []time.Time
	for kind, ids := range tr.ids {
		for n, id := range ids {
			run := tr.at(n).ends(id, client.Completed)
			runs[kind], starts = append(runs[kind], run), append(starts, run.StartedAt.Time)
		}
		equal(t, "runs of "+kind, len(s.allRuns("test/"+kind)), len(ids))
	}
	most := busiest(starts, time.Second)
	t.Logf("%d runs, of which at most %d started in a second", len(starts), most)
	if most > quotaPerSecond {
		t.Errorf("that is over the quota of %d", quotaPerSecond)
	}
	for n, run := range runs["mixed"] {
		sameJSON(t, run.Output, fmt.Sprintf(`["slept", "gave up", [0, 1, 2], [{"n": %d}]]`, n))
	}
	equal(t, "children", len(s.allRuns("test/part")), 3*len(runs["mixed"]))
	for n, run := range runs["payment"] {
		sameJSON(t, run.Output, fmt.Sprintf(`[{"order": %d}]`, n))
	}
	for _, run := range runs["asks"] {
		sameJSON(t, run.Output, fmt.Sprintf(`{"choice": "approve", "by": "admin", "comment": %q}`, run.ID))
	}
	tr.checkRelays(runs["relay"])
	tr.checkLocks(runs["locked"])
	tr.checkMetered(s.starts(tr.ids["metered"]))
}

// checkRelays rests on this: a call starts once the answers before it are
// stored. Had a stale node's write landed, two calls would disagree on them.
func (tr *traffic) checkRelays(runs []*client.Run) {
	t, calls := tr.t, tr.downstream.byPath()
	for n, run := range runs {
		kept := decode[[]int](t, run.Output)
		equal(t, "answers kept", len(kept), 3)
		for step, serial := range kept {
			own := calls[fmt.Sprintf("/chain/%d/%d", n, step)]
			if !slices.ContainsFunc(own, func(c call) bool { return c.Serial == serial }) {
				t.Errorf("run %d kept %v, and its call %d was answered %+v", n, kept, step, own)
			}
			for _, c := range own {
				equal(t, "what was kept before "+c.Path, decode[[]int](t, c.Body), kept[:step])
				equal(t, "the key of "+c.Path, c.Key, own[0].Key)
			}
		}
	}
}

func (tr *traffic) checkLocks(runs []*client.Run) {
	for n := lockKeys; n < len(runs); n++ {
		if before, run := runs[n-lockKeys], runs[n]; run.StartedAt.Before(before.EndedAt.Time) {
			tr.t.Errorf("run %d started at %v, and the one before it on its key ended at %v", n, run.StartedAt, before.EndedAt)
		}
	}
	seen, holders := map[string]bool{}, [lockKeys]int{}
	for _, c := range tr.downstream.calls("/locked/") {
		if n := decode[int](tr.t, strings.TrimPrefix(c.Path, "/locked/")); !tr.late(c, seen) {
			if n < holders[n%lockKeys] {
				tr.t.Errorf("run %d called while run %d had its key", n, holders[n%lockKeys])
			}
			holders[n%lockKeys] = n
		}
	}
}

func (tr *traffic) checkMetered(starts []time.Time) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	seen := map[string]bool{}
	visits := slices.DeleteFunc(tr.visits, func(v visit) bool { return tr.late(v.call, seen) })
	var arrivals []time.Time
	together := 0
	for _, v := range visits {
		arrivals = append(arrivals, v.At)
		others := slices.DeleteFunc(slices.Clone(visits), func(other visit) bool { return other.At.After(v.At) || !other.until.After(v.At) })
		together = max(together, len(others))
	}
	started, arrived := busiest(starts, time.Second), busiest(arrivals, time.Second)
	tr.t.Logf("under the named limit, at most %d tasks started and %d calls arrived in a second, and %d were under way", started, arrived, together)
	// A call may be noted late, but only while it holds a slot.
	if started > apiPerSecond || arrived > apiPerSecond+apiSlots || together > apiSlots {
		tr.t.Errorf("that is over the limit of %d a second and %d at once", apiPerSecond, apiSlots)
	}
}
