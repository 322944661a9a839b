// Package expr compiles and evaluates jq, with a budget and without the host.
//
// gojq parses, compiles and runs an expression. Between compiling and running,
// its code is instrumented: every native function is wrapped, and so is each
// instruction whose cost depends on the data. That is done on the compiled
// code because half of jq's built-ins are written in jq, out of reach of a
// rewrite of the user's syntax tree.
//
// The wrappers report to a meter. Work is counted, not timed, and turns into
// calls of Env.Yield. Memory is reserved before it is allocated. Most of it is
// garbage at once, so when the reservations add up to the limit a census
// measures what the evaluation still holds, and only that can fail it.
package expr

import (
	"fmt"
	"time"

	"github.com/itchyny/gojq"
)

// A Scope gives the values of variables, named without their "$".
type Scope interface {
	Var(name string) (any, error)
}

// Env is what an expression may know besides its input. A nil Env is empty.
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
	source   string
	vars     []string
	code     *gojq.Code
	direct   *shortcut // nil unless the expression is that simple
	patterns patternCache
	memory   int // the limit, before the allowance for the input
}

// String returns the source.
func (e *Expr) String() string { return e.source }

// Vars lists the variables of the scope that the expression uses.
func (e *Expr) Vars() []string { return e.vars }

// Eval returns the one result, an array of several, or nil for none. An error
// from the Scope or from Yield comes back wrapped.
//
// The result may share its parts, and so be far larger or deeper when written
// out than it is in memory. Encode it under a limit before walking it.
func (e *Expr) Eval(input any, env *Env) (any, error) {
	if env == nil {
		env = &emptyEnv
	}
	values := make([]any, 0, 4)
	for _, name := range e.vars {
		if env.Scope == nil {
			return nil, fmt.Errorf("$%s has no value here", name)
		}
		v, err := env.Scope.Var(name)
		if err != nil {
			return nil, fmt.Errorf("$%s: %w", name, err)
		}
		values = append(values, v)
	}
	if e.direct != nil {
		if v, ok := e.direct.eval(input, values); ok {
			return v, nil
		}
	}
	return e.run(input, values, env)
}

var emptyEnv Env

func (e *Expr) run(input any, values []any, env *Env) (result any, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case halt:
			result, err = nil, cause.error
		default:
			result, err = nil, internalError(cause)
		}
	}()
	m := newMeter(e, env, input, values)
	iter := e.code.RunWithContext(m, input, values...)
	m.attach(iter)
	for {
		v, ok := iter.Next()
		if !ok {
			break
		}
		if err, failed := v.(error); failed {
			return nil, uncaught(err)
		}
		m.results = append(m.results, v)
	}
	switch len(m.results) {
	case 0:
		return nil, nil
	case 1:
		return m.results[0], nil
	}
	return m.results, nil
}

// Test evaluates a condition by jq's rule: all but false and null is true.
func (e *Expr) Test(input any, env *Env) (bool, error) {
	v, err := e.Eval(input, env)
	return truthy(v), err
}

func truthy(v any) bool { return v != nil && v != false }
