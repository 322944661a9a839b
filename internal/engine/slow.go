package engine

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/fair"
)

const (
	// allowance is how many times an expression may yield on a thread: about a millisecond.
	allowance = 3
	// expressionTime is the most processor time that one expression gets.
	expressionTime = 5 * time.Second
	// heavy is the length of JSON that takes more than a time slice just to read.
	heavy = 256 << 10
	// slowFootprint is what a turn holds while it waits in the slow lane: a stack, and an evaluation begun.
	slowFootprint = 256 << 10
	// seniorTurns is for how many turns a run goes ahead of newer ones there, and at the script sandbox.
	seniorTurns = 256
)

var errExpressionTime = fmt.Errorf("the expression has run for longer than its limit of %v", expressionTime)

// The slow lane is where a turn goes on once it has outstayed its allowance.
// It leaves its thread to a fresh goroutine, as Go itself does around a system
// call, so nothing has to be evaluated twice and no other run waits for it.
type slowLane struct {
	// places bounds the memory of slow expressions.
	places *fair.Pool
	// cores leaves one processor to everything else. It is passed round at each yield.
	cores *fair.Pool
}

func newSlowLane() slowLane {
	cores := max(1, runtime.GOMAXPROCS(0)-1)
	return slowLane{fair.NewPool(cores + 3), fair.NewPool(cores)}
}

// A pace is the state of one turn, or one evaluation, in the slow lane.
type pace struct {
	inLane, hasPlace, hasCore, stopped bool
	since                              time.Time
	spent                              time.Duration
	// waited ends the time slice: the turn's clock and permit are stale.
	waited bool
}

// yield is expr.Env.Yield for work that holds no thread.
func (p *pace) yield(e *Engine, party fair.Party, n int) error {
	if n == 1 {
		p.spent, p.since = 0, time.Now()
	}
	if n <= allowance {
		return nil
	}
	if p.spent += time.Since(p.since); p.spent > expressionTime {
		return errExpressionTime
	}
	if p.hasCore {
		e.slow.cores.Release()
	}
	p.hasPlace = p.hasPlace || e.slow.places.Acquire(e.calling, party) == nil
	party.Since = time.Time{} // those that have places take turns at the cores
	p.hasCore = p.hasPlace && e.slow.cores.Acquire(e.calling, party) == nil
	if p.since = time.Now(); !p.hasCore || e.calling.Err() != nil {
		p.stopped = true
		return context.Canceled
	}
	return nil
}

func (p *pace) release(e *Engine) {
	if p.hasCore {
		e.slow.cores.Release()
	}
	if p.hasPlace {
		e.slow.places.Release()
	}
	*p = pace{}
}

// Yield implements interp.Host.
func (r *run) Yield(n int) error {
	if n > allowance {
		r.enterSlowLane()
	}
	return r.pace.yield(r.engine, r.party(), n)
}

// party puts the run ahead of newer ones, so that under overload runs finish one
// after another. One that goes on and on falls back to waiting its turn.
func (r *run) party() fair.Party {
	party := Terms(r.tenant.org.Load()).Party
	if r.turns < seniorTurns {
		party.Since = fromMicros(r.row.StartedAt)
	}
	return party
}

// weight is the length of the JSON that a turn may have to read or write.
func (t *turn) weight() int64 {
	weight := t.size / decodedSize
	for _, m := range t.letters {
		if m.result != nil && m.result.Output != nil {
			weight += int64(m.result.Output.Size())
		}
	}
	return weight
}

func (r *run) enterSlowLane() {
	if r.pace.inLane {
		return
	}
	e := r.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	r.pace.inLane, r.aside = true, r.tenant.computes(time.Now())
	e.resize(r, r.bytes+slowFootprint)
	e.goroutine.Go(e.thread)
}

func (r *run) leaveSlowLane() { r.pace.release(r.engine) }

// Evaluate gives a function an environment for expressions that belong to no
// run, such as an event's filters, under the same budget as a run's.
func (e *Engine) Evaluate(org *directory.Org, f func(*expr.Env)) {
	var p pace
	defer p.release(e)
	f(&expr.Env{Scope: noVariables{}, Now: time.Now(), Yield: func(n int) error { return p.yield(e, Terms(org).Party, n) }})
}

type noVariables struct{}

func (noVariables) Var(string) (any, error) { return nil, nil }
