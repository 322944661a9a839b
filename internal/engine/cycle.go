package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// The least time between two searches for a cycle, and the most while one has a way out that may close.
const (
	cyclePause = 250 * time.Millisecond
	cycleWatch = 4 * time.Second
)

// A cycleSearch looks for runs that wait for each other's keys. Only a run that
// waits while it pins a slot can close a cycle, so most orgs never have one.
type cycleSearch struct{ running, again bool }

func (e *Engine) suspectCycle(t *tenant) {
	s := &t.cycles
	if s.again = true; !s.running && e.phase == serving {
		s.running = true
		e.goroutine.Go(func() { e.searchCycles(t) })
	}
}

func (e *Engine) searchCycles(t *tenant) {
	var last []flow.Link
	for pause := cyclePause; e.pause(pause); {
		e.mu.Lock()
		t.cycles.running, t.cycles.again = t.cycles.again, false
		running := t.cycles.running
		e.mu.Unlock()
		if !running {
			return
		}
		began := time.Now()
		cycle, excused, err := e.findCycle(t)
		// Its reads are not of one moment, so a cycle counts when it is seen twice.
		if len(cycle) > 0 && slices.Equal(cycle, last) {
			c := &change{tenant: t, letters: true}
			c.ops.PostLetter(t.id, cycle[0].Run, letter{Kind: deadlocked, Text: e.describeCycle(cycle)}.encode())
			err = e.commit(c, nil)
		}
		if pause = min(2*pause, cycleWatch); !excused || len(cycle) > 0 {
			pause = cyclePause
		}
		if last, pause = cycle, max(pause, 10*time.Since(began)); err != nil || len(cycle) > 0 || excused {
			e.mu.Lock()
			t.cycles.again = true
			e.mu.Unlock()
		}
	}
}

// namedMark tells a named limit from a concurrency rule of the same name.
const namedMark = "limit "

func named(claims []flow.Claim) []flow.Claim {
	claims = slices.Clone(claims)
	for i := range claims {
		claims[i].Rule = namedMark + claims[i].Rule
	}
	return claims
}

// findCycle also reports whether it has passed over a wait that has a way out for now.
func (e *Engine) findCycle(t *tenant) (cycle []flow.Link, excused bool, err error) {
	runs, errRuns := e.Store.PinningRuns(t.id)
	waiters, err := e.Store.PinningWaiters(t.id)
	if err = errors.Join(errRuns, err); err != nil {
		return nil, false, err
	}
	for _, run := range runs {
		waiters = append(waiters, &store.Waiter{Run: run})
	}
	slices.SortFunc(waiters, func(a, b *store.Waiter) int { return cmp.Or(cmp.Compare(a.Run, b.Run), cmp.Compare(a.ID, b.ID)) })
	q := inquiry{Engine: e, org: t.id, runs: map[int64]*suspect{}}
	waiters = slices.DeleteFunc(waiters, func(w *store.Waiter) bool { return w.ID == 0 && q.run(w.Run).Status != store.Pending })
	waits := make([]flow.Wait, len(waiters))
	for i, w := range waiters {
		waits[i] = q.run(w.Run).wait(w)
	}
	limits, rules := t.org.Load().Limits, e.Catalog.Rules(t.id)
	cycle = flow.Deadlock(waits, func(rule string) flow.Limit {
		if name, named := strings.CutPrefix(rule, namedMark); named {
			return limits[name]
		}
		return flow.Limit{Concurrency: rules[rule]}
	}, func(wait int, blocked func(flow.Claim) bool) bool {
		q.blocked = blocked
		escapes := q.escapes(waiters[wait])
		excused = excused || escapes
		return escapes
	})
	if q.failure != nil {
		return nil, false, q.failure
	}
	return cycle, excused, nil
}

// wait describes a task's wait or, for a waiter without a number, that of its pending run.
func (n *notes) wait(w *store.Waiter) flow.Wait {
	wait := flow.Wait{Run: w.Run, Claims: n.Terms.claims(), Pins: n.Holds}
	if w.ID != 0 {
		var claims []flow.Claim
		_ = decoding.Unmarshal(w.Claims, &claims) // damaged, it waits for nothing
		wait.Claims = named(claims)
	}
	for _, h := range n.Heirlooms {
		if h.Named {
			h.Hold.Rule = namedMark + h.Hold.Rule
		}
		wait.Pins = append(wait.Pins, h.Hold)
	}
	return wait
}

func (e *Engine) describeCycle(cycle []flow.Link) string {
	links := make([]string, len(cycle))
	for i, link := range cycle {
		what := "the " + link.Claim.Rule
		if !strings.HasPrefix(link.Claim.Rule, namedMark) {
			what = "the concurrency limit " + link.Claim.Rule
		}
		if link.Claim.Key != "" {
			what = fmt.Sprintf("the key %q of %s", link.Claim.Key, what)
		}
		links[i] = fmt.Sprintf("%s waits for %s, which is held until %s ends", e.Name(link.Run), what, e.Name(cycle[(i+1)%len(cycle)].Run))
	}
	return "a cycle of waits, of which this run is the youngest: " + strings.Join(links, "; ")
}
