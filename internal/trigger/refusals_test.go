package trigger_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/store"
)

func TestASinkThatRefusesSomeEventsGetsTheRestAndOneThatRefusesAllLosesNone(t *testing.T) {
	var broken atomic.Bool
	broken.Store(true)
	got := make(chan int, 100)
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var event struct{ N int }
		if check(json.NewDecoder(request.Body).Decode(&event)); broken.Load() || event.N == 1 || event.N == 2 {
			w.WriteHeader(http.StatusUnprocessableEntity)
		} else {
			got <- event.N
		}
	}))
	defer s.Close()
	r := newRig(t)
	defer r.stop()
	must(r.PutSink(ctx, client.Sink{URL: s.URL}))
	var ops store.Ops
	org := r.caller("").Org.ID
	for n := range 5 {
		ops.PostOutgoing(org, fmt.Appendf(nil, `{"n":%d}`, n))
	}
	check(r.node.Store.Commit(&ops))
	r.node.Sinks.Wake(org)
	outbox := r.awaitOutbox(r.Client, failing)
	r.equal([]int64{outbox.Backlog, outbox.Dropped}, []int64{5, 0})

	broken.Store(false)
	r.equal([]int64{r.awaitOutbox(r.Client, empty).Dropped, int64(len(got))}, []int64{2, 3})
}

func TestThrottledSignedHookIsRefusedUnread(t *testing.T) {
	inRig(t, func(r *rig) {
		r.hook(client.HookSpec{Workflow: "w", Verify: client.VerifyGitHub})
		r.pause(true)
		request, reply := httptest.NewRequest(http.MethodPost, hookPath, iotest.ErrReader(errors.New("the body was read"))), httptest.NewRecorder()
		request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%064d", 0))
		r.handler.ServeHTTP(reply, request)
		r.equal(reply.Code, http.StatusServiceUnavailable)
	})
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
