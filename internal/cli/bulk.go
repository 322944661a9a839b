package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

// steerCommand acts on the runs that are named, or on those that a filter picks.
func steerCommand(verb client.Verb, done, short string, steer func(*client.Client, context.Context, string) (*client.Run, error)) *cobra.Command {
	var s client.Selection
	cmd := &cobra.Command{
		Use: string(verb) + " [ID...]", Short: short,
		Example: fmt.Sprintf("  weir runs %[1]s ID\n  weir runs %[1]s --workflow rollout --since 2h --dry-run", verb),
		Args: func(_ *cobra.Command, ids []string) error {
			if len(ids) > 0 && s != (client.Selection{}) {
				return errors.New("give either ids or a filter; --dry-run goes with a filter")
			} else if len(ids) == 0 && s == (client.Selection{DryRun: s.DryRun}) {
				return errors.New("give the ids of runs, a filter such as --workflow NAME, or --all")
			}
			return nil
		},
	}
	flags := cmd.Flags()
	addFilterFlags(cmd, &s.Status, &s.Workflow, &s.Source, &s.Parent, &s.Since, &s.Until)
	flags.BoolVar(&s.All, "all", false, "every run of the org, when there is no filter")
	flags.BoolVar(&s.DryRun, "dry-run", false, "count the runs, and change nothing")
	return remoteCommand(cmd, func(r *remote, ids []string) (failures error) {
		for _, id := range ids {
			run, err := steer(r.Client, r.ctx, id)
			failures = errors.Join(failures, show(r, run, err, func(run *client.Run) { fmt.Fprintln(r.out, run.ID, run.Status) }))
		}
		if len(ids) > 0 {
			return failures
		}
		// An unset variable in a script must not widen the filter.
		for _, name := range []string{"status", "workflow", "source", "parent", "since", "until"} {
			if flags.Changed(name) && flags.Lookup(name).Value.String() == "" {
				return usage("--%s is empty; give it a value, or leave it out", name)
			}
		}
		result, err := r.Bulk(r.ctx, verb, s)
		if err != nil && result.Matched == 0 {
			return err
		}
		return errors.Join(show(r, result, nil, func(result *client.BulkResult) { r.printBulk(result, done) }), err)
	})
}

func (r *remote) printBulk(result *client.BulkResult, done string) {
	if result.DryRun {
		done = "would be " + done
	}
	fmt.Fprintf(r.out, "%s matched, %s %s, %s skipped.\n", humanize.Comma(result.Matched), humanize.Comma(result.Changed), done, humanize.Comma(result.Skipped))
	for _, reason := range slices.Sorted(maps.Keys(result.Reasons)) {
		fmt.Fprintf(r.out, "Skipped %s: %s.\n", humanize.Comma(result.Reasons[reason]), printable(reason, ""))
	}
	if result.DryRun && len(result.Sample) > 0 {
		fmt.Fprintln(r.out, "The first are", printable(strings.Join(result.Sample, " "), ""))
	}
}
