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
	"steward":                  {"the node that keeps the cluster's limits does not answer%.0[1]s", "Another takes over within seconds."},
	"task_worker_thread_count": {"this node is busy with earlier runs, at a thread count of %[1]s", "If the machine has idle cores, raise it with `weir workers set --threads`."},
}

// holdInWords says what holds a run, and what lifts that.
func holdInWords(hold *client.Hold) (cause, remedy string) {
	limit := "the limit " + hold.Limit
	switch {
	case hold.Paused == "operator":
		return "an operator has paused " + limit + forKey(hold), fmt.Sprintf("`weir limits resume %s` lifts that.", hold.Limit)
	case hold.Paused != "":
		return "the downstream asked callers to stay away, which pauses " + limit + forKey(hold), "It goes on by itself, and uses no retry attempt."
	case hold.Named:
		return fmt.Sprintf("%s allows %s%s", limit, hold.Value, forKey(hold)), fmt.Sprintf("`weir limits get %[1]s` shows its use, and `weir limits set %[1]s` changes it at once.", hold.Limit)
	case hold.Limit == "concurrency":
		return fmt.Sprintf("the concurrency rule %s allows %s at once%s", hold.Scope, hold.Value, forKey(hold)), "A new version of the workflow with a higher `limit` applies at once."
	case hold.Limit == "debounce":
		return "the workflow's debounce waits for a quiet period" + forKey(hold), "A later run with the same key would take its place."
	}
	words := limitsInWords[hold.Limit]
	return fmt.Sprintf(words.cause+" (%[2]s)", hold.Value, hold.Limit), words.remedy
}

func forKey(hold *client.Hold) string {
	if hold.Key == "" {
		return ""
	}
	return fmt.Sprintf(" for the key %q", shorten(hold.Key, 60))
}

// ending says why a cancelled run was cancelled.
func ending(run *client.Run) string {
	if run.InFavourOf == "" {
		return run.Reason
	}
	return run.Reason + " in favour of " + run.InFavourOf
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
		say("It is not waiting: it ended at %s (%s).", clock(run.EndedAt), ending(run))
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
		if hold.Named || hold.Limit == "concurrency" {
			queue = "in line"
		}
		cause, remedy := holdInWords(hold)
		if say("%s because %s.", subject, cause); len(hold.Holders) > 0 {
			say("The slots are held by %s.", strings.Join(hold.Holders, ", "))
		}
		if hold.Named || hold.Limit != "debounce" && hold.Limit != "steward" {
			say("It is number %d %s.", hold.Position, queue)
		}
		if hold.EstimatedStart != nil {
			say("It should start at about %s.", when(hold.EstimatedStart))
		}
		say("%s", remedy)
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
