package trigger_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/iotest"
	"time"

	"github.com/weir/weir/client"
)

func (r *rig) pause(on bool) { must(r.SetPaused(ctx, on)) }

func TestPickupStopsPollingAndResumes(t *testing.T) {
	inRig(t, func(r *rig) {
		in := r.inbox()
		r.pause(true)
		pass(time.Second)
		in.put("good.txt", "x")
		in.put("bad.json", "{")
		pass(time.Minute)
		r.equal(in.glob("*"), []string{in.path("bad.json"), in.path("good.txt")}) // any look would have set one aside
		r.contains(must(r.Trigger(ctx, "pickup:p")).HeldBy, "system throttle")
		r.pause(false)
		pass(settled)
		r.equal([]any{r.files(), len(in.glob("failed/*.json")), must(r.Trigger(ctx, "pickup:p")).HeldBy}, []any{[]string{`good.txt text "x"`}, 1, ""})
	})
}

func TestScheduleHoldsItsTickAndFiresOnceOnRelease(t *testing.T) {
	for kind, body := range map[string]string{"every": everyMinute, "cron": cronMinute} {
		inRig(t, func(r *rig) {
			r.apply("w", 1, body)
			r.pause(true)
			pass(5*time.Minute + 29500*time.Millisecond)
			r.contains(must(r.Trigger(ctx, kind+":t:w")).HeldBy, "system throttle")
			r.pause(false)
			pass(time.Minute)
			r.equal(r.ticks("w"), []string{"05:30 v1", "06:00 v1"})
		})
	}
}

func TestThrottledHookIsRefusedUnread(t *testing.T) {
	inRig(t, func(r *rig) {
		bearer := "Bearer " + r.hook(client.HookSpec{Workflow: "w"})
		first := r.accepted("1", "Authorization", bearer, "Idempotency-Key", "1")
		r.pause(true)
		request, reply := httptest.NewRequest(http.MethodPost, hookPath, iotest.ErrReader(errors.New("the body was read"))), httptest.NewRecorder()
		request.Header.Set("Authorization", bearer)
		r.handler.ServeHTTP(reply, request)
		r.equal([]any{reply.Code, reply.Header().Get("Retry-After")}, []any{503, "5"})
		r.rejected(401, "key", "2", "Authorization", "Bearer wrong")
		r.equal(r.accepted("1", "Authorization", bearer, "Idempotency-Key", "1").DuplicateOf, first.Runs[0])
	})
}

func TestThrottleStillServesLiveRuns(t *testing.T) {
	for _, throttle := range []int{0, 15} {
		inRig(t, func(r *rig) {
			bearer := "Bearer " + r.hook(client.HookSpec{EventType: "b"})
			r.apply("w", 2, "schedule: {on: {one: {with: {type: b}}}}\n"+echo)
			r.apply("waits", 1, waitsB)
			r.apply("asks", 1, asks)
			listening, asking := r.begin("waits"), r.begin("asks")
			r.throttle(throttle)
			r.pause(true)
			r.equal(len(r.accepted("7", "Authorization", bearer).Runs), 2)
			must(r.Answer(ctx, r.approval().ID, approve))
			r.equal([]string{r.output(listening), r.output(asking)}, []string{"[7]", `"admin"`})
			r.rejected(503, "system throttle", "8", "Authorization", bearer)
			r.refused(second(r.Publish(ctx, event("1", "b", "9"))), 503, "system throttle")
		})
	}
}
