package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/flow"
)

// throttleAdvice says what to try for each reason.
var throttleAdvice = map[string]string{
	"load":    "It releases as the backlog clears. If the machine has idle cores, try a higher `weir workers set --threads`; to take longer bursts, raise systemThrottle.maximumTaskWait.",
	"memory":  "Try a lower max_live_run_memory or max_calls_in_flight, or give the node more memory and raise systemThrottle.maximumMemory.",
	"disk":    "Free some space on the data folder's disk; it then releases by itself.",
	"store":   "Look at the data folder's disk, or at PostgreSQL if the store is there; it releases by itself when commits succeed and are quick again.",
	"startup": "`weir throttle restart` lifts it until the next boot.",
	"manual":  "`weir throttle restart` lifts it.",
}

func throttleInWords(throttle *client.Throttle) (lines []string) {
	for _, d := range throttle.Details {
		cause := fmt.Sprintf("%s, and %s is %s", d.Current, d.Setting, d.Limit)
		switch {
		case d.Reason == "manual":
			cause = "an operator paused pickups"
		case d.Reason == "startup":
			cause = "the node booted with " + d.Setting + " on"
		case d.Reason == "memory":
			cause = "the process uses " + cause
		case strings.HasPrefix(d.Current, flow.CommitsFail): // no setting helps with that
			cause = d.Current
		}
		lines = append(lines, fmt.Sprintf("New work has been refused for %s (%s): %s.", span(time.Since(d.Since.Time)), d.Reason, cause), throttleAdvice[d.Reason])
	}
	return lines
}

// diagnose says what holds work back, where the backlog is heading and what to try.
func diagnose(s *client.Status, limits []client.Limit) []string {
	lines := throttleInWords(&s.Throttle)
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	if !s.Workers.JobWorker.Running {
		say("New runs are refused because the job worker is deactivated. `weir workers activate --jobs` turns it on.")
	}
	if s.Delivery.Deferred > 0 {
		lines = append(lines, deferredInWords(&s.Delivery))
	}
	for _, l := range limits {
		if l.Waiting > 0 {
			say("%s tasks wait for the limit %s. `weir limits get %[2]s` says more.", humanize.Comma(l.Waiting), l.Name)
		}
	}
	b, hold := s.Backlog, s.Backlog.HeldBy
	if hold == nil || s.Runs.Pending == 0 { // the disk is a commit behind the count
		switch {
		case s.Tasks.Ready > 0 && !s.Workers.TaskWorker.Running:
			say("%s tasks wait because the task worker is deactivated. `weir workers activate` turns it on.", humanize.Comma(s.Tasks.Ready))
		case s.Tasks.Ready > 0 && s.RateLimit.RateLimit > 0:
			say("%s tasks wait for the task rate limit. `weir workers set --rate` changes it at once.", humanize.Comma(s.Tasks.Ready))
		case s.Tasks.Ready > 0:
			say("%s tasks wait for calls in flight to end. A higher max_calls_in_flight allows more.", humanize.Comma(s.Tasks.Ready))
		case len(lines) == 0:
			say("Nothing is holding work back.")
		}
		return lines
	}
	if slices.Contains(s.Throttle.Reasons, "store") { // whatever seems to hold them, no setting or forecast applies
		say("%s runs have not started. They are stored, and wait for commits to go through.", humanize.Comma(s.Runs.Pending))
		return lines
	}
	cause, remedy := holdInWords(hold)
	say("%s runs have not started, because %s.", humanize.Comma(s.Runs.Pending), cause)
	rates := fmt.Sprintf("%s arrive and %s start each second", humanize.CommafWithDigits(b.Arriving, 1), humanize.CommafWithDigits(b.Starting, 1))
	switch {
	case b.EmptyAt != nil && b.Starting < 0.1: // as between the bursts of a quota
		say("The backlog is not growing, and should be empty at about %s, in %s.", clock(b.EmptyAt), span(time.Until(b.EmptyAt.Time)))
	case b.EmptyAt != nil:
		say("The backlog is shrinking (%s), and should be empty at about %s, in %s.", rates, clock(b.EmptyAt), span(time.Until(b.EmptyAt.Time)))
	case b.Arriving > b.Starting && s.Throttle.Engaged:
		say("The backlog was growing until the throttle engaged (of late, %s).", rates)
	case b.Arriving > b.Starting:
		say("The backlog is growing (%s), so at this rate it will not empty.", rates)
	default:
		say("The backlog is neither growing nor shrinking (%s).", rates)
	}
	if at := hold.EstimatedStart; b.EmptyAt == nil && at != nil {
		say("The last of those now waiting should start at about %s, in %s.", clock(at), span(time.Until(at.Time)))
	}
	return append(lines, remedy)
}
