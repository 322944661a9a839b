package e2e

import (
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite" // to stall the server's commits

	"github.com/weir/weir/client"
)

const startDouble = "POST /v1/workflows/test/double/runs"

// tuned is a server with a tuning.properties of these lines, and the workflow double.
func (u *user) tuned(lines ...string) *server {
	u.t.Helper()
	s := u.serve("--config", u.write("tuning.properties", strings.Join(lines, "\n")))
	s.apply("double", double)
	return s
}

func (s *server) throttledFor(reason string) bool {
	s.t.Helper()
	return slices.Contains(s.status().Throttle.Reasons, reason)
}

func (s *server) allRuns(workflow string) (runs []client.Run) {
	s.t.Helper()
	for cursor := new(""); cursor != nil; {
		page := must(s.api.Runs(s.ctx, client.RunFilter{Workflow: workflow, Cursor: *cursor}))(s.t)
		runs, cursor = append(runs, page.Items...), page.Next
	}
	return runs
}

// refuses waits for a reason to engage, and checks all that shows it. The
// words are those that `weir status` must have.
func (s *server) refuses(reason, setting string, words ...string) {
	s.t.Helper()
	waitFor(s.t, "the throttle to engage for "+reason, func() bool { return s.throttledFor(reason) })
	named := "(" + reason + ")"
	for _, path := range []string{startDouble, startDouble + "/batch"} {
		// The body never comes, so the answer cannot have waited for it.
		refusal := s.announce(path, "Content-Length: 1000000").answer()
		if seconds, _ := strconv.Atoi(refusal.header.Get("Retry-After")); refusal.status != 503 || seconds < 1 || seconds > 30 {
			s.t.Errorf("%s answered %+v", path, refusal)
		}
		contains(s.t, refusal.body, named)
	}
	s.answers(503, "GET /readyz", "", "Authorization", "")
	s.answers(200, "GET /healthz", "", "Authorization", "")
	s.answers(200, "GET /v1/runs?limit=1", "")
	s.answers(200, "GET /v1/workflows/test/double", "")
	s.answers(200, "GET /v1/config", "")
	status := s.weir("status")
	s.t.Log(status)
	contains(s.t, status, append(words, "New work has been refused", named)...)
	s.process.says(fmt.Sprintf(`level=WARN msg="System throttle engaged" reason=%s setting=%s limit=`, reason, setting))
}

// accepts waits for a reason to release, and for a new run to complete.
func (s *server) accepts(reason string) {
	s.t.Helper()
	waitFor(s.t, "the node to be ready", func() bool { return s.request("GET /readyz", "").status == 200 })
	must(time.ParseDuration(s.process.says(`level=INFO msg="System throttle released" reason=` + reason + " lasted=")))(s.t)
	contains(s.t, s.answers(200, startDouble+"?wait=1m", `{"n": 21}`), `"twice":42`)
	contains(s.t, s.weir("throttle"), "new work is accepted")
}

// bystanders starts two runs that wait for approval. What it returns checks the
// writes that a throttled node still takes.
func (s *server) bystanders() (stillServed func()) {
	s.t.Helper()
	s.apply("asks", asks)
	cancelled, approved := s.start("asks", `{}`), s.start("asks", `{}`)
	s.parked(cancelled, "approval")
	s.parked(approved, "approval")
	return func() {
		s.t.Helper()
		equal(s.t, "the cancelled run", must(s.api.Cancel(s.ctx, cancelled))(s.t).Status, client.Cancelled)
		must(s.api.Answer(s.ctx, s.approval().ID, client.Vote{Choice: "approve"}))(s.t)
		s.output(approved)
		s.apply("later", double)
		must(s.api.PutSecret(s.ctx, "later", "text"))(s.t)
		s.answers(200, "PUT /workflow_engine/workers/rate_limit", `{"rateLimit": 0}`)
		s.answers(503, "GET /readyz", "") // or else all this proves nothing
	}
}

func TestHeavyRunsEngageTheThrottleUntilTheyAreDone(t *testing.T) {
	s := newUser(t).tuned("systemThrottle.maximumTaskQueueSize=20", "systemThrottle.maximumTaskWait=200ms")
	stillServed := s.bystanders()
	s.apply("heavy", `
do:
  - sum: {set: '${ .n + reduce range(20000) as $i (0; . + $i) }'}`)
	// The backlog is sized to last about three seconds on whatever machine this is.
	began := time.Now()
	s.output(s.startNumbered("heavy", 20)[19])
	ids := s.startNumbered("heavy", min(client.MaxBatch, max(200, int(20*3*time.Second/time.Since(began)))))

	s.refuses("load", "systemThrottle.maximumTaskQueueSize", "20 tasks", "--threads", "runs have not started")
	stillServed()
	s.accepts("load")
	for n, id := range ids {
		sameJSON(t, s.output(id), strconv.Itoa(199990000+n))
	}
}

func TestMemoryEngagesTheThrottleUntilItIsFreed(t *testing.T) {
	d := newDownstream(t)
	s := newUser(t).tuned("systemThrottle.maximumMemory=128MiB", "max_live_run_memory=1GiB")
	stillServed := s.bystanders()
	s.apply("large", d.in(`
do:
  - grow: {set: {n: '${ .n }', text: '${ "x" * 8000000 }'}}`+strings.TrimPrefix(heldCall, "\ndo:")))
	ids := s.startNumbered("large", 16)
	d.await("/hold", len(ids))

	s.refuses("memory", "systemThrottle.maximumMemory", "128 MiB", "max_live_run_memory")
	stillServed()
	d.release()
	for _, id := range ids {
		s.output(id)
	}
	s.accepts("memory")
}

func TestStalledCommitEngagesTheThrottleWhileItLasts(t *testing.T) {
	t.Parallel()
	s := newUser(t).tuned("systemThrottle.maximumCommitTime=500ms")
	rival := must(sql.Open("sqlite", s.path("weir-data/weir.db")+"?_txlock=immediate&_pragma=busy_timeout(10000)"))(t)
	defer rival.Close()
	lock := must(rival.BeginTx(s.ctx, nil))(t)
	stalled := s.launch("start", "double", "--input", `{"n": 4}`, "--wait")

	s.refuses("store", "systemThrottle.maximumCommitTime", "500ms", "disk")
	equal(t, "acknowledged before it was stored", stalled.ended(), false)
	check(t, lock.Rollback())
	sameJSON(t, stalled.exits(0).stdout.String(), `{"twice": 8}`)
	s.accepts("store")
}

func TestNodeThatBootsThrottledDoesSoEachTime(t *testing.T) {
	t.Parallel()
	s := newUser(t).tuned("systemThrottle.pausePickups=true")
	s.refuses("startup", "systemThrottle.pausePickups", "systemThrottle.pausePickups", "weir throttle restart")
	contains(t, s.weir("throttle", "restart"), "new work is accepted")
	s.accepts("startup")
	stillServed := s.bystanders()

	s.stop()
	s.boot()
	s.refuses("startup", "systemThrottle.pausePickups")
	stillServed()
}

func TestPauseLastsAcrossRestartsUntilItIsLifted(t *testing.T) {
	t.Parallel()
	s := newUser(t).tuned()
	stillServed := s.bystanders()
	contains(t, s.weir("throttle", "pause"), "(manual)", "weir throttle restart")
	s.refuses("manual", `"weir throttle pause"`, "an operator paused", "weir throttle restart")
	s.crash()
	s.refuses("manual", `"weir throttle pause"`)
	stillServed()

	patient := s.launch("start", "double", "--input", `{"n": 4}`, "--wait")
	patient.says("trying again in")
	patient.kill()
	equal(t, "runs of refused starts", len(s.allRuns("test/double")), 0)
	s.weir("throttle", "restart")
	s.accepts("manual")
	s.crash()
	s.answers(200, "GET /readyz", "")
}

func TestRetryRefusedWhileThrottledUsesNoAttempt(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).tuned()
	s.apply("fails", d.in(strings.Replace(oneCall, "/send/", "/fail/", 1)))
	id := s.ends(s.start("fails", `{"n": 1}`), client.Faulted).ID
	d.release()

	s.weir("throttle", "pause")
	s.api.Patience = 0
	for range 3 {
		_, err := s.api.Retry(s.ctx, id)
		if p, ok := errors.AsType[*client.Problem](err); !ok || p.Status != http.StatusServiceUnavailable || p.RetryAfter < 1 {
			t.Fatalf("the retry returned %#v", err)
		}
	}
	equal(t, "the run", s.run(id).Status, client.Faulted)
	equal(t, "calls", len(d.calls("/")), 1)

	s.weir("throttle", "restart")
	s.weir("runs", "retry", id)
	s.output(id)
	var attempts []string
	for _, task := range s.tasks(id) {
		attempts = append(attempts, fmt.Sprint(task.Attempt, " ", task.Status))
	}
	equal(t, "attempts", attempts, []string{"1 faulted", "2 completed"})
	equal(t, "calls", len(d.calls("/")), 2)
}

func TestDrainWaitsForActiveRunsAndNotForParkedOnes(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).tuned()
	stillServed := s.bystanders()
	s.apply("held", d.in(heldThenAfter))
	ids := s.startNumbered("held", 3)
	d.await("/hold", 3)

	drain := s.launch("throttle", "drain")
	equal(t, "active runs", drain.says("Draining: "), "3")
	s.refuses("manual", `"weir throttle pause"`)
	s.weir("workers", "deactivate")
	d.release()
	drain.says("weir workers activate")
	s.weir("workers", "activate")
	contains(t, drain.exits(0).stdout.String(), "Drained", "weir throttle restart")
	for _, id := range ids {
		equal(t, "a run once drained", s.run(id).Status, client.Completed)
	}
	stillServed()
}
