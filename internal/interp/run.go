// Package interp is the workflow interpreter. It has no goroutine, clock or
// I/O: the caller passes in the time and each result, and takes out commands
// and history.
//
// A run is a tree of frames, one for each task that has been entered and has
// not ended. All that happens between leaf tasks is a Step, which is free and
// small, so that even an endless loop yields. A leaf then stays ready until
// the caller, who owns the limits, Starts it. Between any two calls the run
// can be encoded, and decoded in another process.
package interp

import (
	"time"

	"github.com/gammazero/deque"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/topic"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// A Host is what a run needs to know about the process around it.
type Host interface {
	// ID names the run, uniquely across installations.
	ID() string
	// Secrets returns the values of the secrets that the definition declares.
	Secrets() (map[string]any, error)
	// Plan returns the limits in force.
	Plan() *plan.Plan
	// Schema returns the schema in an external resource. It may block, and its
	// error is a *fault.Fault.
	Schema(source effect.Endpoint) (workflow.Schema, error)
	// Yield is expr.Env.Yield.
	Yield(n int) error
}

// A Run is the state of one execution. It is not safe for concurrent use.
type Run struct {
	// Announce asks for a Started command as each task starts.
	Announce bool

	def   *workflow.Definition
	host  Host
	input *value.Doc

	runState
	context *value.Doc
	root    *Frame
	outcome *Outcome

	agenda   deque.Deque[*Frame]      // frames with a step to take
	ready    deque.Deque[*Frame]      // leaves that the caller has not yet collected
	awaiting map[uint64]*Frame        // by visit: leaves that expect something from outside
	queued   map[int64]*Frame         // by request: leaves that wait for named limits
	hearing  map[topic.Topic][]*Frame // the listeners on each topic
	heard    map[int64]bool           // events consumed since the run was decoded
	turns    uint64
	commands []Command
	history  []Entry
	lastKept *value.Doc

	now   instant
	env   expr.Env
	scope scope
}

// runState is the part of a Run that is stored as it is.
type runState struct {
	Visits    uint64           `cbor:"1,keyasint,omitempty"` // tasks started
	KeptBytes int              `cbor:"2,keyasint,omitempty"` // outputs in history
	Floors    map[string]floor `cbor:"3,keyasint,omitempty"` // by listen task
	// StepBytes adds up the outputs of leaves.
	StepBytes int64 `cbor:"5,keyasint,omitempty"`
	// Aside marks a run split off to carry one process that is not awaited.
	Aside bool `cbor:"4,keyasint,omitempty"`
}

// An Outcome is how a run ended. A cancelled run has neither field.
type Outcome struct {
	Output *value.Doc
	Fault  *fault.Fault
}

// New returns a run that has not taken a step.
func New(def *workflow.Definition, host Host, input *value.Doc) *Run {
	r := blank(def, host, input)
	r.root = &Frame{task: def.Root, raw: input}
	r.schedule(r.root)
	return r
}

func blank(def *workflow.Definition, host Host, input *value.Doc) *Run {
	r := &Run{def: def, host: host, input: input}
	r.scope.run = r
	r.env = expr.Env{Scope: &r.scope, Yield: host.Yield}
	return r
}

// Outcome is nil until the run has ended.
func (r *Run) Outcome() *Outcome { return r.outcome }

// Step does one piece of the work between leaf tasks. It reports false when
// there is none.
func (r *Run) Step(now time.Time) bool {
	for r.outcome == nil && r.agenda.Len() > 0 {
		f := r.agenda.PopFront()
		if f.scheduled, f.Turn = false, 0; f.gone {
			continue
		}
		r.setClock(now)
		f.Touch()
		if err := r.step(f); err != nil {
			r.fail(f, asFault(err), 0)
		}
		return true
	}
	return false
}

// NextReady returns the leaf that has been ready longest, once, or nil.
func (r *Run) NextReady() *Frame {
	for r.ready.Len() > 0 {
		if f := r.ready.PopFront(); r.CanStart(f) {
			return f
		}
	}
	return nil
}

// CanStart reports whether a leaf from NextReady still wants to start.
func (r *Run) CanStart(f *Frame) bool {
	return r.outcome == nil && !f.gone && f.Phase == ready && !f.isQueued()
}

// Start starts a ready leaf. That is what one permit buys.
func (r *Run) Start(f *Frame, now time.Time) {
	r.setClock(now)
	f.Touch()
	if err := r.startLeaf(f); err != nil {
		r.fail(f, asFault(err), 0)
	}
}

// Deliver hands a call's or a child's result to the task that awaits it. The
// result of an attempt that has been given up is ignored.
func (r *Run) Deliver(visit uint64, result effect.Result, now time.Time) {
	f := r.awaiting[visit]
	if f == nil {
		return
	}
	r.setClock(now)
	delete(r.awaiting, visit)
	if result.Fault != nil {
		r.letGo(f, nil)
		f.Fault, f.RetryAfter = result.Fault, result.RetryAfter
		f.Phase, f.EndedAt, f.Deadline = failing, r.now, 0
		r.schedule(f)
		return
	}
	f.EndedAt, f.Authorization = r.now, result.Authorization
	r.conclude(f, result.Output)
}

// Cancel ends the run and gives up all that it awaits.
func (r *Run) Cancel(now time.Time) {
	r.setClock(now)
	r.abandon(r.root, nil, nil)
	r.outcome = &Outcome{}
}

// Commands returns what the run has asked for since the last call.
func (r *Run) Commands() []Command {
	commands := r.commands
	r.commands = nil
	return commands
}

func (r *Run) command(c Command) { r.commands = append(r.commands, c) }

func (r *Run) schedule(f *Frame) {
	if f.Touch(); !f.scheduled {
		f.scheduled = true
		r.enqueue(&r.agenda, f)
	}
}

func (r *Run) enqueue(queue *deque.Deque[*Frame], f *Frame) {
	r.turns++
	f.Turn = r.turns
	queue.PushBack(f)
}

func (r *Run) await(f *Frame) {
	if r.awaiting == nil {
		r.awaiting = map[uint64]*Frame{}
	}
	r.awaiting[f.Visit] = f
}

// An instant is microseconds since 1970. Zero is "none".
type instant int64

func (r *Run) setClock(now time.Time) { r.now = instant(now.UnixMicro()) }

func (t instant) add(d time.Duration) instant { return t + instant(d/time.Microsecond) }

func (t instant) time() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(t))
}
