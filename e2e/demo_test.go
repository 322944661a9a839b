package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/client"
)

func TestTheDemoShowsThrottlingAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	u := newUser(t)
	demo := u.with("TMPDIR="+scratch, "WEIR_DATA=real", "WEIR_LISTEN=not-an-address").launch("demo")
	waitFor(t, "the system throttle", func() bool {
		return demo.ended() || strings.Contains(demo.stdout.String(), "throttle is engaged (load)")
	})
	told := demo.stdout.String()
	contains(t, told+demo.stderr.String(), "Open the console: http://127.0.0.1:", "A storm of 500 alerts")
	if strings.Contains(told, "failed") || demo.ended() {
		t.Fatal(told)
	}
	visitor := u.with(regexp.MustCompile(`WEIR_DATA=.*`).FindString(told))
	equal(t, "what holds the backlog", decode[client.Status](t, visitor.weir("status", "--json")).Backlog.HeldBy.Limit, "task_worker_rate_limit")
	visitor.weir("workers", "set", "--rate", "2000/1s")
	for _, name := range []string{"triage", "remediate", "rollout", "intake"} {
		waitFor(t, name+" to complete", func() bool {
			return len(decode[client.Page[client.Run]](t, visitor.weir("runs", "--json", "--workflow", name, "--status", "completed")).Items) > 0
		})
	}
	equal(t, "the approval", visitor.approval().Workflow, "examples/review")

	check(t, demo.Process.Signal(os.Interrupt))
	demo.exits(0)
	equal(t, "files left", len(must(os.ReadDir(scratch))(t))+len(must(os.ReadDir(u.home))(t)), 0)
}
