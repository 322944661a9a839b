// Package effect describes what a task asks of the world outside its run, with
// every expression already evaluated. The interpreter makes these requests;
// package action and the engine carry them out.
package effect

import (
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/weir/weir/internal/fair"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/value"
)

// A Request is a pointer to one of the request types of this package.
type Request interface{ request() }

func (*HTTP) request()     {}
func (*OpenAPI) request()  {}
func (*Email) request()    {}
func (*Script) request()   {}
func (*Shell) request()    {}
func (*Child) request()    {}
func (*Emit) request()     {}
func (*Approval) request() {}

// A Call is one attempt at a request.
type Call struct {
	Request Request
	// Key is the same on redelivery and on retries of one visit to a task.
	Key string
	// Timed says that the task has its own timeout, which replaces the default.
	Timed bool
	// Trace is the attempt's span, while tracing is on.
	Trace Trace
	Terms
}

// Terms are what the org that makes a call is allowed.
type Terms struct {
	Party fair.Party
	// Operator marks the operator's own org, which may call any private address.
	// Others may call only those in Egress.
	Operator bool
	Egress   []netip.Prefix
	// Shell allows run.shell even where the node does not.
	Shell                             bool
	InputSize, OutputSize, ScriptSize plan.Size
}

// A Result is how a call ended. Exactly one of Output and Fault is set, except
// that a SchemaFetch has Schema in place of Output.
type Result struct {
	Output *value.Doc
	Schema Schema
	Fault  *fault.Fault
	// RetryAfter is how long the other side asked callers to stay away.
	RetryAfter time.Duration
	// Authorization is what the call authenticated with, for $authorization.
	Authorization *Authorization
	// Secrets came with the result or were derived for the call, such as an
	// access token. They are masked wherever the run is shown.
	Secrets []string
}

// Authorization is the two halves of an Authorization header.
type Authorization struct{ Scheme, Parameter string }

// An Endpoint is an absolute http or https URL and how to authenticate to it.
type Endpoint struct {
	URL  *url.URL
	Auth Auth // nil for none
}

// Output is the form in which an HTTP response becomes a task's output.
type Output uint8

// The forms of output.
const (
	Content  Output = iota // the body, parsed where its type allows
	Raw                    // the body in base64
	Response               // request, status, headers and content
)

// Reply says what to make of an HTTP response.
type Reply struct {
	Output Output
	// Redirect accepts a 3xx status as a success.
	Redirect bool
}

// HTTP is call: http. The URL already holds the query.
type HTTP struct {
	Method string // upper case
	Endpoint
	Header http.Header // may be nil
	Body   any         // users' JSON; nil sends no body
	Reply
}

// OpenAPI is call: openapi.
type OpenAPI struct {
	Document    Endpoint
	OperationID string
	Parameters  map[string]any
	Auth        Auth // for the operation; nil for none
	Reply
}

// Email is call: email.
type Email struct {
	To, Cc, Bcc         []string
	Subject, Text, HTML string
}

// Return picks which part of a process's result is the task's output.
type Return uint8

// The values of run.return.
const (
	Stdout Return = iota
	Stderr
	Code
	All
	None
)

// A Process is what scripts and shell commands have in common.
type Process struct {
	Args   []string
	Stdin  string
	Env    map[string]string
	Return Return
}

// Script is run.script in JavaScript. It has either Code or a Source.
type Script struct {
	Code    string
	Source  *Endpoint
	Globals map[string]any // arguments given as a map
	Process
}

// Shell is run.shell. Command is a line for sh that the workflow's author
// wrote. Data reaches it only through Args, Stdin and Env.
type Shell struct {
	Command string
	Process
}

// Child is run.workflow. An empty Version means the newest.
type Child struct {
	Namespace, Name, Version string
	Input                    any
}

// Emit is the emit task: a CloudEvent in its JSON form, in which id, source,
// time and specversion may still be missing.
type Emit struct{ Event map[string]any }

// Approval is call: approval.
type Approval struct {
	Title, Detail string
	Choices       []string // never empty
	Approvers     []string // names of tokens; empty lets any operator answer
	Quorum        int      // at least 1
}
