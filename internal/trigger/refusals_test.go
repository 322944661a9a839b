package trigger_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/store"
)

// A pickySink answers each numbered event as a function says, and keeps those that it takes.
type pickySink struct {
	mu     sync.Mutex
	status func(n int) int
	tries  int
	got    []int
}

func (r *rig) pickySink(status func(n int) int) *pickySink {
	p := &pickySink{status: status}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var event struct{ N int }
		check(json.NewDecoder(request.Body).Decode(&event))
		p.mu.Lock()
		defer p.mu.Unlock()
		status := p.status(event.N)
		if p.tries++; status == http.StatusOK {
			p.got = append(p.got, event.N)
		}
		w.WriteHeader(status)
	}))
	r.t.Cleanup(s.Close)
	must(r.PutSink(ctx, client.Sink{URL: s.URL}))
	return p
}

func (p *pickySink) answer(status func(n int) int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status = status
}

func (p *pickySink) seen() (tries int, got []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tries, slices.Clone(p.got)
}

// fails answers some events with a status, or all of them if none is named.
func fails(status int, events ...int) func(int) int {
	return func(n int) int {
		if len(events) == 0 || slices.Contains(events, n) {
			return status
		}
		return http.StatusOK
	}
}

func (r *rig) queue(events ...int) {
	var ops store.Ops
	org := r.caller("").Org.ID
	for _, n := range events {
		ops.PostOutgoing(org, fmt.Appendf(nil, `{"n":%d}`, n))
	}
	check(r.node.Store.Commit(&ops))
	r.node.Sinks.Wake(org)
}

func TestASinkThatRefusesSomeEventsGetsTheRestAndOneThatRefusesAllLosesNone(t *testing.T) {
	r := newRig(t)
	defer r.stop()
	s := r.pickySink(fails(http.StatusUnprocessableEntity))
	r.queue(0, 1, 2, 3, 4)
	outbox := r.awaitOutbox(r.Client, failing)
	r.equal([]int64{outbox.Backlog, outbox.Dropped}, []int64{5, 0})

	s.answer(fails(http.StatusUnprocessableEntity, 1, 2))
	r.equal(r.awaitOutbox(r.Client, empty).Dropped, int64(2))
	_, got := s.seen()
	r.equal(slices.Sorted(slices.Values(got)), []int{0, 3, 4})
}

func TestAnEventThatASinkAlwaysFailsIsKeptAndHoldsUpNoOther(t *testing.T) {
	r := newRig(t)
	defer func() { r.stop() }()
	s := r.pickySink(fails(http.StatusInternalServerError, 1, 2, 6))
	r.queue(0, 1, 2, 3, 4)
	r.contains(r.awaitOutbox(r.Client, func(o *client.Outbox) bool { return o.Backlog == 2 }).LastError.Message, "500")
	r.stop()
	r.boot()
	r.queue(5, 6, 7)
	r.awaitOutbox(r.Client, func(o *client.Outbox) bool { return o.Backlog == 3 })

	s.answer(fails(http.StatusOK))
	r.equal(r.awaitOutbox(r.Client, empty).Dropped, int64(0))
	_, got := s.seen()
	r.equal([][]int{got[:5], slices.Sorted(slices.Values(got[5:]))}, [][]int{{0, 3, 4, 5, 7}, {1, 2, 6}})
}

func TestAnOutageThatOutlastsThePatienceKeepsTheOrder(t *testing.T) {
	r := newRig(t)
	defer r.stop()
	s := r.pickySink(fails(http.StatusBadGateway))
	r.queue(0, 1, 2)
	r.eventually("the later events have been tried", func() bool { tries, _ := s.seen(); return tries >= 6 && tries%3 == 0 })
	s.answer(fails(http.StatusOK))
	r.awaitOutbox(r.Client, empty)
	_, got := s.seen()
	r.equal(got, []int{0, 1, 2})
}

// unread returns the status for a body that cannot be read: 408 if that was tried.
func (r *rig) unread(path string, header ...string) int {
	request, reply := httptest.NewRequest(http.MethodPost, path, iotest.ErrReader(errors.New("the body was read"))), httptest.NewRecorder()
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	r.handler.ServeHTTP(reply, request)
	return reply.Code
}

func TestThrottledSignedHookIsRefusedUnread(t *testing.T) {
	inRig(t, func(r *rig) {
		r.hook(client.HookSpec{Workflow: "w", Verify: client.VerifyGitHub})
		r.pause(true)
		r.equal(r.unread(hookPath, "X-Hub-Signature-256", fmt.Sprintf("sha256=%064d", 0)), http.StatusServiceUnavailable)
	})
}

func TestThrottledEventIsRefusedUnreadUnlessItsDataCouldMatter(t *testing.T) {
	const onB, refused, read = "schedule: {on: {one: {with: {type: b}}}}\n", http.StatusServiceUnavailable, http.StatusRequestTimeout
	for name, c := range map[string]struct {
		on, other, id string
		running       bool
		want          int
	}{
		"it only starts a run":       {on: onB, want: refused},
		"no listener is running":     {on: onB, other: waitsB, want: refused},
		"a run listens":              {on: onB, other: waitsB, running: true, want: read},
		"a listener may correlate":   {on: onB, other: "do: [{l: {listen: {to: {one: {with: {type: b}, correlate: {k: {from: .data.k}}}}}}}]", want: read},
		"it is a duplicate":          {on: onB, id: "first", want: read},
		"it starts nothing":          {want: read},
		"the trigger tests its data": {on: "schedule: {on: {one: {with: {type: b, data: '${ . == null }'}}}}\n", want: read},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				bearer := "Bearer " + r.hook(client.HookSpec{EventType: "b"})
				r.accepted("1", "Authorization", bearer, "Idempotency-Key", "first")
				source := must(r.Events(ctx, 1, "")).Items[0].Source
				if r.apply("w", 2, c.on+echo); c.other != "" {
					r.apply("other", 1, c.other)
				}
				if c.running {
					r.begin("other")
				}
				r.pause(true)
				id := cmp.Or(c.id, "second")
				r.equal(r.unread(hookPath, "Authorization", bearer, "Idempotency-Key", id), c.want)
				r.equal(r.unread("/v1/events", "Authorization", "Bearer "+adminToken, "Content-Type", "application/json",
					"ce-specversion", "1.0", "ce-type", "b", "ce-source", source, "ce-id", id), c.want)
			})
		})
	}
}

func TestPickupSetsAsideATableWhoseHeaderIsInAnotherCase(t *testing.T) {
	inRig(t, func(r *rig) {
		in := r.inbox()
		r.apply("w", 2, "do: [{s: {set: {skus: '${ [.content[].sku] }'}}}]")
		in.put("bad.csv", "SKU,qty\n007,2\n")
		in.put("good.csv", "sku,Qty\n007,2\n")
		pass(settled)
		r.equal(len(r.files()), 1)
		r.contains(string(must(os.ReadFile(in.glob("failed/*.reason.txt")[0]))), `"SKU"`)
	})
}
