// Package sink delivers each org's lifecycle events, in order and at least once.
//
// An org with a backlog has one courier, so a dead sink holds up nobody else.
package sink

import (
	"context"
	"encoding/binary"
	"errors"
	"strconv"
	"sync"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/store"
)

// A Bound is the most that one org's backlog keeps. Past it the oldest events go.
type Bound struct{ Events, Bytes int64 }

// DefaultBound is hours of a busy org's events, and keeps a dead sink from filling the disk.
var DefaultBound = Bound{Events: 100_000, Bytes: 256 << 20}

// Couriers is safe for concurrent use.
type Couriers struct {
	engine *engine.Engine
	bound  Bound
	life   context.Context
	end    context.CancelFunc
	work   sync.WaitGroup

	mu    sync.Mutex
	byOrg map[int64]*courier
}

// New makes the couriers of an engine's orgs, which rest until they are woken.
func New(e *engine.Engine, bound Bound) *Couriers {
	cs := &Couriers{engine: e, bound: bound, byOrg: map[int64]*courier{}}
	cs.life, cs.end = context.WithCancel(context.Background())
	return cs
}

// Serve delivers what the last boot left, and follows changes to the sinks.
func (cs *Couriers) Serve() {
	cs.engine.Directory.Watch(func(org *directory.Org) {
		select {
		case cs.courier(org.ID).changed <- struct{}{}:
		default:
		}
		cs.Wake(org.ID)
	})
	cs.engine.Cluster.OnHint(outboxHint, cs.look)
	cs.engine.Cluster.OnChange(func() { go cs.look() })
	for _, org := range cs.engine.Directory.Orgs() {
		cs.Wake(org.ID)
	}
}

// Wake is engine.Hooks.Outbox.
func (cs *Couriers) Wake(org int64) {
	if !cs.engine.Cluster.IsSteward() {
		cs.engine.Cluster.Hint(outboxHint)
		return
	}
	c := cs.courier(org)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c.woken = true; !c.out && cs.life.Err() == nil {
		c.out = true
		cs.work.Go(c.run)
	}
}

func (cs *Couriers) courier(org int64) *courier {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.byOrg[org] == nil {
		cs.byOrg[org] = &courier{Couriers: cs, org: org, changed: make(chan struct{}, 1)}
	}
	return cs.byOrg[org]
}

// Close ends the deliveries. One that is cut off is made again after the next boot.
func (cs *Couriers) Close() {
	cs.mu.Lock()
	cs.end()
	cs.mu.Unlock()
	cs.work.Wait()
}

// Outbox says how far behind an org's sink is.
func (cs *Couriers) Outbox(org *directory.Org) (outbox client.Outbox, err error) {
	c := cs.courier(org.ID)
	if outbox.Backlog, err = cs.engine.Store.CountOutgoing(org.ID); err == nil {
		outbox.Dropped, err = c.number(droppedFact)
	}
	if err == nil && !cs.engine.Cluster.IsSteward() {
		err = c.stewardsFailure(&outbox)
		return outbox, err
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	outbox.LastError, outbox.NextAttempt = c.lastError, c.nextAttempt
	return outbox, err
}

const droppedFact = "dropped"

func (c *courier) factName(kind string) string {
	return "sink-" + kind + "-" + strconv.FormatInt(c.org, 10)
}

func (c *courier) number(kind string) (int64, error) {
	fact, err := c.engine.Store.Fact(c.factName(kind))
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	n, _ := binary.Varint(fact)
	return n, err
}

func (c *courier) setNumber(ops *store.Ops, kind string, n int64) {
	ops.SetFact(c.factName(kind), binary.AppendVarint(nil, n))
}

// trim drops the oldest events that are past a bound, and counts them. The zero Bound is for an org with no sink.
func (c *courier) trim(bound Bound) error {
	var kept Bound
	var upTo, over int64
	for size, err := range c.engine.Store.OutgoingSizes(c.org) {
		if err != nil {
			return err
		}
		if kept.Events, kept.Bytes = kept.Events+1, kept.Bytes+size.Bytes; kept.Events > bound.Events || kept.Bytes > bound.Bytes {
			upTo, over = max(upTo, size.ID), over+1
		}
	}
	if over == 0 {
		return nil
	}
	if bound == (Bound{}) {
		// The events may be for a sink so new that this node has not heard of it. Hearing of it wakes the courier.
		if err := c.engine.Directory.Refresh(); err != nil || c.engine.Directory.OrgByID(c.org).Sink != nil {
			return err
		}
	}
	c.engine.Log.Warn("Dropping lifecycle events that no sink has taken", "org", c.engine.Directory.OrgByID(c.org).Name, "events", over)
	var ops store.Ops
	ops.DeleteOutgoing(c.org, 0, upTo)
	return c.commit(&ops, over)
}

// commit also counts so many events as lost.
func (c *courier) commit(ops *store.Ops, lost int64) error {
	if lost > 0 {
		before, err := c.number(droppedFact)
		if err != nil {
			return err
		}
		c.setNumber(ops, droppedFact, before+lost)
	}
	return c.engine.Store.Commit(ops)
}
