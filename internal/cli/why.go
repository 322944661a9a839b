package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir/client"
)

// limitsInWords says what each limit means and what lifts it. %[1]s is its value.
var limitsInWords = map[string]struct{ cause, remedy string }{
	"runs":                     {"the org's plan limits run starts to %[1]s", "A plan with a higher `runs` applies at once."},
	"runsPerSource":            {"the org's plan limits run starts from one source to %[1]s", "A plan with a higher `runsPerSource` applies at once."},
	"stepRate":                 {"the org's plan limits task starts in one run to %[1]s", "A plan with a higher `stepRate` applies at once."},
	"task_worker_rate_limit":   {"this node limits task starts to %[1]s", "`weir workers set --rate` changes that at once."},
	"task_worker_enabled":      {"this node's task worker is deactivated%.0[1]s", "`weir workers activate` turns it on."},
	"max_calls_in_flight":      {"the org has its full share of this node's %[1]s calls in flight", "A higher `max_calls_in_flight` allows more, if what is called can take them."},
	"max_live_run_memory":      {"the runs under way fill this node's %[1]s of memory for runs", "A higher `max_live_run_memory` lets more be under way."},
	"task_worker_thread_count": {"this node is busy with earlier runs, at a thread count of %[1]s", "If the machine has idle cores, raise it with `weir workers set --threads`."},
}

// why says in plain words what a run is doing.
func why(run *client.Run, now time.Time) string {
	var lines []string
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	when := func(t *client.Time) string { return fmt.Sprintf("%s, in %s", clock(t), span(t.Sub(now))) }
	switch run.Status {
	case client.Completed:
		say("It is not waiting: it completed at %s.", clock(run.EndedAt))
	case client.Faulted:
		say("It faulted at %s\n`weir runs retry %s` continues from there.", spellFault(run.Error), run.ID)
	case client.Cancelled:
		say("It is not waiting: it ended at %s (%s).", clock(run.EndedAt), run.Reason)
	case client.Suspended:
		say("It is suspended. `weir runs resume %s` lets it go on.", run.ID)
	case client.Running:
		say("It is running.")
	}
	if hold := run.HeldBy; hold != nil {
		subject, queue := "Its next task waits", "among the ready tasks"
		if run.Status == client.Pending {
			subject, queue = "It has not started", "in line from the source "+run.Source
		}
		words := limitsInWords[hold.Limit]
		say("%s because %s (%s).", subject, fmt.Sprintf(words.cause, hold.Value), hold.Limit)
		if say("It is number %d %s.", hold.Position, queue); hold.EstimatedStart != nil {
			say("It should start at about %s.", when(hold.EstimatedStart))
		}
		say("%s", words.remedy)
	}
	for _, wait := range run.WaitsFor {
		switch wait.For {
		case "time":
			say("%s sleeps until %s.", wait.Task, when(wait.Until))
		case "retry":
			say("%s tries again at %s.", wait.Task, when(wait.Until))
		case "child":
			say("%s waits for the child run %s.", wait.Task, wait.Child)
		case "approval":
			say("%s waits for an approval; `weir approvals` lists it.", wait.Task)
		default:
			say("%s waits for an %s.", wait.Task, wait.For)
		}
	}
	return strings.Join(lines, "\n")
}
