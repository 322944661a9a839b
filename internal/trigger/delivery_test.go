package trigger_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

func (r *rig) throttle(n int) { must(r.SetDeliveryThrottle(ctx, n)) }

func (r *rig) delivery() client.DeliveryStatus { return must(r.Status(ctx)).Delivery }

// begin starts a run, and lets it reach its first wait.
func (r *rig) begin(name string) string {
	defer pass(time.Millisecond)
	return must(r.Start(ctx, "t/"+name, nil, client.StartOptions{})).ID
}

func (r *rig) output(run string) string { return string(must(r.Run(ctx, run, time.Minute)).Output) }

// blind hides new letters from the writer, as a full memory does, by numbering them below its cursor.
func (r *rig) blind() {
	r.db.Exec(`CREATE TRIGGER blind AFTER INSERT ON inbox BEGIN UPDATE inbox SET id = -id WHERE id = new.id; END`)
}

func through(events, runs int64) client.PathCounts {
	return client.PathCounts{EventsLoaded: events, EventsCompleted: events, RunsLoaded: runs, RunsCompleted: runs}
}

func TestOrderHoldsWhileThePathFlips(t *testing.T) {
	inRig(t, func(r *rig) {
		const count = 200
		r.apply("w", 1, onA+echo)
		r.apply("all", 1, "do: [{l: {listen: {to: {any: [{with: {type: a}}], until: '${ length == 200 }'}}}}]")
		run, random := r.begin("all"), rand.New(rand.NewPCG(1, 2))
		var sent []int
		var inputs []string
		paths := map[string]int64{}
		for n := range count {
			if random.IntN(3) == 0 {
				r.throttle(random.IntN(2))
			}
			paths[r.send(event(strconv.Itoa(n), "a", strconv.Itoa(n))).Delivery]++
			sent, inputs = append(sent, n), append(inputs, fmt.Sprintf("[%d]", n))
		}
		r.equal(r.output(run), string(must(json.Marshal(sent))))
		pass(time.Second)
		r.equal(r.inputs("w"), inputs)
		inline, deferred := paths[client.Inline], paths[client.Deferred]
		r.equal(min(inline, deferred) > count/4, true)
		r.equal(r.delivery().Paths, client.DeliveryPaths{Inline: through(inline, 2*inline), Deferred: through(deferred, 2*deferred)})
	})
}

// This one is in real time: virtual time would stand still under such traffic.
func TestBacklogDrainsUnderInlineTraffic(t *testing.T) {
	r := newRig(t)
	defer r.stop()
	const backlog = 300
	r.apply("w", 1, onA+echo)
	r.apply("waits", 1, waitsB)
	must(r.StartBatch(ctx, "t/waits", make([]json.RawMessage, 50), client.StartOptions{}))
	r.throttle(4)
	var senders sync.WaitGroup
	var stop atomic.Bool
	for sender := range 4 {
		senders.Go(func() {
			for n := 0; !stop.Load(); n++ {
				_, _ = r.Publish(ctx, event(fmt.Sprint(sender, "-", n), "a", "0")) // a slow machine may refuse some
			}
		})
	}
	defer senders.Wait()
	defer stop.Store(true)
	for n := 0; r.delivery().Paths.Deferred.EventsLoaded < backlog; n++ {
		_, _ = r.Publish(ctx, event(fmt.Sprint("a", n), "a", "1"), event(fmt.Sprint("b", n), "b", "1"))
	}
	before := r.delivery().Paths
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		d := r.delivery()
		if d.Deferred == 0 && d.Paths.Deferred.EventsCompleted >= before.Deferred.EventsLoaded && d.Paths.Inline.EventsCompleted > before.Inline.EventsCompleted {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("the backlog does not drain: %+v", d)
		}
	}
	r.equal(len(must(r.Runs(ctx, client.RunFilter{Workflow: "t/waits", Status: client.Completed, Limit: 100})).Items), 50)
}

func TestDelivererReachesRunsThatTheWriterDoesNot(t *testing.T) {
	inEmbeddedRig(t, func(r *rig) {
		r.apply("waits", 1, waitsB)
		r.apply("asks", 1, asks)
		listening, asking := r.begin("waits"), r.begin("asks")
		r.blind()
		r.throttle(0)
		r.send(event("1", "b", "7"))
		must(r.Answer(ctx, r.approval().ID, approve))
		pass(100 * time.Millisecond)
		r.equal([]any{r.delivery().Deferred, r.delivery().OldestAge}, []any{int64(2), 0.1})
		pass(time.Second)
		r.equal([]any{r.output(listening), r.output(asking), r.delivery().Deferred}, []any{"[7]", `"admin"`, int64(0)})
	})
}

func TestDeferredBacklogIsLoadAndActiveWorkAndSurvivesACrash(t *testing.T) {
	inRig(t, func(r *rig) {
		r.apply("waits", 1, waitsB)
		run := r.begin("waits")
		r.throttle(0)
		mend := r.db.Refuse("UPDATE", "runs", "true")
		var batch []json.RawMessage
		for n := range 200 {
			batch = append(batch, event(strconv.Itoa(n), "b", strconv.Itoa(n)))
		}
		r.send(batch...)
		pass(1500 * time.Millisecond)
		status := must(r.Status(ctx))
		r.equal([]any{status.Delivery.Deferred, status.Throttle.Reasons, *status.ActiveRuns > 0}, []any{int64(200), []string{"load"}, true})
		r.equal(must(r.member("other", "viewer").Status(ctx)).Delivery.Deferred, int64(0))
		r.crash(time.Minute)
		r.equal([]any{r.delivery().Deferred, r.delivery().OldestAge > 60}, []any{int64(200), true})
		mend()
		pass(3 * time.Second)
		status = must(r.Status(ctx))
		r.equal([]any{r.output(run), status.Delivery.Paths.Deferred, status.Throttle.Engaged, *status.ActiveRuns}, []any{"[0]", through(200, 1), false, int64(0)})
	})
}

func TestRunHeldByALimitIsDeliveredAndKeepsItsPlace(t *testing.T) {
	inRig(t, func(r *rig) {
		key := r.hook(client.HookSpec{Workflow: "w"})
		r.limit(true)
		r.throttle(0)
		for _, body := range []string{"1", "2"} {
			r.equal(r.accepted(body, "Authorization", "Bearer "+key, "Idempotency-Key", body).Delivery, client.Deferred)
			pass(100 * time.Millisecond)
		}
		r.rejected(429, "buffer", "3", "Authorization", "Bearer "+key)
		r.equal(r.accepted("2", "Authorization", "Bearer "+key, "Idempotency-Key", "2").Delivery, client.Inline)
		r.equal([]any{r.runs("w")[1].Status, r.delivery().Deferred, r.delivery().Paths.Deferred}, []any{"pending", int64(0), through(2, 2)})
	})
}

func TestDeferringCostsARunNoWrite(t *testing.T) {
	inEmbeddedRig(t, func(r *rig) {
		r.apply("w", 1, onA+echo)
		r.db.Exec(`CREATE TRIGGER once BEFORE UPDATE ON runs WHEN old.status = new.status BEGIN UPDATE runs SET source = 'written again' WHERE id = new.id; END`)
		r.throttle(0)
		r.send(event("1", "a", "1"))
		pass(time.Second)
		r.equal([]string{r.runs("w")[0].Status, r.runs("w")[0].Source}, []string{"completed", "/test"})
	})
}

func TestDeliveryThrottleWinsOverTheSettingsUntilItIsReset(t *testing.T) {
	inRig(t, func(r *rig) {
		setting := func() (text string) {
			for _, s := range must(r.Config(ctx)).Items {
				if s.Key == "workflow-eventdelivery-throttle" {
					text = string(s.Value) + " " + s.Origin
				}
			}
			return text
		}
		r.refused(second(r.SetDeliveryThrottle(ctx, -1)), 422, "from 0")
		r.throttle(3)
		r.crash(0)
		r.equal(setting(), "3 API, until it is reset to 15 (default)")
		r.equal(must(r.ResetDeliveryThrottle(ctx)).Throttle, 15)
		r.crash(0)
		r.equal(setting(), "15 default")
	})
}

const asks = "do: [{ask: {call: approval, with: {title: Ship, choices: [approve, reject]}}}]\noutput: {as: '${ .by }'}"

var approve = client.Vote{Choice: "approve"}

func (r *rig) approval() client.Approval { return must(r.Approvals(ctx, true, "")).Items[0] }

func TestDeferredAnswersAreCheckedAndKeepTheirOrder(t *testing.T) {
	inEmbeddedRig(t, func(r *rig) {
		r.apply("asks", 1, asks)
		run, id := r.begin("asks"), r.approval().ID
		late, later := r.member("default", "operator"), r.member("default", "admin")
		r.blind()
		r.throttle(0)
		r.refused(second(r.Answer(ctx, id, client.Vote{Choice: "maybe"})), 422, "approve, reject")
		first := must(r.Answer(ctx, id, approve))
		r.equal([]any{first.Delivery, first.Status, len(first.Deferred)}, []any{client.Deferred, "open", 1})
		r.refused(second(r.Answer(ctx, id, approve)), 409, "already answered")
		must(late.Answer(ctx, id, client.Vote{Choice: "reject"}))
		r.throttle(1)
		r.refused(second(later.Answer(ctx, id, client.Vote{Choice: "reject"})), 409, "closed")

		r.equal(r.output(run), `"admin"`)
		lost := must(r.Approval(ctx, id)).Deferred
		r.equal([]any{len(lost), lost[0].Choice, lost[0].Refusal}, []any{1, "reject", "the approval is closed"})
		r.throttle(0)
		r.refused(second(later.Answer(ctx, id, approve)), 409, "closed")
	})
}

// BenchmarkDelivery sends events that each start a run, from 64 senders, until all are delivered.
func BenchmarkDelivery(b *testing.B) {
	for _, throttle := range []int{0, 15, 1000} {
		b.Run(strconv.Itoa(throttle), func(b *testing.B) {
			r := newRig(b)
			defer r.stop()
			r.apply("w", 1, onA+echo)
			r.throttle(throttle)
			var senders sync.WaitGroup
			var sent atomic.Int64
			b.ResetTimer()
			for range 64 {
				senders.Go(func() {
					for n := sent.Add(1); n <= int64(b.N); n = sent.Add(1) {
						r.send(event(strconv.FormatInt(n, 10), "a", "1"))
					}
				})
			}
			for senders.Wait(); *must(r.Status(ctx)).ActiveRuns > 0; {
				time.Sleep(time.Millisecond)
			}
		})
	}
}
