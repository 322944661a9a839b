package interp

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// A phase is where a frame is in its task. The numbers are a stored format.
type phase uint8

// A frame in one of the first six phases that has no children has a step to take.
const (
	entering phase = iota // if and input are next
	before                // in the extensions' before tasks
	running               // in the tasks that it contains
	closing               // has its raw output; output and export are next
	after                 // in the extensions' after tasks
	failing               // has a call's fault to raise
	ready                 // a leaf that needs a permit
	calling               // its effect is under way in this process
	parked                // waits for a time, a child or an approval
	listening
)

// A Frame is one visit to one task.
type Frame struct {
	task   *workflow.Task
	parent *Frame
	kids   []*Frame
	frameState

	raw, input, output *value.Doc
	items              *value.Doc // what a loop goes through
	results            pile       // of branches, parallel items or events
	events             pile       // as read, where foreach makes the results differ
	jump               *workflow.Task

	feed      feed
	place     int     // in the parent's kids
	page      *page   // of the parent's, if it has any
	pages     []*page // by number
	span      int     // the slots that one page covers
	scheduled bool
	gone      bool
}

// frameState is the part of a Frame that is stored as it is.
type frameState struct {
	Phase phase `cbor:"1,keyasint,omitempty"`
	// Slot is the branch, item or event that this frame works on for its parent.
	Slot int `cbor:"2,keyasint,omitempty"`
	// Lap counts the backward jumps in the list before this frame. For a foreach
	// it is the event's number, since a retried listen counts its slots anew.
	Lap int `cbor:"3,keyasint,omitempty"`
	// Retried counts earlier attempts, by enclosing tries or an operator.
	Retried int `cbor:"4,keyasint,omitempty"`
	// Visit numbers the attempt within the run, from the moment that it starts.
	Visit     uint64  `cbor:"5,keyasint,omitempty"`
	StartedAt instant `cbor:"6,keyasint,omitempty"`
	EndedAt   instant `cbor:"7,keyasint,omitempty"`
	// SentAt is when a call was first sent, kept so that a redelivery is the same request.
	SentAt   instant `cbor:"8,keyasint,omitempty"`
	Deadline instant `cbor:"9,keyasint,omitempty"`
	WakeAt   instant `cbor:"10,keyasint,omitempty"`
	// HeldSince is set while limits hold all the work under the frame, which stops its clocks.
	HeldSince instant `cbor:"11,keyasint,omitempty"`
	// Cursor is the next item of a loop, or the number of events consumed.
	Cursor int `cbor:"12,keyasint,omitempty"`
	// Flow overrides the task's then, if Steered.
	Steered bool          `cbor:"13,keyasint,omitempty"`
	Flow    workflow.Flow `cbor:"14,keyasint,omitempty"`
	// Extensions lists those that apply, and Extension is the place among them.
	Extensions []int `cbor:"15,keyasint,omitempty"`
	Extension  int   `cbor:"16,keyasint,omitempty"`
	// Fault is the one to raise when failing, or the one that a try has caught.
	Fault         *fault.Fault          `cbor:"17,keyasint,omitempty"`
	RetryAfter    time.Duration         `cbor:"18,keyasint,omitempty"`
	Authorization *effect.Authorization `cbor:"19,keyasint,omitempty"`
	Child         int64                 `cbor:"20,keyasint,omitempty"`
	// Failed marks the frame whose uncaught fault ended the run.
	Failed bool `cbor:"21,keyasint,omitempty"`
	// Turn is the frame's place in the agenda or among the ready leaves.
	Turn uint64 `cbor:"25,keyasint,omitempty"`
	// Bypassed says that an extension gave the output, and the task never ran.
	Bypassed bool `cbor:"26,keyasint,omitempty"`
	// Unchecked says that the step failed for want of a schema, so the output is not to blame.
	Unchecked bool `cbor:"27,keyasint,omitempty"`
	// ReadyAt is since when limits have held a leaf, and HeldBy names the one that did.
	ReadyAt instant `cbor:"28,keyasint,omitempty"`
	HeldBy  string  `cbor:"29,keyasint,omitempty"`
	// PushedBack counts the times that the attempt's call was refused and sent again.
	PushedBack int       `cbor:"30,keyasint,omitempty"`
	Pushback   *pushback `cbor:"31,keyasint,omitempty"`
	Request    *Request  `cbor:"32,keyasint,omitempty"`

	Try      *tryState      `cbor:"22,keyasint,omitempty"`
	Listen   *listenState   `cbor:"23,keyasint,omitempty"`
	Approval *approvalState `cbor:"24,keyasint,omitempty"`
}

// HasEffect reports whether starting the leaf asks anything of the outside.
func (f *Frame) HasEffect() bool {
	_, ok := f.task.Body.(*workflow.Action)
	return ok
}

func (f *Frame) isQueued() bool { return f.Request != nil && f.Request.Stage == Queued }

func (f *Frame) isLeaf() bool {
	switch f.task.Body.(type) {
	case *workflow.Do, *workflow.For, *workflow.Fork, *workflow.Try, *workflow.Function:
		return false
	}
	return true
}

func (f *Frame) steer(d workflow.Directive) { f.Steered, f.Flow, f.jump = true, d.Flow, d.Target }

func (f *Frame) directive() workflow.Directive {
	if f.Steered {
		return workflow.Directive{Flow: f.Flow, Target: f.jump}
	}
	return f.task.Then
}

// spawn enters a task under f.
func (r *Run) spawn(f *Frame, task *workflow.Task, slot int, input *value.Doc) *Frame {
	kid := &Frame{task: task, raw: input}
	kid.Slot, kid.Retried = slot, f.Retried
	if f.Phase == running && f.Try != nil && f.Fault == nil {
		kid.Retried += f.Try.Tries
	}
	f.adopt(kid)
	r.schedule(kid)
	return kid
}

func (f *Frame) adopt(kid *Frame) {
	kid.parent, kid.place = f, len(f.kids)
	if f.kids = append(f.kids, kid); f.pages != nil {
		f.file(kid)
	}
}

// detach takes f out of the tree without going through all its siblings.
func (f *Frame) detach() {
	if f.gone = true; f.page != nil {
		f.parent.unfile(f)
	}
	kids := f.parent.kids
	last := len(kids) - 1
	kids[f.place], kids[last].place = kids[last], f.place
	f.parent.kids = slices.Delete(kids, last, last+1)
}

// walk visits f and all under it, parents first.
func (f *Frame) walk(visit func(*Frame)) {
	visit(f)
	for _, kid := range f.kids {
		kid.walk(visit)
	}
}

func (f *Frame) within(ancestor *Frame) bool {
	for ; f != nil; f = f.parent {
		if f == ancestor {
			return true
		}
	}
	return false
}
