package trigger_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

const week = 7 * 24 * time.Hour

func event(id, kind, data string) json.RawMessage {
	return fmt.Appendf(nil, `{"specversion":"1.0","id":%q,"source":"/test","type":%q,"data":%s}`, id, kind, data)
}

func (r *rig) send(events ...json.RawMessage) *client.Delivery {
	return must(r.Publish(ctx, events...))
}

func outcomes(d *client.Delivery) []string {
	return each(d.Events, func(a client.Acknowledgement) string { return a.Outcome })
}

const (
	onA     = "schedule: {on: {one: {with: {type: a}}}, read: data}\n"
	waitsB  = "do: [{l: {listen: {to: {one: {with: {type: b}}}}}}]"
	byOrder = `schedule:
  read: data
  on:
    all:
      - {with: {type: placed}, correlate: {order: {from: .data.order}}}
      - {with: {type: paid}, correlate: {order: {from: .data.order}}}
`
)

func TestEventStartsAndWakesBeforeTheReply(t *testing.T) {
	inRig(t, func(r *rig) {
		r.apply("w", 1, "schedule: {on: {any: [{with: {type: a}}, {with: {type: a, data: '${ .n > 0 }'}}]}}\n"+waitsB)
		first, problem := r.post("/v1/events", `{"n":12345678901234567890123}`, "Authorization", "Bearer "+adminToken, "Content-Type", "application/json",
			"ce-specversion", "1.0", "ce-id", "1", "ce-source", "/shop", "ce-type", "a")
		r.equal(problem, (*client.Problem)(nil))
		run := must(r.Run(ctx, first.Runs[0], 0))
		r.equal([]any{first.Delivery, len(first.Runs), run.Status, run.Source}, []any{"inline", 1, "waiting", "/shop"})
		r.contains(string(run.Input), `[{"data":{"n":12345678901234567890123},`)

		woke := r.send(event("2", "b", "7"), event("3", "c", "0"))
		r.equal(outcomes(woke), []string{"consumed", "matched nothing"})
		r.equal(woke.Runs, first.Runs)
		r.equal(string(must(r.Run(ctx, run.ID, 0)).Output), "[7]")

		page := must(r.Events(ctx, 2, ""))
		rest := must(r.Events(ctx, 2, *page.Next))
		r.equal(each(append(page.Items, rest.Items...), func(e client.Event) string { return e.EventID + " " + e.Outcome }),
			[]string{"3 matched nothing", "2 consumed", "1 started"})
		r.equal(must(r.Trigger(ctx, "on:t:w")).LastRun, run.ID)
	})
}

func TestDuplicatesHaveNoSecondEffect(t *testing.T) {
	inRig(t, func(r *rig) {
		r.apply("w", 1, onA+echo)
		var senders sync.WaitGroup
		for i := range 20 {
			batch := []json.RawMessage{event("x", "a", "1"), event("y", "a", "1"), event("x", "a", "1")}
			senders.Go(func() { r.send(batch[i%2:]...) })
		}
		senders.Wait()
		r.crash(week - time.Minute)
		again := r.send(event("x", "a", "2"))
		r.equal([]any{again.Events[0].Duplicate, again.Events[0].Outcome, again.Runs}, []any{true, "started", []string{}})
		r.equal(r.inputs("w"), []string{"[1]", "[1]"})
		pass(2 * time.Minute)
		r.equal(len(r.send(event("x", "a", "2")).Runs), 1)
	})
}

func TestBadBatchStoresNothing(t *testing.T) {
	inRig(t, func(r *rig) {
		r.refused(second(r.Publish(ctx, event("1", "a", "1"), event("", "a", "1"))), 400, `body[1] is not valid, so none of the batch was stored: "id" is missing`)
		r.equal(len(must(r.Events(ctx, 0, "")).Items), 0)
	})
}

func TestFullBufferRefusesOnlyWhatIsNotOwed(t *testing.T) {
	inRig(t, func(r *rig) {
		r.apply("w", 1, "schedule: {on: {any: [{with: {type: a}}, {with: {type: b}}, {with: {type: c}}]}}\n"+echo)
		r.apply("live", 1, "do: [{l: {listen: {to: {one: {with: {type: b}}}}}}, {e: {emit: {event: {with: {type: c, source: /e}}}}}]")
		r.limit(true)
		must(r.Start(ctx, "t/live", nil, client.StartOptions{}))
		r.send(event("1", "a", "1"))
		r.refused(second(r.Publish(ctx, event("2", "a", "1"))), 429, "buffer")
		r.equal(outcomes(r.send(event("3", "other", "1"))), []string{"matched nothing"})
		r.equal(len(r.send(event("4", "b", "1")).Runs), 2)
		pass(time.Second)
		r.equal([]any{r.runs("live")[0].Status, len(r.runs("w"))}, []any{"completed", 3})
		r.limit(false)
		r.equal(r.send(event("2", "a", "1")).Events[0].Duplicate, false)
	})
}

func TestEmittingLoopEndsVisibly(t *testing.T) {
	inRig(t, func(r *rig) {
		r.apply("w", 1, onA+"do: [{e: {emit: {event: {with: {type: a, source: /loop}}}}}]")
		r.send(event("1", "a", "1"))
		pass(time.Second)
		r.equal(len(r.runs("w")), 33)
		r.equal(must(r.Events(ctx, 1, "")).Items[0].Outcome, "too deep")
		r.contains(must(r.Trigger(ctx, "on:t:w")).LastError.Message, "32 deep")
	})
}

func TestEmittedSecretStaysHidden(t *testing.T) {
	inRig(t, func(r *rig) {
		const secret = "hunter2-hunter2"
		must(r.PutSecret(ctx, "key", json.RawMessage(strconv.Quote(secret))))
		r.apply("w", 1, byOrder+echo)
		r.apply("leak", 1, "use: {secrets: [key]}\ndo: [{e: {emit: {event: {with: {type: placed, source: '${ $secrets.key }', data: {order: '${ $secrets.key }'}}}}}},"+
			" {f: {emit: {event: {with: {type: paid, source: '${ $secrets.key }', data: {order: '${ $secrets.key }'}}}}}}]")
		must(r.Start(ctx, "t/leak", nil, client.StartOptions{Wait: time.Minute}))
		pass(time.Second)
		r.equal(r.inputs("w"), []string{`[{"order":"***"},{"order":"***"}]`})
		shown := must(r.Event(ctx, must(r.Events(ctx, 1, "")).Items[0].ID))
		r.contains(string(shown.Event), `"order":"***"`)
		r.equal([]string{shown.Source, r.runs("w")[0].Source}, []string{"***", "***"})
		r.equal(bytes.Contains(r.db.Contents(), []byte(secret)), false)
	})
}

func TestPartialMatchesLastAndExpire(t *testing.T) {
	inRig(t, func(r *rig) {
		r.apply("w", 1, byOrder+echo)
		held := r.send(event("1", "paid", `{"order":1}`), event("2", "placed", `{"order":2}`), event("3", "placed", `{}`))
		r.equal(outcomes(held), []string{"held", "held", "matched nothing"})
		r.crash(time.Hour)
		r.apply("w", 2, byOrder+echo)
		r.send(event("4", "placed", `{"order":"1"}`))
		r.equal(r.inputs("w"), []string{`[{"order":"1"},{"order":1}]`})
		first := must(r.Event(ctx, held.Events[0].ID))
		r.equal([]any{first.Outcome, len(first.Holds), r.runs("w")[0].Version}, []any{"started", 0, "2.0.0"})
		r.crash(week)
		r.equal(must(r.Event(ctx, held.Events[1].ID)).Outcome, "expired")
		r.equal(outcomes(r.send(event("5", "paid", `{"order":2}`))), []string{"held"})
	})
}

// The oracle scans every partial match, where the product uses its index and a batch's own changes.
func TestGatheringAgreesWithAScan(t *testing.T) {
	names := [][]string{{"x"}, {"x", "y"}, {"y"}, {}}
	inRig(t, func(r *rig) {
		r.apply("w", 1, `schedule:
  read: data
  on:
    all:
      - {with: {type: k0}, correlate: {x: {from: .data.x}}}
      - {with: {type: k1}, correlate: {x: {from: .data.x}, y: {from: .data.y}}}
      - {with: {type: k2}, correlate: {y: {from: .data.y}}}
      - {with: {type: k3}}
`+echo)
		type match struct {
			data  [4]string
			bound map[string]int
		}
		var open []*match
		var batch []json.RawMessage
		want, random := []string{}, rand.New(rand.NewPCG(1, 2))
		for n := range 600 {
			kind, keys := random.IntN(4), map[string]int{"x": random.IntN(3), "y": random.IntN(3)}
			i := slices.IndexFunc(open, func(m *match) bool {
				return m.data[kind] == "" && !slices.ContainsFunc(names[kind], func(name string) bool { v, ok := m.bound[name]; return ok && v != keys[name] })
			})
			if i < 0 {
				i, open = len(open), append(open, &match{bound: map[string]int{}})
			}
			m := open[i]
			m.data[kind] = fmt.Sprintf(`{"n":%d,"x":%d,"y":%d}`, n, keys["x"], keys["y"])
			for _, name := range names[kind] {
				m.bound[name] = keys[name]
			}
			if !slices.Contains(m.data[:], "") {
				want = append(want, fmt.Sprintf("[%s,%s,%s,%s]", m.data[0], m.data[1], m.data[2], m.data[3]))
			}
			if batch = append(batch, event(strconv.Itoa(n), "k"+strconv.Itoa(kind), m.data[kind])); random.IntN(8) == 0 || n == 599 {
				r.send(batch...)
				batch = nil
			}
		}
		r.equal(len(want) > 100, true)
		r.equal(r.inputs("w"), want)
	})
}

func TestHalvesThatArriveAtOnceMeet(t *testing.T) {
	inRig(t, func(r *rig) {
		r.apply("w", 1, byOrder+echo)
		var senders sync.WaitGroup
		for n := range 60 {
			senders.Go(func() {
				r.send(event(strconv.Itoa(n), []string{"placed", "paid"}[n%2], fmt.Sprintf(`{"order":%d}`, n/2)))
			})
		}
		senders.Wait()
		r.equal(len(r.runs("w")), 30)
	})
}

func TestOrgsAndRolesAreKeptApart(t *testing.T) {
	inRig(t, func(r *rig) {
		r.apply("w", 1, onA+echo)
		mine := r.send(event("1", "a", "1")).Events[0].ID
		must(r.PutHook(ctx, "h", client.HookSpec{Workflow: "w"}))
		other := r.member("other", "admin")
		theirs := must(other.Publish(ctx, event("1", "a", "1"))).Events[0]
		r.equal([]any{theirs.Duplicate, theirs.Outcome, len(must(other.Triggers(ctx)).Items)}, []any{false, "matched nothing", 0})
		r.refused(second(other.Event(ctx, mine)), 404, "no event")
		r.refused(second(other.DisableTrigger(ctx, "on:t:w")), 404, "no trigger")
		r.refused(other.DeleteHook(ctx, "h"), 404, "no trigger")
		r.refused(second(other.PutHook(ctx, "h", client.HookSpec{Workflow: "t/w"})), 404, "no workflow")

		spec := client.PickupSpec{Folder: r.t.TempDir(), Workflow: "w"}
		must(r.PutPickup(ctx, "p", spec))
		admin := r.member("default", "admin")
		r.refused(second(admin.PutPickup(ctx, "q", spec)), 403, "instance")
		r.refused(admin.DeleteTrigger(ctx, "pickup:p"), 403, "instance")
		r.refused(second(r.member("default", "viewer").Publish(ctx, event("2", "a", "1"))), 403, "trigger")
		r.refused(r.member("default", "operator").DeleteTrigger(ctx, "on:t:w"), 403, "admin")
	})
}

// BenchmarkCompleteMatch shows that the cost of a match does not depend on how many others wait.
func BenchmarkCompleteMatch(b *testing.B) {
	for _, waiting := range []int{100, 100_000} {
		b.Run(strconv.Itoa(waiting), func(b *testing.B) {
			r := newRig(b)
			defer r.stop()
			r.apply("w", 1, byOrder+echo)
			half := func(kind string, n int) json.RawMessage {
				return event(kind+strconv.Itoa(n), kind, fmt.Sprintf(`{"order":%d}`, n))
			}
			var batch []json.RawMessage
			for n := range waiting {
				if batch = append(batch, half("placed", n)); len(batch) == 100 {
					r.send(batch...)
					batch = nil
				}
			}
			for n := 0; b.Loop(); n++ {
				r.send(half("placed", waiting+n), half("paid", n))
			}
		})
	}
}
