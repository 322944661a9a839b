package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/fault"
)

// A model is a mixed load on three hosts, each of which takes one run at a time,
// three workflows, of which one also takes only one at a time, and a named limit.
type model struct {
	team
	random *rand.Rand
	ids    []string
	fail   func() // a node
}

const (
	modelRate  = 3
	modelSlots = 2
	callLength = 700 * time.Millisecond
)

var modelWorkflows = []string{"queue", "hasty", "replace"}

func newModel(r *rig, seed uint64) *model {
	m := &model{team: r.home(), random: rand.New(rand.NewPCG(seed, 6)), fail: r.crash}
	m.limit("api", fmt.Sprintf(`{"rate": "%d/1s", "concurrency": %d}`, modelRate, modelSlots))
	key := "{scope: hosts, key: '${ .host }', limit: 1"
	body := "do: [{first: " + limited("api", get("/{fate}")) + "}, {nap: {wait: PT1S}}, {both: {fork: {branches: [{a: " + limited("api", get("/")) + "}, {b: " + limited("api", get("/")) + "}]}}}]"
	m.defineWith("queue", "priority: '${ .priority }', concurrency: ["+key+"}]", body)
	m.defineWith("hasty", "expire: PT6S, concurrency: [{limit: 1}, "+key+"}]", "timeout: {after: PT2S}\n"+body)
	m.defineWith("replace", "concurrency: ["+key+", whenFull: replace}]", body)
	tries := map[string]int{}
	r.answerWith(func(s seen) (time.Duration, *fault.Fault) {
		if tries[s.key]++; s.path == "/fail" || s.path == "/busy" && tries[s.key] == 1 {
			return callLength, rejected(map[string]int{"/fail": 500, "/busy": 429}[s.path])
		}
		return callLength, nil
	})
	return m
}

// stir does one thing at random. An order may be refused, which is its answer.
func (m *model) stir() {
	ctx, r := context.Background(), m.random
	switch op := r.IntN(20); {
	case op < 7 || len(m.ids) == 0:
		input := fmt.Sprintf(`{"host": %d, "priority": %d, "fate": %q}`, r.IntN(3), 1+r.IntN(9), []string{"", "", "fail", "busy"}[r.IntN(4)])
		if run, err := m.try(modelWorkflows[r.IntN(5)%3], input, ""); err == nil {
			m.ids = append(m.ids, run.ID)
		}
	case op < 9:
		_, _ = m.Cancel(ctx, m.org(), m.recent(), "the model")
	case op < 11:
		_, _ = m.Retry(ctx, m.org(), m.recent())
	case op == 11:
		id := m.recent()
		_, _ = m.Suspend(ctx, m.org(), id)
		time.Sleep(time.Duration(r.IntN(900)) * time.Millisecond)
		for range 3 {
			_, _ = m.Resume(ctx, m.org(), id)
		}
	case op == 12:
		m.fail()
	default:
		time.Sleep(time.Duration(r.IntN(1500)) * time.Millisecond)
	}
}

func (m *model) recent() string { return m.ids[len(m.ids)-1-m.random.IntN(min(len(m.ids), 6))] }

// check looks at one quiet moment. Without patience it also holds that nothing idles.
func (m *model) check(patient bool) {
	m.t.Helper()
	busy, hasty := map[int]int{}, 0
	var pending []client.Run
	hostOf := func(run client.Run) int {
		var input struct{ Host int }
		if err := json.Unmarshal(run.Input, &input); err != nil {
			m.t.Fatal(err)
		}
		return input.Host
	}
	holders := m.sql("SELECT count(DISTINCT run) FROM slots WHERE named = 0 AND kind = 0")
	for _, run := range must(m.Runs(m.org(), client.RunFilter{Status: "pending,running,waiting,suspended", Limit: 1000})).Items {
		if run.Status == client.Pending {
			pending = append(pending, run)
		} else if run.StartedAt != nil {
			holders--
			if busy[hostOf(run)]++; run.Workflow == "test/hasty" {
				hasty++
			}
		}
	}
	if max(busy[0], busy[1], busy[2], hasty) > 1 || holders != 0 {
		m.t.Fatalf("under way: %v by host and %d hasty; %d more hold slots", busy, hasty, holders)
	}
	if n := m.sql("SELECT count(*) FROM slots JOIN runs ON id = run WHERE status >= 4") + m.sql("SELECT count(*) FROM waiters JOIN runs ON runs.id = run WHERE status >= 4"); n > 0 {
		m.t.Fatalf("%d slots or waiters have no live holder", n)
	}
	if n := m.sql("SELECT count(*) FROM slots WHERE named = 1"); n > modelSlots {
		m.t.Fatalf("%d tasks hold the named limit", n)
	}
	for _, run := range pending {
		if !patient && busy[hostOf(run)] == 0 && (hasty == 0 || run.Workflow != "test/hasty") {
			m.t.Fatalf("%s could run, and is held by %+v", run.ID, run.HeldBy)
		}
	}
}

func (m *model) finish() {
	m.t.Helper()
	for _, id := range m.ids {
		_, _ = m.Resume(context.Background(), m.org(), id)
	}
	for _, id := range m.ids {
		if run := must(m.Run(context.Background(), m.org(), id, 5*time.Minute)); !run.Ended() {
			owned, letters := m.sql("SELECT count(owner) FROM runs"), m.sql("SELECT count(*) FROM inbox")
			for _, run := range must(m.Runs(m.org(), client.RunFilter{Status: "running,waiting,suspended"})).Items {
				m.t.Logf("%s is %s, held by %+v and waiting for %+v", run.ID, run.Status, run.HeldBy, run.WaitsFor)
			}
			m.t.Fatalf("%s is still %s, held by %+v, with %d runs owned and %d letters", id, run.Status, run.HeldBy, owned, letters)
		}
	}
	time.Sleep(2 * time.Second)
	if most := busiest(m.callsTo("/"), time.Second); most > modelRate {
		m.t.Errorf("%d calls in a second", most)
	}
	m.expectNothingHeld()
	uses := []client.LimitUse{must(m.LimitUse(m.org(), "api"))}
	for _, rule := range must(m.Concurrency(m.org())) {
		uses = append(uses, rule.LimitUse)
	}
	if slices.ContainsFunc(uses, func(use client.LimitUse) bool { return use.Holding > 0 }) || m.status().Runs.Pending != 0 {
		m.t.Errorf("memory still counts %+v, and %d pending", uses, m.status().Runs.Pending)
	}
	// A place in the rate that was never given back would hold this up.
	m.callsTake(0)
	m.complete(m.start("queue", `{"host": 0, "fate": ""}`))
}

func TestNoLimitIsExceededAndNothingIdlesWhateverHappens(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			taskLimit := seed%3 == 2
			inRig(t, func(r *rig) {
				m := newModel(r, seed)
				for range 120 {
					m.stir()
					m.check(taskLimit)
				}
				m.finish()
			}, fmt.Sprint("TASK_WORKER_RATE_LIMIT=", map[bool]int{true: 4}[taskLimit]))
		})
	}
}

func TestAFailedWriteAtAnyPointLeavesNoSlotWithoutAHolder(t *testing.T) {
	// What a run's row becomes as it is queued, moved, started, held, at work and ended.
	for seed, condition := range []string{
		"new.lane IS NOT NULL", "new.status = 1", "new.status = 2", "new.held_by = 'limit'", "new.status >= 4", "new.id <> 0",
	} {
		t.Run(condition, func(t *testing.T) {
			inRig(t, func(r *rig) {
				m := newModel(r, uint64(100+seed))
				for range 6 {
					mend := r.refuseWrites(condition)
					m.fail = func() { // a boot may have to write
						mend()
						r.crash()
						mend = r.refuseWrites(condition)
					}
					for range 8 {
						m.stir()
						m.check(true)
					}
					mend()
					m.fail = r.crash
					time.Sleep(2500 * time.Millisecond)
					m.stir()
					m.check(true)
				}
				m.finish()
			})
		})
	}
}
