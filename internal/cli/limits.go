package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/plan"
)

func limitsCommand() *cobra.Command {
	return listingCommand("limits", "Show and manage named limits, and show concurrency keys", listLimits,
		remoteCommand(&cobra.Command{Use: "get NAME", Aliases: []string{"show"}, Short: "Show the busiest keys of a limit or a concurrency rule", Args: cobra.ExactArgs(1)}, getLimit),
		setLimitCommand(),
		deleteCommand("limit", "Delete a limit that no workflow's newest version uses", (*client.Client).DeleteLimit),
		pauseLimitCommand("pause", "Start no more tasks under a limit, until it is resumed", "paused", (*client.Client).PauseLimit),
		pauseLimitCommand("resume", "Lift a limit's pauses", "resumed", (*client.Client).ResumeLimit),
	)
}

// noKey stands for the empty key.
const noKey = "(none)"

// allLimits is the list of limits, with the concurrency rules beside it.
type allLimits struct {
	Items       []client.Limit       `json:"items"`
	Concurrency []client.Concurrency `json:"concurrency"`
}

func listLimits(r *remote, _ []string) error {
	limits, err := r.Limits(r.ctx)
	if err != nil {
		return err
	}
	rules, err := r.Concurrency(r.ctx)
	if err != nil {
		return err
	}
	return show(r, allLimits{limits.Items, rules.Items}, nil, func(all allLimits) {
		if r.printLimits(all.Items...); len(all.Concurrency) > 0 {
			fmt.Fprintln(r.out)
			r.printRules(all.Concurrency...)
		}
	})
}

func (r *remote) printLimits(limits ...client.Limit) {
	header := []string{"LIMIT", "RATE", "CURRENT", "USED", "CONCURRENCY", "HOLDING", "WAITING", "NOTE"}
	list(r, limits, "No named limits. `weir limits set NAME --rate 20/1s` makes one.", header, func(l client.Limit) []string {
		var notes []string
		if l.Adaptive {
			notes = append(notes, "adaptive")
		}
		if l.Paused {
			notes = append(notes, "paused")
		} else if len(l.PausedKeys) > 0 {
			keys := slices.Clone(l.PausedKeys)
			if i := slices.Index(keys, ""); i >= 0 {
				keys[i] = noKey
			}
			notes = append(notes, "paused for "+shorten(strings.Join(keys, ", "), 60))
		}
		if l.PausedUntil != nil {
			notes = append(notes, pushedBack(l.PausedUntil))
		}
		used, concurrency := "-", "none"
		if l.Rate != "" {
			used = humanize.Comma(l.Used)
		}
		if l.Concurrency > 0 {
			concurrency = humanize.Comma(l.Concurrency)
		}
		return []string{l.Name, cmp.Or(l.Rate, "none"), cmp.Or(l.CurrentRate, l.Rate, "-"), used, concurrency, humanize.Comma(l.Holding), humanize.Comma(l.Waiting), cmp.Or(strings.Join(notes, "; "), "-")}
	})
}

func pushedBack(until *client.Time) string {
	if until == nil {
		return ""
	}
	return "pushed back for " + span(time.Until(until.Time))
}

func (r *remote) printRules(rules ...client.Concurrency) {
	list(r, rules, "", []string{"CONCURRENCY RULE", "LIMIT", "HOLDING", "WAITING"}, func(c client.Concurrency) []string {
		return []string{c.Name, humanize.Comma(c.Limit), humanize.Comma(c.Holding), humanize.Comma(c.Waiting)}
	})
}

func getLimit(r *remote, args []string) error {
	limit, err := r.Limit(r.ctx, args[0])
	if isNotFound(err) {
		if rule, found := r.rule(args[0]); found {
			return show(r, rule, nil, func(rule client.Concurrency) { r.printRules(rule); r.printKeys(rule.Keys, "") })
		}
	}
	return show(r, limit, err, func(l *client.Limit) { r.printLimits(*l); r.printKeys(l.Keys, l.Rate) })
}

// rule finds a concurrency rule by its name or, where only one fits, by that of its workflow or scope.
func (r *remote) rule(name string) (rule client.Concurrency, found bool) {
	rules, err := r.Concurrency(r.ctx)
	if err != nil {
		return rule, false
	}
	fits := 0
	for _, other := range rules.Items {
		if other.Name == name {
			return other, true
		}
		if owner, _, _ := strings.Cut(other.Name, "#"); owner == name || strings.HasSuffix(owner, "/"+name) {
			rule, fits = other, fits+1
		}
	}
	return rule, fits == 1
}

// notALimit explains a refusal whose cause is that the name is a concurrency rule's.
func (r *remote) notALimit(name string, err error) error {
	if isNotFound(err) || err != nil && strings.ContainsAny(name, "/#") {
		if rule, found := r.rule(name); found {
			return fmt.Errorf("%s is a concurrency rule, not a named limit; a new version of its workflow changes it, and `weir runs suspend` holds its runs back", rule.Name)
		}
	}
	return err
}

func (r *remote) printKeys(keys []client.LimitKey, rate string) {
	const most = 3 // ids in a cell; --json has more
	ids := func(ids []string) string { return cmp.Or(strings.Join(ids[:min(len(ids), most)], " "), "-") }
	header := []string{"KEY", "HOLDING", "WAITING", "FIRST HOLDERS", "FIRST WAITERS", "CURRENT", "USED", "NOTE"}
	if rate == "" {
		header = append(header[:5], "NOTE")
	}
	fmt.Fprintln(r.out)
	list(r, keys, "Nothing is using it.", header, func(k client.LimitKey) []string {
		row := []string{cmp.Or(shorten(k.Key, 40), noKey), humanize.Comma(k.Holding), humanize.Comma(k.Waiting), ids(k.Holders), ids(k.Waiters)}
		if rate != "" {
			row = append(row, cmp.Or(k.CurrentRate, rate), humanize.Comma(k.Used))
		}
		return append(row, cmp.Or(pushedBack(k.PausedUntil), "-"))
	})
}

func setLimitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set NAME", Aliases: []string{"create"}, Short: "Create a limit, or change the parts that are given", Args: cobra.ExactArgs(1),
		Example: "  weir limits set cmdb --rate 20/1s --adaptive\n  weir limits set site --concurrency 2 --rate none",
	}
	flags := cmd.Flags()
	flags.String("rate", "", "task starts in any period, such as 20/1s, or none")
	flags.String("concurrency", "", "tasks under way at once, or none")
	flags.Bool("adaptive", false, "have the rate follow the downstream's answers, up to --rate")
	flags.String("give-up-after", "", "how long a call may be pushed back before it faults (default 24h)")
	return remoteCommand(cmd, func(r *remote, args []string) error {
		old, err := r.Limit(r.ctx, args[0])
		if isNotFound(err) {
			old = &client.Limit{}
		} else if err != nil {
			return err
		}
		// The parts go through the reader of files, for its spellings and messages.
		parts := map[string]json.RawMessage{}
		text, _ := json.Marshal(old.LimitSpec)
		_ = json.Unmarshal(text, &parts)
		for flag, part := range map[string]string{"rate": "rate", "concurrency": "concurrency", "adaptive": "adaptive", "give-up-after": "giveUpAfter"} {
			if given := flags.Lookup(flag).Value.String(); given == "none" || given == "null" {
				delete(parts, part)
			} else if flags.Changed(flag) {
				parts[part], _ = json.Marshal(given)
			}
		}
		text, _ = json.Marshal(parts)
		limit, err := plan.ParseLimit(text)
		if mistakes, ok := errors.AsType[plan.Mistakes](err); ok {
			return usage("%s", mistakes[0].Message)
		}
		return r.putLimit(args[0], plan.LimitSpec(limit))
	})
}

func (r *remote) putLimit(name string, spec client.LimitSpec) error {
	l, err := r.PutLimit(r.ctx, name, spec)
	return show(r, l, r.notALimit(name, err), func(l *client.Limit) { r.printOutcome("limit "+name, l.Outcome) })
}

func pauseLimitCommand(verb, short string, done client.Outcome, call func(*client.Client, context.Context, string, client.LimitPause) (*client.Limit, error)) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " NAME", Short: short, Args: cobra.ExactArgs(1)}
	key := cmd.Flags().String("key", "", "only this key of the limit")
	return remoteCommand(cmd, func(r *remote, args []string) error {
		pause, subject := client.LimitPause{}, "limit "+args[0]
		if cmd.Flags().Changed("key") {
			pause.Key, subject = key, fmt.Sprintf("%s key %q", subject, *key)
		}
		l, err := call(r.Client, r.ctx, args[0], pause)
		return show(r, l, r.notALimit(args[0], err), func(l *client.Limit) {
			if l.Outcome == client.Unchanged {
				done = l.Outcome
			}
			r.printOutcome(subject, done)
		})
	})
}
