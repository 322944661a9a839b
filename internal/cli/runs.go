package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

func runsCommand() *cobra.Command {
	cmd := listRunsCommand("runs", "List, inspect and steer runs")
	cmd.AddCommand(
		listRunsCommand("list", "List runs, newest first"),
		remoteCommand(&cobra.Command{Use: "get ID", Aliases: []string{"show"}, Short: "Show a run", Args: cobra.ExactArgs(1)}, getRun),
		remoteCommand(&cobra.Command{Use: "tasks ID", Short: "List a run's tasks", Args: cobra.ExactArgs(1)}, listTasks),
		remoteCommand(&cobra.Command{Use: "why ID", Short: "Say why a run waits", Args: cobra.ExactArgs(1)}, func(r *remote, args []string) error {
			run, err := r.Run(r.ctx, args[0], 0)
			return show(r, run, err, func(run *client.Run) { fmt.Fprintln(r.out, printable(why(run, time.Now()), "\n")) })
		}),
		remoteCommand(&cobra.Command{Use: "wait ID", Short: "Wait for a run to end, and print its output", Args: cobra.ExactArgs(1)},
			func(r *remote, args []string) error { return awaitRun(r, &client.Run{ID: args[0]}) }),
		steerCommand(client.Cancel, "cancelled", "Cancel runs, and the children that they await", (*client.Client).Cancel),
		steerCommand(client.Suspend, "suspended", "Start no more of the runs' tasks", (*client.Client).Suspend),
		steerCommand(client.Resume, "resumed", "Let suspended runs go on", (*client.Client).Resume),
		steerCommand(client.Retry, "retried", "Continue faulted runs from the task that failed", (*client.Client).Retry),
		exportCommand(),
	)
	return cmd
}

func listRunsCommand(use, short string) *cobra.Command {
	var filter client.RunFilter
	cmd := remoteCommand(&cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}, func(r *remote, _ []string) error {
		page, err := r.Runs(r.ctx, filter)
		return show(r, page, err, func(page *client.Page[client.Run]) {
			list(r, page.Items, "No runs.", []string{"ID", "WORKFLOW", "SOURCE", "STATUS", "CREATED", "TOOK", "NOTE"}, func(run client.Run) []string {
				return []string{run.ID, run.Workflow, shorten(run.Source, 30), run.Status, clock(&run.CreatedAt), took(run.StartedAt, run.EndedAt), note(&run)}
			})
			if page.Next != nil {
				fmt.Fprintln(r.out, "There are more: add --cursor", *page.Next)
			}
		})
	})
	flags := cmd.Flags()
	addFilterFlags(cmd, &filter.Status, &filter.Workflow, &filter.Source, &filter.Parent, &filter.Since, &filter.Until)
	flags.IntVar(&filter.Limit, "limit", 50, "how many, up to 1000")
	flags.StringVar(&filter.Cursor, "cursor", "", "where the last page ended")
	return cmd
}

func addFilterFlags(cmd *cobra.Command, status, workflow, source, parent, since, until *string) {
	flags := cmd.Flags()
	flags.StringVar(status, "status", "", "only these: pending, running, waiting, suspended, completed, faulted, cancelled")
	flags.StringVar(workflow, "workflow", "", "only runs of this workflow")
	flags.StringVar(source, "source", "", "only runs from this source")
	flags.StringVar(parent, "parent", "", "only children of this run")
	flags.StringVar(since, "since", "", "only runs accepted since this time, or within a duration such as 2h")
	flags.StringVar(until, "until", "", "only runs accepted before this time, or longer ago than a duration")
}

func took(start, end *client.Time) string {
	if start == nil || end == nil {
		return ""
	}
	return span(end.Sub(start.Time))
}

func note(run *client.Run) string {
	switch {
	case run.Error != nil:
		return shorten(spellFault(run.Error), 60)
	case run.HeldBy != nil:
		return fmt.Sprintf("held by %s%s, position %d", run.HeldBy.Limit, forKey(run.HeldBy), run.HeldBy.Position)
	case len(run.WaitsFor) > 0:
		return "waits for " + run.WaitsFor[0].For
	}
	return ending(run)
}

func getRun(r *remote, args []string) error {
	run, err := r.Run(r.ctx, args[0], 0)
	return show(r, run, err, func(run *client.Run) {
		r.printFilled([][]string{
			{"Run", run.ID}, {"Workflow", run.Workflow + " " + run.Version}, {"Source", run.Source}, {"Parent", run.Parent}, {"Status", run.Status}, {"Priority", strings.TrimPrefix(strconv.Itoa(run.Priority), "0")},
			{"Created", clock(&run.CreatedAt)}, {"Started", clock(run.StartedAt)}, {"Waited for", run.WaitedFor}, {"Ended", clock(run.EndedAt)},
			{"Input", shorten(string(run.Input), 400)}, {"Output", shorten(spellJSON(run.Output), 400)},
		}...)
		if run.Status != client.Completed {
			fmt.Fprintf(r.out, "\n%s\n", printable(why(run, time.Now()), "\n"))
		}
	})
}

func spellJSON(text []byte) string {
	if string(text) == "null" {
		return ""
	}
	return string(text)
}

func listTasks(r *remote, args []string) error {
	page, err := everyPage(func(cursor string) (*client.Page[client.Task], error) { return r.Tasks(r.ctx, args[0], cursor) })
	return show(r, page, err, func(page *client.Page[client.Task]) {
		list(r, page.Items, "No task has started.", []string{"TASK", "KIND", "ATTEMPT", "STATUS", "STARTED", "TOOK", "RESULT"}, func(t client.Task) []string {
			result := spellJSON(t.Output)
			if t.Error != nil {
				result = t.Error.Title + ": " + t.Error.Detail
			}
			if t.PushedBack > 0 {
				result = fmt.Sprintf("(pushed back %d times) %s", t.PushedBack, result)
			}
			return []string{t.Path, t.Kind, fmt.Sprint(t.Attempt), t.Status, t.StartedAt.Local().Format("15:04:05.000"), took(&t.StartedAt, t.EndedAt), shorten(result, 60)}
		})
	})
}

func exportCommand() *cobra.Command {
	var since time.Duration
	cmd := remoteCommand(&cobra.Command{Use: "export", Short: "Print when runs arrived, for `weir simulate --arrivals`", Args: cobra.NoArgs},
		func(r *remote, _ []string) error { return r.ExportArrivals(r.ctx, r.out, since) })
	cmd.Flags().DurationVar(&since, "since", 24*time.Hour, "how far back to go")
	return cmd
}
