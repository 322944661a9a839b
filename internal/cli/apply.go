package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/workflow"
)

func applyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "apply FILE|FOLDER...", Short: "Store workflows, plans, orgs and limits on the server", Args: cobra.MinimumNArgs(1)}
	return remoteCommand(cmd, func(r *remote, paths []string) error { return apply(r, readBundle(cmd.ErrOrStderr(), paths)) })
}

// apply checks every file first, so that one mistake changes nothing. The
// server then checks each workflow against the org's plan.
func apply(r *remote, b *bundle) error {
	var onServer []string
	if len(b.Undeclared()) > 0 {
		page, err := r.outsideOrgs().Plans(r.ctx)
		if err != nil {
			return err
		}
		for _, p := range page.Items {
			if !p.Builtin {
				onServer = append(onServer, p.Name)
			}
		}
	}
	b.checkReferences(onServer)
	definitions, err := b.compile(workflow.Unlimited)
	if err != nil {
		return err
	}
	if err := r.checkLimits(b, definitions); err != nil {
		return err
	}
	for _, name := range b.Plans.InOrder() {
		if err := r.putPlan(name, b.Plans[name]); err != nil {
			return fmt.Errorf("the plan %s: %w", name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.Orgs)) {
		if err := r.putOrg(name, b.Orgs[name]); err != nil {
			return fmt.Errorf("the org %s: %w", name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.Limits)) {
		if err := r.putLimit(name, plan.LimitSpec(b.Limits[name])); err != nil {
			return fmt.Errorf("the limit %s: %w", name, err)
		}
	}
	return applyWorkflows(r, b.report, definitions)
}

// checkLimits holds the workflows to the limits that the org will have.
func (r *remote) checkLimits(b *bundle, definitions []definition) error {
	if !slices.ContainsFunc(definitions, func(d definition) bool { return len(d.LimitNames) > 0 }) {
		return nil
	}
	page, err := r.Limits(r.ctx)
	if _, declared := b.Orgs[r.Org]; declared && isNotFound(err) {
		page = &client.Page[client.Limit]{}
	} else if err != nil {
		return err
	}
	limits := map[string]flow.Limit{}
	for _, l := range page.Items {
		if limits[l.Name], err = plan.LimitOf(l.LimitSpec); err != nil {
			return fmt.Errorf("the server's limit %s: %w", l.Name, err)
		}
	}
	maps.Copy(limits, b.Limits)
	_, err = checkLimits(b.report, definitions, limits, declareOrSet)
	return err
}

func applyWorkflows(r *remote, report io.Writer, definitions []definition) error {
	for _, d := range definitions {
		w, err := r.Apply(r.ctx, d.source)
		if p, ok := errors.AsType[*client.Problem](err); ok && len(p.Errors) > 0 {
			for _, m := range p.Errors {
				fmt.Fprintf(report, "%s:%d:%d: %s\n", d.path, m.Line, m.Column, printable(m.Message, ""))
			}
			return errReported
		}
		if err := show(r, w, err, func(w *client.Workflow) {
			outcome := "unchanged"
			if w.Created {
				outcome = "created"
			}
			fmt.Fprintf(r.out, "%s/%s %s %s\n", w.Namespace, w.Name, w.Version, outcome)
		}); err != nil {
			return fmt.Errorf("%s: %w", d.path, err)
		}
	}
	return nil
}
