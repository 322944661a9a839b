package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/inputs"
	"github.com/weir/weir/internal/job"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// inputFlags are how `weir run` and `weir start` take input.
type inputFlags struct{ one, many string }

func (f *inputFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.one, "input", "{}", "the input: JSON, @FILE, or @- for standard input")
	cmd.Flags().StringVar(&f.many, "inputs", "", "a file with one input for each run: JSON Lines, a JSON array or CSV; - for standard input")
	cmd.MarkFlagsMutuallyExclusive("input", "inputs")
}

// open returns the inputs. A regular file has been read through once, so that a
// bad line is reported before anything runs.
func (f *inputFlags) open() (*job.Inputs, error) {
	if f.many != "" {
		file, name, err := openInput(f.many)
		if err != nil {
			return nil, err
		}
		return job.ReadInputs(file, name)
	}
	doc, err := f.single()
	if err != nil {
		return nil, err
	}
	return job.OneInput(doc), nil
}

// checkNames stops a file whose header a spreadsheet or a person has put in
// another letter case. Every run would otherwise read nulls, and not fail.
func (f *inputFlags) checkNames(in *job.Inputs, def *workflow.Definition) error {
	first, err := in.First()
	if first == nil || f.many == "" {
		return err
	}
	if given, read, found := def.Miscased(first.Value()); found {
		return fmt.Errorf("%s has the field %q, but the workflow reads %q, and letter case and separators matter; rename one of them", f.many, given, read)
	}
	return nil
}

func (f *inputFlags) single() (*value.Doc, error) {
	var source io.Reader = strings.NewReader(f.one)
	name := "--input"
	if path, ok := strings.CutPrefix(f.one, "@"); ok {
		file, fileName, err := openInput(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source, name = file, fileName
	}
	return inputs.ReadOne(source, name)
}

func openInput(path string) (*os.File, string, error) {
	if path == "-" {
		return os.Stdin, "stdin", nil
	}
	file, err := os.Open(path)
	return file, path, err
}
