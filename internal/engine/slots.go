package engine

import (
	"sync/atomic"

	"github.com/weir/weir/internal/flow"
)

// callSlots caps the calls in flight, on the node and for each org.
type callSlots struct {
	inFlight int // slots taken, by calls and by tickets
	running  atomic.Int64
	// turns holds the tenants that have waiters and are under their own cap.
	turns flow.Turns[*tenant]
}

// orgCallLimit leaves a fifth of the node's slots to other orgs, if there are
// any: slots that slow calls hold cannot be taken back.
func (e *Engine) orgCallLimit() int {
	limit := e.Settings.MaxCallsInFlight
	if len(e.tenants) > 1 {
		limit -= limit / 5
	}
	return limit
}

func (e *Engine) slotFree(t *tenant) bool {
	return t.callWaiters.Len() == 0 && t.inFlight < e.orgCallLimit() && e.calls.inFlight < e.Settings.MaxCallsInFlight
}

func (e *Engine) takeSlot(t *tenant) bool {
	if !e.slotFree(t) {
		return false
	}
	t.inFlight++
	e.calls.inFlight++
	return true
}

func (e *Engine) awaitSlot(k ticket) {
	k.run.tenant.callWaiters.PushBack(k)
	e.claimTurn(k.run.tenant)
}

func (e *Engine) claimTurn(t *tenant) {
	// One entry for each waiter that its own cap allows, so that weights count.
	for t.callTurn.Len() < min(t.callWaiters.Len(), e.orgCallLimit()-t.inFlight) {
		e.calls.turns.Push(&t.callTurn, t)
	}
}

// freeSlot passes a slot on to the waiter whose turn it is.
func (e *Engine) freeSlot(t *tenant) {
	t.inFlight--
	e.calls.inFlight--
	e.claimTurn(t)
	if e.calls.turns.Len() == 0 || e.phase != serving {
		e.progressed()
		return
	}
	t = e.calls.turns.Pop()
	t.inFlight++
	e.calls.inFlight++
	k := t.callWaiters.PopFront()
	k.slot = true
	e.gate.ready.PushFront(&t.ready, k)
	e.idle.Signal()
}
