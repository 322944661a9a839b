package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/plan"
)

// directoryCommands are those for orgs and what belongs to them.
func directoryCommands() []*cobra.Command {
	return []*cobra.Command{orgsCommand(), plansCommand(), tokensCommand(), secretsCommand(), sinkCommand(), auditCommand()}
}

func orgsCommand() *cobra.Command {
	return listingCommand("orgs", "List and manage orgs", func(r *remote, _ []string) error {
		page, err := r.outsideOrgs().Orgs(r.ctx)
		return show(r, page, err, func(page *client.Page[client.Org]) { r.printOrgs(page.Items...) })
	},
		remoteCommand(&cobra.Command{Use: "get NAME", Aliases: []string{"show"}, Short: "Show an org", Args: cobra.ExactArgs(1)}, func(r *remote, args []string) error {
			org, err := r.outsideOrgs().GetOrg(r.ctx, args[0])
			return show(r, org, err, func(org *client.Org) { r.printOrgs(*org) })
		}),
		setOrgCommand(),
		deleteCommand("org", "Delete an org that has no workflows, with its tokens and secrets", (*client.Client).DeleteOrg),
	)
}

func (r *remote) printOrgs(orgs ...client.Org) {
	list(r, orgs, "No orgs.", []string{"ORG", "PLAN", "WEIGHT", "SHELL", "EGRESS", "RETENTION", "FAULTED"}, func(o client.Org) []string {
		keep := plan.RetentionOf(o.Retention, o.FaultedRetention).InForce()
		return []string{o.Name, o.Plan, strconv.Itoa(o.Weight), strconv.FormatBool(o.Shell), strings.Join(o.Egress, ","), keep.Ended.String(), keep.Faulted.String()}
	})
}

func setOrgCommand() *cobra.Command {
	var spec client.OrgSpec
	cmd := &cobra.Command{Use: "set NAME", Aliases: []string{"create"}, Short: "Create an org, or change the settings that are given", Args: cobra.ExactArgs(1)}
	flags := cmd.Flags()
	flags.StringVar(&spec.Plan, "plan", "", "its plan (standard for a new org)")
	flags.IntVar(&spec.Weight, "weight", 0, "its share of turns when orgs compete (1 for a new org)")
	flags.StringSliceVar(&spec.Egress, "egress", nil, "the private addresses that its workflows may call, as CIDRs or single addresses; '' for none")
	flags.BoolVar(&spec.Shell, "shell", false, "let its workflows run shell commands; --shell=false forbids it again")
	flags.StringVar(&spec.Retention, "retention", "", "how long its ended runs are kept, such as 7d, or forever; '' for the default of 30d")
	flags.StringVar(&spec.FaultedRetention, "faulted-retention", "", "the same for its faulted runs; '' for the default of 90d")
	return remoteCommand(cmd, func(r *remote, args []string) error {
		if flags.Changed("weight") && spec.Weight < 1 {
			return usage("--weight must be 1 or more")
		}
		if flags.Changed("plan") && spec.Plan == "" {
			return usage("--plan is empty; name one of those that `weir plans` lists")
		}
		old, err := r.outsideOrgs().GetOrg(r.ctx, args[0])
		if isNotFound(err) {
			old = &client.Org{}
		} else if err != nil {
			return err
		}
		keepUnlessGiven(cmd, "plan", &spec.Plan, old.Plan)
		keepUnlessGiven(cmd, "weight", &spec.Weight, old.Weight)
		keepUnlessGiven(cmd, "egress", &spec.Egress, old.Egress)
		keepUnlessGiven(cmd, "shell", &spec.Shell, old.Shell)
		keepUnlessGiven(cmd, "retention", &spec.Retention, old.Retention)
		keepUnlessGiven(cmd, "faulted-retention", &spec.FaultedRetention, old.FaultedRetention)
		return r.putOrg(args[0], spec)
	})
}

func (r *remote) putOrg(name string, spec client.OrgSpec) error {
	org, err := r.outsideOrgs().PutOrg(r.ctx, name, spec)
	return show(r, org, err, func(org *client.Org) { r.printOutcome("org "+name, org.Outcome) })
}
