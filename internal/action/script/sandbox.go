// Package script runs the JavaScript of a run.script task in QuickJS.
//
// A script has no effects, so it can be stopped anywhere and started again.
// Each begins in a lane that allows it a few milliseconds, and moves to a
// narrower lane with a larger allowance each time that it runs out. Quick
// scripts therefore never wait for slow ones, and only the last lane, which is
// at most half of the cores wide, holds much memory. Orgs take turns in
// each lane, and one that has no script in it need not wait for another's to end.
package script

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/weir/weir/internal/action/process"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fair"
	"github.com/weir/weir/internal/fault"
)

const (
	subject     = "the script"
	timeLimit   = 5 * time.Second
	memoryLimit = 192 << 20
)

// A Sandbox runs scripts, each in a fresh VM. It is safe for concurrent use,
// and has no goroutines of its own.
type Sandbox struct{ lanes []lane }

type lane struct {
	time   time.Duration
	memory int
	seats  *fair.Seats
	// heaps has an entry for each free seat: the memory that its last script left
	// for reuse, or nil.
	heaps chan *heap
}

func newLane(width, spare int, allowed time.Duration, memory int) lane {
	l := lane{allowed, memory, fair.NewSeats(width, spare), make(chan *heap, width+spare)}
	for range width + spare {
		l.heaps <- nil
	}
	return l
}

// New makes a Sandbox that is sized for the machine. One serves a whole process.
func New() *Sandbox {
	cores := runtime.GOMAXPROCS(0)
	half := max(1, cores/2)
	return &Sandbox{[]lane{
		newLane(cores, 2, 4*time.Millisecond, 8<<20),
		newLane(half, 2, 100*time.Millisecond, 48<<20),
		newLane(min(half, 4), 1, timeLimit, memoryLimit),
	}}
}

// Run runs the request's Code. The end of ctx stops it at once.
func (s *Sandbox) Run(ctx context.Context, request *effect.Script, terms effect.Terms) effect.Result {
	job, problem := newJob(request, terms)
	if problem != nil {
		return effect.Result{Fault: problem}
	}
	for _, l := range s.lanes {
		var result effect.Result
		switch result, problem = l.run(ctx, job); {
		case problem == nil:
			return result
		case ctx.Err() != nil:
			return effect.Result{Fault: process.Stopped(ctx, subject)}
		}
	}
	return effect.Result{Fault: problem}
}

// run returns either the script's result or why this lane could not get one.
func (l lane) run(ctx context.Context, j *job) (effect.Result, *fault.Fault) {
	seat, err := l.seats.Take(ctx, j.party)
	if err != nil {
		return effect.Result{}, process.Stopped(ctx, subject)
	}
	defer l.seats.Leave(seat)
	h := <-l.heaps
	if h == nil {
		h = new(heap)
	}
	defer func() { l.heaps <- h.recycled() }()
	h.limit = l.memory

	result, err := j.attempt(ctx, h, l.time)
	switch {
	case err == nil:
		return result, nil
	case errors.Is(err, errTime):
		return result, fault.Timeout.New("%s went over its limit of %v of running time", subject, l.time)
	case errors.Is(err, errMemory):
		return result, fault.Runtime.New("%s went over its limit of %d MiB of memory", subject, l.memory>>20)
	}
	return effect.Result{Fault: fault.Runtime.New("%s could not run: %v", subject, err)}, nil
}
