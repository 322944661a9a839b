package interp

import (
	"time"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/topic"
)

// A Command is something that a run asks of its caller. Visit names the
// attempt that asks, and is how the answer finds it.
type Command interface{ command() }

func (Call) command()        {}
func (Abort) command()       {}
func (StartChild) command()  {}
func (CancelChild) command() {}
func (Detach) command()      {}
func (Ask) command()         {}
func (Answered) command()    {}
func (Subscribe) command()   {}
func (Unsubscribe) command() {}
func (Look) command()        {}
func (Consume) command()     {}
func (Started) command()     {}
func (Release) command()     {}

// Call asks for an effect, once the state before it is stored. The answer is Deliver.
type Call struct {
	Visit uint64
	effect.Call
}

// Abort gives up a Call.
type Abort struct{ Visit uint64 }

// StartChild asks for a run, to be stored together with this one. The answer,
// before the next Step, is Adopt or else Deliver with a fault.
type StartChild struct {
	Visit uint64
	*effect.Child
	Awaited bool
}

// CancelChild gives up an awaited child.
type CancelChild struct{ Run int64 }

// Detach asks for a run that carries on a process which this one does not
// await. Split makes its state; the answer, before the next Step, is Adopt.
type Detach struct{ Visit uint64 }

// Ask opens an approval. The answer is Answer.
type Ask struct {
	Visit uint64
	Path  string
	*effect.Approval
}

// Answered reports a change to an approval.
type Answered struct {
	Visit   uint64
	Answers []Answer
	// Closed says that it takes no more answers, and Choice what was decided, if anything.
	Closed bool
	Choice string
}

// Subscribe asks to be told, by Poll, of new events on a topic.
type Subscribe struct {
	Visit uint64
	Topic topic.Topic
}

// Unsubscribe undoes Subscribe.
type Unsubscribe Subscribe

// Look asks for the oldest events on some topics that follow the event After,
// came after the run was accepted and have not been consumed by it. It must
// wait until earlier Subscribes are stored. The answer is Offer.
type Look struct {
	Visit  uint64
	Topics []topic.Topic
	After  int64
}

// Consume records that the run has used an event.
type Consume struct{ Event int64 }

// Started reports a task's start to a caller that set Announce.
type Started struct{ Entry Entry }

// Release gives up whatever a request has: a place in a queue, a grant or slots.
type Release struct {
	Request Request
	// TimedOut says that its call was under way, since Sent, and took too long.
	TimedOut bool
	Sent     time.Time
}
