package cli

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/plan"
)

func plansCommand() *cobra.Command {
	return listingCommand("plans", "List and manage plans", func(r *remote, _ []string) error {
		page, err := r.Plans(r.ctx)
		return show(r, page, err, func(page *client.Page[client.Plan]) {
			list(r, page.Items, "No plans.", []string{"PLAN", "EXTENDS", "RUNS", "PER SOURCE", "BUFFER", "STEP RATE", "RUN TIME"}, func(p client.Plan) []string {
				row := []string{p.Name, cmp.Or(p.Extends, "(built in)")}
				for _, field := range []string{"runs", "runsPerSource", "buffer", "stepRate", "runTime"} {
					row = append(row, spellLimit(&p, field))
				}
				return row
			})
		})
	},
		oneCommand("get NAME", "Show all of a plan's limits", (*client.Client).Plan, func(r *remote, p *client.Plan) {
			list(r, plan.Fields(), "", []string{"LIMIT", "VALUE", "FROM"}, func(field string) []string {
				if p.Builtin || slices.Contains(p.Sets, field) {
					return []string{field, spellLimit(p, field), p.Name}
				}
				return []string{field, spellLimit(p, field), p.Extends}
			})
		}),
		setPlanCommand(),
		deleteCommand("plan", "Delete a custom plan that nothing uses", (*client.Client).DeletePlan),
	)
}

func spellLimit(p *client.Plan, field string) string { return cmp.Or(string(p.Limits[field]), "none") }

func setPlanCommand() *cobra.Command {
	var extends string
	var inherit []string
	cmd := &cobra.Command{
		Use: "set NAME [LIMIT=VALUE]...", Aliases: []string{"create"}, Short: "Create a plan, or change the limits that are given", Args: cobra.MinimumNArgs(1),
		Long:    "Create a plan, or change the limits that are given. The value null lifts a limit.\nThe limits are " + strings.Join(plan.Fields(), ", ") + ".",
		Example: "  weir plans set team --extends paid runs=400/1m outputSize=2MiB emails=null",
	}
	cmd.Flags().StringVar(&extends, "extends", "", "the plan that gives the other limits (standard for a new plan)")
	cmd.Flags().StringSliceVar(&inherit, "inherit", nil, "limits to take from that plan again")
	return remoteCommand(cmd, func(r *remote, args []string) error {
		given, err := readLimits(args[1:])
		if err != nil {
			return err
		}
		old, err := r.outsideOrgs().Plan(r.ctx, args[0])
		if isNotFound(err) {
			old = &client.Plan{}
		} else if err != nil {
			return err
		}
		spec := client.PlanSpec{Extends: cmp.Or(extends, old.Extends), Limits: map[string]client.PlanLimit{}}
		for _, field := range old.Sets {
			spec.Limits[field] = old.Limits[field]
		}
		for _, field := range inherit {
			if !slices.Contains(plan.Fields(), field) {
				return usage("--inherit takes any of %s", strings.Join(plan.Fields(), ", "))
			}
			delete(spec.Limits, field)
		}
		maps.Copy(spec.Limits, given.Limits)
		spec.Extends = cmp.Or(given.Extends, spec.Extends)
		return r.putPlan(args[0], spec)
	})
}

// readLimits reads LIMIT=VALUE with the spellings that a file may use.
func readLimits(args []string) (spec client.PlanSpec, err error) {
	spec.Limits = map[string]client.PlanLimit{}
	for _, arg := range args {
		field, limit, _ := strings.Cut(arg, "=")
		switch limit {
		case "":
			return spec, usage("%q is not LIMIT=VALUE, such as runs=400/1m or emails=null", arg)
		case "null", "none":
			limit = ""
		}
		text, _ := client.PlanSpec{Limits: map[string]client.PlanLimit{field: client.PlanLimit(limit)}}.MarshalJSON()
		one, err := plan.ParsePlan(text)
		if mistakes, ok := errors.AsType[plan.Mistakes](err); ok {
			return spec, usage("%s", mistakes[0].Message)
		}
		if maps.Copy(spec.Limits, one.Limits); len(one.Limits) == 0 {
			spec.Extends = one.Extends
		}
	}
	return spec, nil
}

func (r *remote) putPlan(name string, spec client.PlanSpec) error {
	p, err := r.outsideOrgs().PutPlan(r.ctx, name, spec)
	return show(r, p, err, func(p *client.Plan) { r.printOutcome("plan "+name, p.Outcome) })
}
