// Package fair bounds how many goroutines do a kind of work, with orgs taking turns.
package fair

import (
	"context"
	"sync"

	"github.com/weir/weir/internal/flow"
)

// A Party is an org, as far as sharing goes.
type Party struct {
	ID     int64
	Weight int
}

// A Pool is a semaphore whose waiters are served by weighted turns between
// parties, and in order within one.
type Pool struct {
	mu      sync.Mutex
	free    int
	waiters flow.Turns[*waiter]
	queues  map[int64]*flow.Queue[*waiter]
}

type waiter struct {
	granted chan struct{}
	gone    bool
}

// NewPool returns a pool with so many places.
func NewPool(size int) *Pool { return &Pool{free: size, queues: map[int64]*flow.Queue[*waiter]{}} }

// Acquire takes a place, or fails when ctx ends.
func (p *Pool) Acquire(ctx context.Context, party Party) error {
	p.mu.Lock()
	if p.free > 0 {
		p.free--
		p.mu.Unlock()
		return nil
	}
	queue := p.queues[party.ID]
	if queue == nil {
		queue = new(flow.Queue[*waiter])
		p.queues[party.ID] = queue
	}
	queue.Weight = party.Weight
	w := &waiter{granted: make(chan struct{})}
	p.waiters.Push(queue, w)
	p.mu.Unlock()

	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-w.granted:
		p.release()
	default:
		w.gone = true
	}
	return context.Cause(ctx)
}

// Release gives a place back.
func (p *Pool) Release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.release()
}

func (p *Pool) release() {
	for p.waiters.Len() > 0 {
		if !p.waiters.Peek().gone {
			close(p.waiters.Pop().granted)
			return
		}
		p.waiters.Drop()
	}
	p.free++
}
