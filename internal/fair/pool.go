// Package fair bounds how many goroutines do a kind of work, with orgs taking turns.
package fair

import (
	"context"
	"time"
)

// A Party is an org, as far as sharing goes.
type Party struct {
	ID     int64
	Weight int
	// Since places a waiter among those of its party, earliest first. Zero is now.
	Since time.Time
}

// A Pool is a semaphore whose waiters are served by weighted turns between
// parties, and in order within one. It suits places that are held briefly.
type Pool struct{ seats Seats }

// NewPool returns a pool with so many places.
func NewPool(size int) *Pool { return &Pool{Seats{common: size}} }

// Acquire takes a place, or fails when ctx ends.
func (p *Pool) Acquire(ctx context.Context, party Party) error {
	_, err := p.seats.Take(ctx, party)
	return err
}

// Release gives a place back.
func (p *Pool) Release() { p.seats.Leave(Seat{}) }
