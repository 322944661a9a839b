package e2e

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

func (s *server) bulk(command string) [3]int64 {
	s.t.Helper()
	result := reply[client.BulkResult](s.user, "runs "+command)
	return [3]int64{result.Matched, result.Changed, result.Skipped}
}

func TestRetryingAHundredRunsKeepsALimitOfTwo(t *testing.T) {
	t.Parallel()
	for name, definition := range map[string][2]string{"a key": {"concurrency: {limit: 2}", ""}, "a named limit": {"", "limits: api"}} {
		t.Run(name, func(t *testing.T) {
			var mended atomic.Bool
			var inside, served atomic.Int64
			service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if !mended.Load() {
					w.WriteHeader(http.StatusInternalServerError)
					return
				}
				if n := inside.Add(1); n > 2 {
					t.Errorf("%d calls are under way", n)
				}
				time.Sleep(5 * time.Millisecond)
				inside.Add(-1)
				served.Add(1)
			}))
			defer service.Close()
			s := newUser(t).serve()
			s.weir("limits", "set", "api", "--concurrency", "2")
			s.applyWith("fragile", definition[0], "\ndo: [{send: {call: http, metadata: {weir: {"+definition[1]+"}}, with: {method: post, endpoint: '"+service.URL+"'}}}]")
			ids := s.startNumbered("fragile", 100)
			for _, id := range ids {
				s.ends(id, client.Faulted)
			}
			mended.Store(true)
			equal(t, "the retry", s.bulk("retry --workflow fragile"), [3]int64{100, 100, 0})
			for _, id := range ids {
				s.output(id)
			}
			equal(t, "calls", served.Load(), 100)
		})
	}
}

func TestBulkCancelStartsNothingThatIsDoomed(t *testing.T) {
	t.Parallel()
	s, d := newUser(t).serve(), newDownstream(t)
	s.applyWith("queued", "concurrency: {limit: 3}", d.in(heldCall))
	s.startNumbered("queued", 700)
	d.await("/hold", 3)
	equal(t, "the cancel", s.bulk("cancel --workflow queued"), [3]int64{700, 700, 0})
	equal(t, "calls", len(d.calls("/hold")), 3)
}

func TestBulkVerbsTakeOnlyWhatTheFilterPicks(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	for _, name := range []string{"picked", "spared"} {
		s.apply(name, "\ndo: [{sleep: {wait: PT1H}}]")
	}
	spared := s.start("spared", `{}`)
	s.startNumbered("picked", 300)
	between := time.Now().Format(time.RFC3339Nano)
	s.startNumbered("picked", 7)

	contains(t, s.answers(422, "POST /v1/runs/cancel", `{}`), "there is no filter")
	s.answers(422, "POST /v1/runs/cancel?dryRun=true", `{"all": true}`)
	contains(t, s.fails(2, "runs", "cancel", "--workflow", "", "--status", "waiting"), "--workflow is empty")
	contains(t, s.fails(1, "runs", "retry", "--status", "waiting"), "choose from faulted")
	s.parked(spared, "time")
	contains(t, s.weir("runs", "cancel", "--workflow", "spared", "--dry-run"), "1 would be cancelled", spared)

	equal(t, "the suspension", s.bulk("suspend --workflow picked"), [3]int64{307, 307, 0})
	equal(t, "a dry run of all", s.bulk("cancel --all --dry-run"), [3]int64{308, 308, 0})
	equal(t, "the later ones", s.bulk("resume --since "+between), [3]int64{7, 7, 0})
	equal(t, "the earlier ones", s.bulk("cancel --workflow picked --until "+between), [3]int64{300, 300, 0})
	equal(t, "runs left", len(s.runs(client.RunFilter{Status: "pending,running,waiting"})), 8)
	contains(t, s.weir("audit"), "runs.cancel", "300 runs")
}

func TestBulkVerbsLeaveAnAwaitedChildToItsParent(t *testing.T) {
	t.Parallel()
	s, d := newUser(t).serve(), newDownstream(t)
	s.apply("child", d.in("\ndo: [{send: {call: http, with: {method: post, endpoint: DOWNSTREAM/fail}}}, {sleep: {wait: PT1H}}]"))
	s.apply("parent", "\ndo: [{delegate: {run: {workflow: {namespace: test, name: child, version: 1.0.0}}}}]")
	parent := s.start("parent", `{}`)
	s.ends(parent, client.Faulted)
	d.release()
	equal(t, "the retry", s.bulk("retry --all"), [3]int64{2, 1, 1})
	child := s.parked(parent, "child").Child
	s.parked(child, "time")
	equal(t, "calls", len(d.calls("/fail")), 2)

	equal(t, "the cancel", s.bulk("cancel --all"), [3]int64{1, 1, 0})
	s.ends(parent, client.Cancelled)
	s.ends(child, client.Cancelled)
}
