// Package workflow parses, checks and compiles Open Workflow documents.
//
// A compiled Definition is immutable and safe for concurrent use. References
// are resolved, so the interpreter never looks anything up by name. Methods
// that evaluate expressions return a *fault.Fault where the standard names the
// error's type; any other error is an expression error.
package workflow

import (
	"time"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/fault"
)

// A Definition is one version of one workflow.
type Definition struct {
	Namespace, Name, Version string
	Title, Summary           string
	// Document is the whole definition as JSON, for $workflow.definition.
	Document map[string]any
	// Root is the workflow as a Do task with the path "", holding its input,
	// output and timeout.
	Root *Task
	// Tasks holds every task by its path: the root, functions and the tasks of
	// extensions too.
	Tasks map[string]*Task
	// Leaves counts the tasks other than do, for, fork and try.
	Leaves int
	// Secrets names what use.secrets and authentication policies ask for.
	Secrets  []string
	Source   Template  // metadata.weir.source, evaluated on the raw input; may be nil
	Schedule *Schedule // may be nil

	// These say when a run starts, and are evaluated on the raw input too.
	Priority    Template // may be nil
	Concurrency []Concurrency
	Debounce    *Debounce // may be nil
	Expire      Duration  // may be nil

	// LimitNames lists the named limits that tasks use, sorted.
	LimitNames []string
	mentions   []mention
}

// A Template is JSON in which some parts are expressions.
type Template interface {
	Eval(input any, env *expr.Env) (any, error)
}

// A Duration is a length of time, which an expression may give.
type Duration interface {
	Eval(input any, env *expr.Env) (time.Duration, error)
}

// An Endpoint is a URL and its authentication, which expressions may give.
type Endpoint interface {
	Eval(input any, env *expr.Env) (effect.Endpoint, error)
}

// A Schema checks a value, and says where in it and what is wrong.
type Schema interface {
	Validate(v any) error
}

// A Stage is input, output or export. Any part may be nil.
type Stage struct {
	Transform Template
	Schema    Schema
	// SchemaSource says where to fetch a schema that is not inline.
	SchemaSource Endpoint
}

// A Task is one named step.
type Task struct {
	Name string
	// Path is the task's JSON pointer, such as /do/0/first. Stored runs refer
	// to tasks by it.
	Path string
	// Kind is what history shows: set, for, call.http, run.script and so on.
	Kind string
	// Index is the task's place in its list.
	Index    int
	Document map[string]any // for $task.definition

	If                    *expr.Expr // may be nil
	Input, Output, Export Stage
	Timeout               Duration // may be nil
	Then                  Directive
	// Limits are only on a leaf, or on the call of a function that is one.
	Limits []LimitUse
	// Extensions are those whose extend matches, in declared order. The tasks
	// of an extension are not extended.
	Extensions []*Extension
	Body       Body
}

// A Directive says what follows a task.
type Directive struct {
	Flow   Flow
	Target *Task // for Jump: a task of the same list
}

// Flow is the kind of a directive.
type Flow uint8

// The flows. Their numbers are a stored format.
const (
	Continue Flow = iota
	Exit
	End
	Jump
)

// An Extension runs tasks around the tasks that it extends. In When and in its
// tasks, $task is the extended task.
type Extension struct {
	When          *expr.Expr // may be nil
	Before, After []*Task
}

// Body is a pointer to one of the task bodies below.
type Body interface{ body() }

func (*Do) body()       {}
func (*For) body()      {}
func (*Fork) body()     {}
func (*Try) body()      {}
func (*Function) body() {}
func (*Set) body()      {}
func (*Switch) body()   {}
func (*Raise) body()    {}
func (*Wait) body()     {}
func (*Action) body()   {}
func (*Listen) body()   {}

// Do runs tasks in order.
type Do struct{ Tasks []*Task }

// For runs tasks for each item of an array.
type For struct {
	Each, At string // variable names, with defaults filled in
	In       Template
	While    *expr.Expr // may be nil
	Parallel int        // metadata.weir.parallel; 0 runs the items in sequence
	Tasks    []*Task
}

// Fork runs branches at once. A branch's directive is never Jump.
type Fork struct {
	Branches []*Task
	Compete  bool
}

// Try runs tasks and handles their faults.
type Try struct {
	Tasks []*Task
	Catch Catch
}

// Catch says which faults a Try handles, and how.
type Catch struct {
	// Filter holds what a fault must equal. Zero fields match anything.
	Filter           fault.Fault
	As               string     // the variable's name, "error" by default
	When, ExceptWhen *expr.Expr // may be nil
	Retry            *Retry     // may be nil
	Tasks            []*Task
	Then             *Directive // nil when absent; a Target is in the try task's list
}

// Retry is a retry policy.
type Retry struct {
	When, ExceptWhen *expr.Expr // may be nil
	Backoff          Backoff
	// Count is the number of retries after the first try, or -1 for no limit.
	Count int
	// Each of these may be nil.
	Delay, JitterFrom, JitterTo Duration
	AttemptLimit, TotalLimit    Duration
}

// Backoff is how a retry's delay grows.
type Backoff uint8

// The backoffs.
const (
	Constant Backoff = iota
	Linear
	Exponential
)

// Function calls a task of use.functions, which sees none of the caller's loop
// or catch variables. Functions do not call themselves, directly or not.
type Function struct {
	Task *Task
	// With is the function's input. If nil, that is the caller's input.
	With Template
}

// Set outputs a value.
type Set struct{ Value Template }

// Switch picks a directive.
type Switch struct {
	Cases   []Case
	Default *Directive // may be nil
}

// A Case is one condition of a Switch.
type Case struct {
	When *expr.Expr
	Then Directive
}

// Raise faults.
type Raise struct {
	// Fault builds the error. Its instance is empty unless the author gave one.
	Fault func(input any, env *expr.Env) (*fault.Fault, error)
}

// Wait sleeps.
type Wait struct{ For Duration }

// Action is a task that asks something of the outside: emit, run, and every
// call but that of a function.
type Action struct {
	Request func(input any, env *expr.Env) (effect.Request, error)
	// Detached is run.await: false. The task's output is its input.
	Detached bool
}
