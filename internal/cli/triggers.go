package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

// triggerCommands are those for events and for what starts runs.
func triggerCommands() []*cobra.Command {
	return []*cobra.Command{eventsCommand(), triggersCommand(), hooksCommand(), pickupsCommand()}
}

func triggersCommand() *cobra.Command {
	printSwitch := func(r *remote, t *client.Trigger) { r.printOutcome("trigger "+t.ID, client.Outcome(triggerStatus(t))) }
	remove := deleteCommand("trigger", "Delete a trigger; a definition's comes back with its next version", (*client.Client).DeleteTrigger)
	remove.Use = "delete ID"
	return listingCommand("triggers", "List, disable and delete schedules, hooks and pickups", func(r *remote, _ []string) error {
		page, err := r.Triggers(r.ctx)
		return show(r, page, err, func(page *client.Page[client.Trigger]) {
			header := []string{"TRIGGER", "WHEN", "STATUS", "NEXT", "LAST", "LAST RUN", "LAST ERROR"}
			list(r, page.Items, "No triggers. Give a workflow a schedule, or see `weir hooks` and `weir pickups`.", header, func(t client.Trigger) []string {
				return []string{t.ID, shorten(t.When, 40), triggerStatus(&t), clock(t.NextAt), clock(t.LastAt), t.LastRun, shorten(failure(t.LastError), 80)}
			})
		})
	},
		oneCommand("get ID", "Show a trigger", (*client.Client).Trigger, func(r *remote, t *client.Trigger) { r.printTrigger(t) }),
		oneCommand("enable ID", "Let a trigger fire again, from now on", (*client.Client).EnableTrigger, printSwitch),
		oneCommand("disable ID", "Stop a trigger, also in later versions", (*client.Client).DisableTrigger, printSwitch),
		remove,
	)
}

func triggerStatus(t *client.Trigger) string {
	switch {
	case !t.Enabled:
		return "disabled"
	case t.HeldBy != "":
		return "held"
	}
	return "enabled"
}

func (r *remote) printTrigger(t *client.Trigger, settings ...[]string) {
	r.printFilled(append(append([][]string{{"Trigger", t.ID}, {"Workflow", strings.TrimSpace(t.Workflow + " " + t.Version)}, {"When", t.When}}, settings...),
		[]string{"Status", triggerStatus(t)}, []string{"Held by", t.HeldBy}, []string{"Next", clock(t.NextAt)},
		[]string{"Last", clock(t.LastAt)}, []string{"Last run", t.LastRun}, []string{"Last error", failure(t.LastError)})...)
}

func hooksCommand() *cobra.Command {
	return listingCommand("hooks", "List and set up webhooks", func(r *remote, _ []string) error {
		page, err := r.Hooks(r.ctx)
		return show(r, page, err, func(page *client.Page[client.Hook]) {
			list(r, page.Items, "No hooks. Make one with `weir hooks set NAME --workflow WORKFLOW`.", []string{"HOOK", "PATH", "VERIFY", "TO", "STATUS"}, func(h client.Hook) []string {
				return []string{h.Name, h.Path, h.Verify, cmp.Or(h.Workflow, "event "+h.EventType), triggerStatus(&h.Trigger)}
			})
		})
	},
		oneCommand("get NAME", "Show a hook", (*client.Client).Hook, func(r *remote, h *client.Hook) {
			r.printTrigger(&h.Trigger, []string{"Path", h.Path}, []string{"Secret", h.Secret})
		}),
		setHookCommand(),
		deleteCommand("hook", "Delete a hook", (*client.Client).DeleteHook),
	)
}

func setHookCommand() *cobra.Command {
	var spec client.HookSpec
	cmd := &cobra.Command{Use: "set NAME", Aliases: []string{"create"}, Short: "Create a hook, or change the settings that are given", Args: cobra.ExactArgs(1)}
	flags := cmd.Flags()
	flags.StringVar(&spec.Workflow, "workflow", "", "the workflow that gets each payload as its input")
	flags.StringVar(&spec.EventType, "event", "", "publish each payload as an event of this type instead")
	flags.StringVar(&spec.Verify, "verify", "", "token, github or standard-webhooks (token for a new hook)")
	flags.StringVar(&spec.Secret, "secret", "", "the name of the secret that holds the key (default: a key is made, and printed once)")
	flags.BoolVar(&spec.Rotate, "rotate", false, "replace the key that Weir made")
	cmd.MarkFlagsMutuallyExclusive("workflow", "event")
	return remoteCommand(cmd, func(r *remote, args []string) error {
		if old, err := r.Hook(r.ctx, args[0]); err == nil {
			if spec.Workflow == "" && spec.EventType == "" {
				spec.Workflow, spec.EventType = old.Workflow, old.EventType
			}
			keepUnlessGiven(cmd, "verify", &spec.Verify, old.Verify)
			keepUnlessGiven(cmd, "secret", &spec.Secret, old.Secret)
		} else if !isNotFound(err) {
			return err
		}
		hook, err := r.PutHook(r.ctx, args[0], spec)
		return show(r, hook, err, func(h *client.Hook) {
			fmt.Fprintf(cmd.ErrOrStderr(), "hook %s %s; senders post to %s\n", h.Name, h.Outcome, h.Path)
			if h.Key != "" {
				fmt.Fprintln(cmd.ErrOrStderr(), "This is its key, which cannot be shown again:")
				fmt.Fprintln(r.out, h.Key)
			}
		})
	})
}

func pickupsCommand() *cobra.Command {
	return listingCommand("pickups", "List and set up folders whose files start runs", func(r *remote, _ []string) error {
		page, err := r.Pickups(r.ctx)
		return show(r, page, err, func(page *client.Page[client.Pickup]) {
			const none = "No pickups. Make one with `weir pickups set NAME --folder FOLDER --workflow WORKFLOW`."
			list(r, page.Items, none, []string{"PICKUP", "FOLDER", "PATTERN", "WORKFLOW", "STATUS"}, func(p client.Pickup) []string {
				return []string{p.Name, p.Folder, cmp.Or(p.Pattern, "*"), p.Workflow, triggerStatus(&p.Trigger)}
			})
		})
	},
		oneCommand("get NAME", "Show a pickup", (*client.Client).Pickup, func(r *remote, p *client.Pickup) {
			r.printTrigger(&p.Trigger, []string{"Interval", p.Interval}, []string{"Settle", p.Settle})
		}),
		setPickupCommand(),
		deleteCommand("pickup", "Delete a pickup, and leave its folder as it is", (*client.Client).DeletePickup),
	)
}

func setPickupCommand() *cobra.Command {
	var spec client.PickupSpec
	cmd := &cobra.Command{Use: "set NAME", Aliases: []string{"create"}, Short: "Create a pickup, or change the settings that are given", Args: cobra.ExactArgs(1)}
	flags := cmd.Flags()
	flags.StringVar(&spec.Folder, "folder", "", "the folder on the server; a relative path is from here")
	flags.StringVar(&spec.Workflow, "workflow", "", "the workflow that gets a run for each file")
	flags.StringVar(&spec.Pattern, "pattern", "", "take only the names that match, such as '*.csv'")
	flags.StringVar(&spec.Interval, "interval", "", "how often to look (1s for a new pickup)")
	flags.StringVar(&spec.Settle, "settle", "", "how long a file must stay unchanged to count as complete (5s for a new pickup)")
	return remoteCommand(cmd, func(r *remote, args []string) error {
		old, err := r.Pickup(r.ctx, args[0])
		if isNotFound(err) {
			old = &client.Pickup{}
		} else if err != nil {
			return err
		}
		if spec.Folder != "" && spec.Folder[0] != '/' {
			if spec.Folder, err = filepath.Abs(spec.Folder); err != nil {
				return err
			}
		}
		keepUnlessGiven(cmd, "folder", &spec.Folder, old.Folder)
		keepUnlessGiven(cmd, "workflow", &spec.Workflow, old.Workflow)
		keepUnlessGiven(cmd, "pattern", &spec.Pattern, old.Pattern)
		keepUnlessGiven(cmd, "interval", &spec.Interval, old.Interval)
		keepUnlessGiven(cmd, "settle", &spec.Settle, old.Settle)
		if spec.Folder == "" || spec.Workflow == "" {
			return usage("a pickup needs --folder and --workflow")
		}
		pickup, err := r.PutPickup(r.ctx, args[0], spec)
		return show(r, pickup, err, func(p *client.Pickup) { r.printOutcome("pickup "+p.Name, p.Outcome) })
	})
}
