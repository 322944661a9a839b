package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/workflow"
)

func applyCommand() *cobra.Command {
	return remoteCommand(&cobra.Command{Use: "apply FILE...", Short: "Store definitions on the server", Args: cobra.MinimumNArgs(1)}, apply)
}

// apply checks every file first, so that one mistake changes nothing. The
// server then checks each against the org's plan.
func apply(r *remote, paths []string) error {
	definitions, err := compileFiles(os.Stderr, workflow.Unlimited, paths)
	if err != nil {
		return err
	}
	for _, d := range definitions {
		w, err := r.Apply(r.ctx, d.source)
		if p, ok := errors.AsType[*client.Problem](err); ok && len(p.Errors) > 0 {
			for _, m := range p.Errors {
				fmt.Fprintf(os.Stderr, "%s:%d:%d: %s\n", d.path, m.Line, m.Column, printable(m.Message, ""))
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
