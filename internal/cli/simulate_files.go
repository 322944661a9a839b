package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/workflow"
)

// readFiles finds the plan, and compiles the definitions within it as a server would.
func (s *simulation) readFiles(paths []string) (*plan.Plan, []*workflow.Definition, error) {
	var (
		declared plan.Declared
		sources  = map[string][]byte{}
		mistakes []error
	)
	note := func(path string, found plan.Mistakes) {
		for _, m := range found {
			mistakes = append(mistakes, fmt.Errorf("%s:%d:%d: %s", path, m.Line, m.Column, m.Message))
		}
	}
	for _, path := range paths {
		text, err := s.readFile(path)
		if err != nil {
			return nil, nil, err
		}
		if plan.Declares(text) {
			note(path, declared.Read(path, text))
		} else {
			sources[path] = text
		}
	}
	dangling := declared.Check(nil)
	for _, path := range paths {
		note(path, dangling[path])
	}
	if mistakes != nil {
		return nil, nil, errors.Join(mistakes...)
	}
	limits, err := s.choosePlan(declared.Plans)
	if err != nil {
		return nil, nil, err
	}
	var definitions []*workflow.Definition
	for _, path := range paths {
		if text, ok := sources[path]; ok {
			d, err := workflow.CompileFor(limits, text)
			definitions = append(definitions, d)
			found, _ := errors.AsType[workflow.Errors](err)
			for _, m := range found {
				note(path, plan.Mistakes{{Line: m.Line, Column: m.Column, Message: m.Message}})
			}
		}
	}
	return limits, definitions, errors.Join(mistakes...)
}

// readFile reads just enough for the parser to refuse a file that is too large.
func (*simulation) readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, syntax.MaxSize+1))
}

// choosePlan does not let a declared plan go unused for want of --plan.
func (s *simulation) choosePlan(declared plan.Specs) (*plan.Plan, error) {
	switch names := declared.InOrder(); {
	case s.plan != "" || len(names) == 0:
		return declared.Resolve(cmp.Or(s.plan, plan.Standard.Name))
	case len(names) == 1:
		return declared.Resolve(names[0])
	default:
		return nil, fmt.Errorf("the files declare the plans %s; choose one with --plan", strings.Join(names, ", "))
	}
}
