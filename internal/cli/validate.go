package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/workflow"
)

func validateCommand() *cobra.Command {
	var planName, limitsPath string
	cmd := &cobra.Command{
		Use: "validate FILE|FOLDER...", Short: "Check workflows, plans, orgs and limits, without touching the network", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			b := readBundle(cmd.ErrOrStderr(), paths)
			undeclared := b.Undeclared()
			b.checkReferences(undeclared)
			for _, name := range undeclared {
				fmt.Fprintf(cmd.ErrOrStderr(), "The plan %s is not built in or in these files, so it must already be on the server.\n", name)
			}
			limits, err := b.Plans.Resolve(planName)
			if err != nil && len(b.failed) > 0 {
				return errReported
			} else if err != nil {
				return usage("--plan: %w", err)
			}
			definitions, err := b.compileWithin(limits, limitsPath)
			for _, path := range b.declaring {
				if !b.failed[path] {
					fmt.Fprintf(cmd.OutOrStdout(), "%s: valid (plans, orgs or limits)\n", path)
				}
			}
			for _, d := range definitions {
				fmt.Fprintf(cmd.OutOrStdout(), "%s: valid (%s/%s %s)\n", d.path, d.Namespace, d.Name, d.Version)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&planName, "plan", plan.Standard.Name, "the plan whose limits the workflows must keep: built in, or declared in the files")
	cmd.Flags().StringVar(&limitsPath, "limits", "", limitsFlagHelp+", which must hold all that the workflows use")
	return cmd
}

// A definition is a valid workflow file.
type definition struct {
	*workflow.Definition
	path   string
	source []byte
}

// compileFiles reports every mistake of every file, and returns the valid ones.
func compileFiles(report io.Writer, limits *plan.Plan, paths []string) (valid []definition, err error) {
	for _, path := range paths {
		source, failure := readSource(path)
		if failure != nil {
			fmt.Fprintln(report, failure)
		}
		if d := (definition{path: path, source: source}); failure == nil && d.compile(report, limits) {
			valid = append(valid, d)
		} else {
			err = errReported
		}
	}
	return valid, err
}

// compile reports every mistake in the source, and whether there was none.
func (d *definition) compile(report io.Writer, limits *plan.Plan) bool {
	var err error
	d.Definition, err = workflow.CompileFor(limits, d.source)
	if mistakes, ok := errors.AsType[workflow.Errors](err); ok {
		for _, mistake := range mistakes {
			fmt.Fprintf(report, "%s:%s\n", d.path, printable(mistake.Error(), ""))
		}
	} else if err != nil {
		fmt.Fprintln(report, err)
	}
	return err == nil
}

// readSource stops just past the size at which the parser refuses a file.
func readSource(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, syntax.MaxSize+1))
}
