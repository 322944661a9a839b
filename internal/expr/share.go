package expr

import (
	"runtime"
	"slices"
	"sync"
	"weak"
)

// inUse maps a source to a weak.Pointer[Expr], for as long as something else holds that.
var inUse sync.Map

// Share is Compile, but returns an expression that is already in use if there is
// one. The versions of a workflow, and its copies in many orgs, differ in few.
func Share(source string, vars []string) (*Expr, error) {
	if known, ok := inUse.Load(source); ok {
		e := known.(weak.Pointer[Expr]).Value()
		if e != nil && !slices.ContainsFunc(e.vars, func(name string) bool { return !slices.Contains(vars, name) }) {
			return e, nil
		}
	}
	e, err := Compile(source, vars)
	if err == nil {
		pointer := weak.Make(e)
		inUse.Store(source, pointer)
		runtime.AddCleanup(e, func(source string) { inUse.CompareAndDelete(source, pointer) }, source)
	}
	return e, err
}
