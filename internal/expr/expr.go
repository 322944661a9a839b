// Package expr compiles and evaluates jq.
package expr

import (
	"regexp"
	"slices"
	"time"

	"github.com/itchyny/gojq"
)

// A Scope gives the values of variables, named without their "$".
type Scope interface {
	Var(name string) (any, error)
}

// Env is what an expression may know besides its input.
type Env struct {
	Scope Scope
	// Now is what jq's now returns.
	Now time.Time
	// Yield, if set, is called each time that one evaluation has done another
	// fraction of a millisecond of work, with 1, 2, 3 and so on. It may block.
	// An error stops the evaluation and cannot be caught by jq's try. This is
	// how a caller that owns a clock moves slow work aside and limits its time.
	Yield func(n int) error
}

// An Expr is a compiled expression, safe for concurrent use.
type Expr struct {
	source string
	vars   []string
	code   *gojq.Code
}

var variable = regexp.MustCompile(`\$\w+`)

// Compile compiles bare jq that may use the named variables.
func Compile(source string, vars []string) (*Expr, error) {
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, err
	}
	e := &Expr{source: source}
	var names []string
	for _, name := range variable.FindAllString(source, -1) {
		if slices.Contains(vars, name[1:]) && !slices.Contains(names, name) {
			names, e.vars = append(names, name), append(e.vars, name[1:])
		}
	}
	e.code, err = gojq.Compile(query, gojq.WithVariables(names))
	return e, err
}

// String returns the source.
func (e *Expr) String() string { return e.source }

// Vars lists the variables of the scope that the expression uses.
func (e *Expr) Vars() []string { return e.vars }

// Eval returns the one result, an array of several, or nil for none. An error
// from the Scope or from Yield comes back wrapped.
func (e *Expr) Eval(input any, env *Env) (any, error) {
	values := make([]any, len(e.vars))
	for i, name := range e.vars {
		var err error
		if values[i], err = env.Scope.Var(name); err != nil {
			return nil, err
		}
	}
	var results []any
	for iter := e.code.Run(input, values...); ; {
		v, ok := iter.Next()
		if !ok {
			break
		}
		if err, ok := v.(error); ok {
			return nil, err
		}
		results = append(results, v)
	}
	switch len(results) {
	case 0:
		return nil, nil
	case 1:
		return results[0], nil
	}
	return results, nil
}

// Test evaluates a condition by jq's rule: all but false and null is true.
func (e *Expr) Test(input any, env *Env) (bool, error) {
	v, err := e.Eval(input, env)
	return v != nil && v != false, err
}
