package trigger_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/trigger/sink"
)

// A receiver is a sink on loopback, which answers with its status, or with 0 not at all.
type receiver struct {
	*httptest.Server
	mu     sync.Mutex
	status int
	got    []string
}

func newReceiver(t *testing.T, status int) *receiver {
	s := &receiver{status: status}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var event struct{ Type, Subject string }
		check(json.NewDecoder(request.Body).Decode(&event))
		s.mu.Lock()
		status := s.status
		if status == http.StatusOK && request.Header.Get("Content-Type") == client.EventType {
			s.got = append(s.got, strings.TrimSpace(fmt.Sprint(event.Subject, " ", event.Type, " ", request.Header.Get("Authorization"))))
		}
		if s.mu.Unlock(); status == 0 {
			<-request.Context().Done()
			return
		}
		w.WriteHeader(status)
		fmt.Fprint(w, request.URL, " ", request.Header.Get("Authorization"))
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *receiver) answer(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = status
}

func (s *receiver) events() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.got)
}

func (r *rig) awaitOutbox(c *client.Client, done func(*client.Outbox) bool) *client.Outbox {
	r.t.Helper()
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		if outbox := must(c.Outbox(ctx)); done(outbox) {
			return outbox
		} else if time.Now().After(deadline) {
			r.t.Fatalf("the outbox stays at %+v", outbox)
		}
	}
}

func empty(o *client.Outbox) bool   { return o.Backlog == 0 }
func failing(o *client.Outbox) bool { return o.LastError != nil }

func TestSinkGetsEventsInOrderAfterAnOutageAndARestart(t *testing.T) {
	s, r := newReceiver(t, http.StatusBadGateway), newRig(t)
	defer func() { r.stop() }()
	must(r.PutSecret(ctx, "bearer", json.RawMessage(`"the-bearer-token"`)))
	must(r.PutSink(ctx, client.Sink{URL: s.URL + "/private-path?key=private-query", Secret: "bearer"}))
	r.apply("w", 1, "use: {secrets: [bearer]}\n"+echo)
	var want []string
	for range 40 {
		run := must(r.Start(ctx, "t/w", nil, client.StartOptions{Wait: time.Minute}))
		for _, what := range []string{"started", "completed"} {
			want = append(want, run.ID+" io.serverlessworkflow.workflow."+what+".v1 Bearer the-bearer-token")
		}
	}
	outbox := r.awaitOutbox(r.Client, failing)
	r.contains(outbox.LastError.Message, "502")
	if text := outbox.LastError.Message; outbox.Backlog != 80 || strings.Contains(text, "private") || strings.Contains(text, "the-bearer-token") {
		t.Errorf("backlog %d, error %q", outbox.Backlog, text)
	}
	r.stop()
	s.answer(http.StatusOK)
	r.boot()
	r.awaitOutbox(r.Client, empty)
	r.equal(s.events(), want)
}

func TestOneOrgsSinkIsGuardedAndDelaysNoOther(t *testing.T) {
	silent, live, r := newReceiver(t, 0), newReceiver(t, http.StatusOK), newRig(t)
	defer r.stop()
	other := r.member("other", "admin")
	must(r.PutSink(ctx, client.Sink{URL: silent.URL}))
	must(other.PutSink(ctx, client.Sink{URL: live.URL}))
	r.apply("w", 1, echo)
	_, _, err := r.node.Catalog.Apply(r.caller("other").Org, definition("w", 1, echo))
	check(err)
	for _, c := range []*client.Client{r.Client, other} {
		must(c.Start(ctx, "t/w", nil, client.StartOptions{Wait: time.Minute}))
	}
	r.contains(r.awaitOutbox(other, failing).LastError.Message, "egress")
	r.equal(len(live.events()), 0)
	must(r.node.Directory.PutOrg(r.caller(""), "other", []byte(`{"egress": ["127.0.0.0/8"]}`)))
	r.awaitOutbox(other, empty)
	r.equal([]any{len(live.events()), must(r.Outbox(ctx)).Backlog}, []any{2, int64(2)})
}

func TestBacklogIsBounded(t *testing.T) {
	for _, bound := range []sink.Bound{{Events: 3, Bytes: 1000}, {Events: 1000, Bytes: 3 * int64(len(`{"subject":"0"}`))}} {
		s, r := newReceiver(t, http.StatusOK), newRig(t)
		r.node.Sinks.Close()
		must(r.PutSink(ctx, client.Sink{URL: s.URL}))
		var ops store.Ops
		for n := range 10 {
			ops.PostOutgoing(r.caller("").Org.ID, fmt.Appendf(nil, `{"subject":"%d"}`, n))
		}
		check(r.node.Store.Commit(&ops))
		r.node.Sinks = sink.New(r.node.Engine, bound)
		r.node.Sinks.Serve()
		dropped := r.awaitOutbox(r.Client, empty).Dropped
		r.stop()
		r.equal([]any{dropped, s.events()}, []any{int64(7), []string{"7", "8", "9"}})
	}
}
