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
	return &cobra.Command{
		Use: "validate FILE...", Short: "Check definitions, without touching the network", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			definitions, err := compileFiles(cmd.ErrOrStderr(), plan.Standard, paths)
			for _, d := range definitions {
				fmt.Fprintf(cmd.OutOrStdout(), "%s: valid (%s/%s %s)\n", d.path, d.Namespace, d.Name, d.Version)
			}
			return err
		},
	}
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
		d := definition{path: path}
		var failure error
		if d.source, failure = readSource(path); failure == nil {
			d.Definition, failure = workflow.CompileFor(limits, d.source)
		}
		if mistakes, ok := errors.AsType[workflow.Errors](failure); ok {
			for _, mistake := range mistakes {
				fmt.Fprintf(report, "%s:%s\n", path, printable(mistake.Error(), ""))
			}
		} else if failure != nil {
			fmt.Fprintln(report, failure)
		}
		if failure != nil {
			err = errReported
		} else {
			valid = append(valid, d)
		}
	}
	return valid, err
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
