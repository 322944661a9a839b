package engine

import (
	"time"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/store"
)

// carryOut acts on what the interpreter has asked for, and on its outcome.
func (r *run) carryOut(now time.Time) {
	if r.machine == nil {
		return
	}
	for _, command := range r.machine.Commands() {
		c := r.change()
		switch command := command.(type) {
		case interp.Call:
			r.prepareCall(command, now)
		case interp.Abort:
			if cancel := r.calls[command.Visit]; cancel != nil {
				cancel()
			}
		case interp.StartChild:
			r.startChild(command, now)
		case interp.CancelChild:
			r.send(command.Run, letter{Kind: parentLeft})
		case interp.Detach:
			r.detach(command.Visit, now)
		case interp.Ask:
			r.ask(command, now)
		case interp.Answered:
			r.answered(command)
		case interp.Subscribe:
			c.ops.Subscribe(r.tenant.id, command.Topic, r.id, command.Visit)
		case interp.Unsubscribe:
			c.ops.Unsubscribe(r.tenant.id, command.Topic, r.id, command.Visit)
		case interp.Look:
			r.looks++
			c.looks = append(c.looks, command)
		case interp.Consume:
			c.ops.SetOutcome(command.Event, r.id, store.Consumed)
		case interp.Release:
			r.release(command)
		case interp.Started:
			r.shelveHistory()
			r.announceTask(&command.Entry)
		}
	}
	if outcome := r.machine.Outcome(); outcome != nil && !r.row.Status.Ended() {
		status := store.Completed
		if outcome.Fault != nil {
			status = store.Faulted
		}
		r.end(status, outcome, "", now)
	}
}

// abort faults a run, started or not, past any try.
func (r *run) abort(cause *fault.Fault, now time.Time) {
	if r.machine == nil {
		r.end(store.Faulted, &interp.Outcome{Fault: cause}, "", now)
	} else {
		r.machine.Abort(cause, now)
		r.dirty = true
	}
}

// end is the one way in which a run ends. Its slots are freed, and its parent is told, in the same commit.
func (r *run) end(status store.Status, outcome *interp.Outcome, reason string, now time.Time) {
	c := r.change()
	r.shelveHistory()
	r.shelf.ops = &c.ops
	switch status {
	case store.Completed:
		r.row.Result = r.shelf.Keep(outcome.Output)
	case store.Faulted:
		r.row.Result = mustEncode(outcome.Fault)
	default:
		r.row.Result = []byte(reason)
	}
	r.row.Result = r.shelf.seal(r.row.Result)
	r.row.Standing = store.Standing{Status: status, StartedAt: r.row.StartedAt, EndedAt: max(now.UnixMicro(), r.row.StartedAt)}
	r.wake = time.Time{}
	r.waiting.Clear()
	r.letGo()
	if r.row.ParentVisit != 0 {
		r.send(r.row.Parent, letter{Kind: childEnded, Visit: uint64(r.row.ParentVisit), Child: r.id})
	}
	r.announce(status.String(), now, outcome)
	r.witnessEnd(outcome.Fault, reason)
}
