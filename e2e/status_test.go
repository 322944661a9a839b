package e2e

import (
	"strings"
	"testing"
)

// diagnoses waits for `weir status` to say the first of some words, and then wants the rest.
func (s *server) diagnoses(words ...string) {
	s.t.Helper()
	var status string
	defer func() { s.t.Log(status) }()
	waitFor(s.t, "the status to say: "+words[0], func() bool {
		status = s.weir("status")
		return strings.Contains(status, words[0])
	})
	contains(s.t, status, words...)
}

func TestStatusSaysWhatHoldsWorkBackAndWhatToTry(t *testing.T) {
	t.Parallel()
	t.Run("a rate limit", func(t *testing.T) {
		s := newUser(t).tuned("task_worker_rate_limit=10")
		s.diagnoses("Nothing is holding work back")
		s.startNumbered("double", 600)
		s.diagnoses("shrinking (", "should be empty at", "10/1s", "task_worker_rate_limit", "weir workers set --rate")
		s.weir("workers", "set", "--rate", "10000/1s")
		s.diagnoses("Nothing is holding work back")
	})
	t.Run("a quota", func(t *testing.T) {
		s := onPlan(t, "runs=2/1h")
		s.apply("double", double)
		s.output(s.startNumbered("double", 6)[1])
		s.diagnoses("4 runs have not started", "2/1h", ", in 2h", "higher `runs`")
	})
	t.Run("deactivated workers", func(t *testing.T) {
		s := newUser(t).tuned("task_worker_enabled=false")
		s.startNumbered("double", 5)
		s.diagnoses("5 runs have not started", "task worker is deactivated", "`weir workers activate`")
		s.weir("workers", "activate")
		s.diagnoses("Nothing is holding work back")
		s.weir("workers", "deactivate", "--jobs")
		s.diagnoses("New runs are refused", "job worker is deactivated", "`weir workers activate --jobs`")
	})
}
