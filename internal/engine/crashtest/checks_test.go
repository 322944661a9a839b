package crashtest

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
)

// A record is a run with its history.
type record struct {
	client.Run
	org   string
	tasks []client.Task
}

// label tells a run from the others of a workload, which its id would not do from one life to the next.
func (r record) label() string { return fmt.Sprintf("%s %s %s", r.org, r.Workflow, r.Input) }

func (n *node) runs() map[string]record {
	runs := map[string]record{}
	for _, name := range []string{directory.DefaultOrg, metered} {
		for _, run := range must(n.Runs(n.org(name), client.RunFilter{Limit: 1000})).Items {
			r := record{Run: run, org: name}
			if run.Workflow != "test/quick" || name == metered { // the staged runs' histories would double the test's time
				r.tasks = must(n.Tasks(n.org(name), run.ID, "")).Items
			}
			runs[run.ID] = r
		}
	}
	return runs
}

// An outcome is all of a run that a crash must not change.
type outcome struct{ ending, inFavourOf, output, fault, tasks string }

// outcomes are by label.
type outcomes map[string]outcome

func (n *node) outcomes(runs map[string]record) outcomes {
	all := outcomes{}
	for _, r := range runs {
		var tasks []string
		for _, task := range r.tasks {
			// Whether the flaky call's one failure is recorded depends on the crash.
			if task.Name != "flaky" && task.Status != "interrupted" {
				tasks = append(tasks, fmt.Sprintf("%s %d %s %s", task.Path, task.Attempt, task.Status, n.withoutIDs(task)))
			}
		}
		slices.Sort(tasks)
		if _, twice := all[r.label()]; twice {
			n.t.Errorf("%.100s was started twice", r.label())
		}
		all[r.label()] = outcome{cmp.Or(r.Reason, r.Status), string(runs[r.InFavourOf].Input), string(r.Output), fmt.Sprint(r.Error), strings.Join(tasks, "\n")}
	}
	return all
}

func (n *node) withoutIDs(task client.Task) string {
	if task.Child == "" {
		return string(task.Output)
	}
	return strings.ReplaceAll(string(task.Output), task.Child, "the child")
}

// recordedCalls returns the paths of the calls whose answers are on disk.
func (n *node) recordedCalls() map[string]bool {
	paths := map[string]bool{}
	for _, r := range n.runs() {
		for _, task := range r.tasks {
			var answer struct{ Path string }
			if json.Unmarshal(task.Output, &answer) == nil {
				paths[answer.Path] = true
			}
		}
	}
	return paths
}

func (n *node) checkAcknowledged(runs map[string]record) {
	for story, p := range n.world.snapshot().progress {
		for _, id := range p.runs {
			if r, found := runs[id]; !found || !r.Ended() {
				n.t.Errorf("an acknowledged run of %s is %s, held by %+v", story, cmp.Or(r.Status, "lost"), r.HeldBy)
			}
		}
	}
}

func (n *node) checkCalls() {
	keys, paths, passedOn := map[string]string{}, map[string]string{}, map[string]bool{}
	for _, c := range n.world.snapshot().calls {
		if c.key == "" || cmp.Or(keys[c.path], c.key) != c.key || cmp.Or(paths[c.key], c.path) != c.path {
			n.t.Errorf("%s came with the key %q, and before with %q; that key came before with %q", c.path, c.key, keys[c.path], paths[c.key])
		}
		if passedOn[c.path] {
			n.t.Errorf("%s was called again after its answer had been acted on", c.path)
		}
		if strings.HasPrefix(c.path, "/secret/") && c.token != secret {
			n.t.Errorf("%s came with the token %q", c.path, c.token)
		}
		keys[c.path], paths[c.key], passedOn[c.after] = c.key, c.path, true
	}
}

// A span is a time for which something counts against a limit.
type span struct{ from, until time.Time }

func (n *node) checkAtMost(limit int, what string, spans []span) {
	for _, s := range spans {
		count := 0
		for _, other := range spans {
			if !other.from.After(s.from) && other.until.After(s.from) {
				count++
			}
		}
		if count > limit {
			n.t.Errorf("%d %s at %v, over the limit of %d", count, what, s.from.Sub(epoch), limit)
			return
		}
	}
}

func (n *node) checkLimits(runs map[string]record) {
	var sent, apiSent, apiInFlight, starts []span
	for _, c := range n.world.snapshot().calls {
		second := span{c.began, c.began.Add(time.Second)}
		if sent = append(sent, second); strings.HasPrefix(c.path, "/api/") {
			apiSent, apiInFlight = append(apiSent, second), append(apiInFlight, span{c.began, c.ended})
		}
	}
	n.checkAtMost(apiRate, "calls in the named limit's window", apiSent)
	n.checkAtMost(apiSlots, "calls in flight under the named limit", apiInFlight)

	var taskStarts []span
	holders := map[string][]span{}
	for _, r := range runs {
		if r.StartedAt == nil || !r.Ended() {
			continue
		}
		for _, task := range r.tasks {
			if !slices.Contains([]string{"do", "for", "fork", "try"}, task.Kind) {
				taskStarts = append(taskStarts, span{task.StartedAt.Time, task.StartedAt.Add(time.Second)})
			}
		}
		if r.org == metered {
			starts = append(starts, span{r.StartedAt.Time, r.StartedAt.Add(quotaPeriod)})
		} else if key := slotOf(r); key != "" {
			holders[key] = append(holders[key], span{r.StartedAt.Time, r.EndedAt.Time})
		}
	}
	n.checkAtMost(quotaRuns, "runs in the quota's window", starts)
	for key, spans := range holders {
		n.checkAtMost(1, "runs on the key "+key, spans)
	}
	if rate := n.load.taskRate; rate > 0 {
		n.checkAtMost(rate, "calls in the task limit's window", sent)
		n.checkAtMost(rate, "tasks in the task limit's window", taskStarts)
	}
}

// slotOf names the key that a run has to itself, if any.
func slotOf(r record) string {
	var input struct {
		N    int
		Name string
	}
	_ = json.Unmarshal(r.Input, &input) // a burst's input is a list
	switch name := strings.TrimPrefix(r.Workflow, "test/"); {
	case name == "queue":
		return fmt.Sprint(name, input.N%2)
	case name == "parent" || input.Name == "loose": // the awaited child borrows
		return "family"
	case name == "skip" || name == "replace" || name == "expire":
		return name
	}
	return ""
}

func (n *node) checkNothingLeft() {
	db := must(sql.Open("sqlite", filepath.Join(n.folder, storeFile)))
	defer db.Close()
	for _, rows := range []string{
		"slots", "waiters", "inbox", "bursts", "staged", "listeners", "approvals WHERE open", "runs WHERE lane IS NOT NULL OR wake_at IS NOT NULL",
	} {
		var left int
		if check(db.QueryRowContext(n.t.Context(), "SELECT count(*) FROM "+rows).Scan(&left)); left > 0 {
			n.t.Errorf("%d rows are left in %s", left, rows)
		}
	}
	home := n.org(directory.DefaultOrg)
	uses := []client.LimitUse{must(n.LimitUse(home, "api"))}
	for _, rule := range must(n.Concurrency(home)) {
		uses = append(uses, rule.LimitUse)
	}
	if slices.ContainsFunc(uses, func(use client.LimitUse) bool { return use.Holding+use.Waiting > 0 }) || n.ActiveRuns() > 0 {
		n.t.Errorf("memory still counts %+v, and %d runs", uses, n.ActiveRuns())
	}
}
