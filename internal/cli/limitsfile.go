package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/workflow"
)

const limitsFlagHelp = "a YAML or JSON file of named limits"

// How to make a limit that is missing, where NAME stands for its name.
const (
	declareInFile = "declare it in a file, as in `limits: {NAME: {rate: 20/1s}}`, and give that with --limits"
	declareOrSet  = "declare it under limits: in a file beside this one, or run `weir limits set NAME --rate 20/1s`"
)

// readLimitsFile reads the file of a --limits flag, if one was given.
func (b *bundle) readLimitsFile(path string) {
	if path == "" || slices.Contains(b.declaring, path) {
		return
	}
	source, err := readSource(path)
	if err != nil {
		b.fail(path, err)
		return
	}
	b.declaring = append(b.declaring, path)
	b.note(path, b.ReadLimits(path, source))
}

// checkLimits reports each use of a limit that is missing or too low for its cost.
func checkLimits(report io.Writer, definitions []definition, limits map[string]flow.Limit, create string) (valid []definition, err error) {
	for _, d := range definitions {
		mistakes, found := errors.AsType[workflow.Errors](d.CheckLimits(limits, create))
		for _, mistake := range mistakes {
			fmt.Fprintf(report, "%s:%s\n", d.path, printable(mistake.Error(), ""))
		}
		if found {
			err = errReported
		} else {
			valid = append(valid, d)
		}
	}
	return valid, err
}

// compileWithin is compile, which also holds the workflows to the limits of a file, if one is named.
func (b *bundle) compileWithin(p *plan.Plan, limitsPath string) ([]definition, error) {
	b.readLimitsFile(limitsPath)
	definitions, err := b.compile(p)
	if limitsPath == "" || b.failed[limitsPath] {
		return definitions, err
	}
	definitions, refused := checkLimits(b.report, definitions, b.Limits, declareInFile)
	return definitions, cmp.Or(err, refused)
}
