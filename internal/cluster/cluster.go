// Package cluster lets nodes that share a PostgreSQL database work as one. The
// database is their only coordinator, and they never connect to each other.
//
// A node holds a lease, which every one of its writes checks. It stops acting
// a second before the lease can end, and any node clears up after one that has
// ended. A lease is never regained: a node that loses one starts afresh, exactly
// as after a crash. So there is one way to recover, whatever went wrong.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/postgres"
)

// A Role is the part of the work that a node does.
type Role int

// The roles.
const (
	All    Role = iota
	Front       // takes requests, and runs nothing
	Worker      // runs, and takes no new work from callers
)

// Roles names them, by their numbers.
var Roles = []string{"all", "front", "worker"}

func (r Role) String() string { return Roles[r] }

// Options describe a node to the others.
type Options struct {
	Name string
	Role Role
	// Lease is how long a silent node keeps its runs: 5 s unless set.
	Lease time.Duration
	// Poll is how often a node looks for what a hint should have told it: 250 ms unless set.
	Poll time.Duration
	// Quiet is for tests in virtual time. The lease lasts until Leave, nothing
	// polls or listens, and hints reach the other quiet members of this process.
	Quiet bool
}

// A Node is one live member.
type Node struct {
	ID        int64
	Name      string
	Role      Role
	StartedAt time.Time
	// Report is what its last heartbeat published, or nil.
	Report []byte
}

// A view is the cluster at one moment.
type view struct {
	nodes   []Node // by ID
	steward int64
	expired []int64
}

func (v *view) has(id int64) bool {
	return slices.ContainsFunc(v.nodes, func(n Node) bool { return n.ID == id })
}

// A Member is this node's part in a cluster, for the length of one lease. It is
// safe for concurrent use.
type Member struct {
	options  Options
	database *postgres.Database // nil when alone
	life     context.Context
	id, seat int64
	born     time.Time
	// safeFor is how long after born the node may act.
	safeFor, skew atomic.Int64
	view          atomic.Pointer[view]
	report        atomic.Pointer[func() []byte]

	chores     *line
	goroutines sync.WaitGroup
	post
	mutexes
}

// Join takes a lease on a shared store, before anything else uses that store.
// On an embedded one the member is alone, and does nothing.
func Join(st *store.Store, o Options) (*Member, error) {
	o.Lease, o.Poll = cmp.Or(o.Lease, 5*time.Second), cmp.Or(o.Poll, 250*time.Millisecond)
	m := &Member{options: o, born: time.Now(), life: context.Background(), post: newPost(), mutexes: newMutexes()}
	if !st.Shared() {
		m.view.Store(&view{nodes: []Node{{Name: o.Name, Role: o.Role, StartedAt: m.born}}})
		return m, nil
	}
	m.database = st.Server().(*postgres.Database)
	m.life = m.database.Life()
	m.view.Store(new(view))
	if err := m.join(); err != nil {
		_ = m.Leave() // the lease, if it got one, runs out by itself
		return nil, postgres.Explain(err)
	}
	return m, nil
}

// Alone reports whether the store is embedded, so that there can be no other node.
func (m *Member) Alone() bool { return m.database == nil }

// ID is the number of the node's lease, which no other will ever have. It is 0 when alone.
func (m *Member) ID() int64 { return m.id }

// Seat is a number below 32 that no other live node has.
func (m *Member) Seat() int64 { return m.seat }

// Role returns the node's role.
func (m *Member) Role() Role { return m.options.Role }

// Skew is how far the database's clock is ahead of ours.
func (m *Member) Skew() time.Duration { return time.Duration(m.skew.Load()) }

// Nodes returns the nodes whose leases have not been cleared up, oldest first. It must not be changed.
func (m *Member) Nodes() []Node { return m.view.Load().nodes }

// Steward returns the node that decides admission, or 0 while there is none. It
// keeps that role until its lease ends.
func (m *Member) Steward() int64 { return m.view.Load().steward }

// IsSteward reports whether this node is the steward.
func (m *Member) IsSteward() bool { return m.Steward() == m.id }

// Report names the function that gives each heartbeat something to publish.
// Heartbeats do not wait for it.
func (m *Member) Report(report func() []byte) { m.report.Store(&report) }

// Safe reports whether the lease has enough time left to start an effect.
func (m *Member) Safe() bool {
	if m.Alone() {
		return true
	}
	if !m.options.Quiet && m.timeLeft() <= 0 {
		m.Lose(errors.New("this node could not renew its lease in time"))
	}
	return m.life.Err() == nil
}

func (m *Member) timeLeft() time.Duration {
	return time.Duration(m.safeFor.Load()) - time.Since(m.born)
}

// Lost is closed when the node must stop. The store refuses everything from then on.
func (m *Member) Lost() <-chan struct{} { return m.life.Done() }

// Err says why Lost was closed, or is nil.
func (m *Member) Err() error { return context.Cause(m.life) }

// Lose gives up the lease, which others see when it runs out or at Leave.
func (m *Member) Lose(cause error) {
	if !m.Alone() {
		m.database.Lose(cause)
	}
}

// spawn runs a goroutine that ends with the lease. If it fails, it ends the lease.
func (m *Member) spawn(work func() error) {
	m.goroutines.Go(func() {
		if err := work(); err != nil {
			m.Lose(err)
		}
	})
}

// A bell wakes one goroutine. Rings that come while it is busy count as one.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// await waits for a bell or a time, and reports whether the lease goes on.
func (m *Member) await(b bell, timer <-chan time.Time) bool {
	select {
	case <-b:
	case <-timer:
	case <-m.life.Done():
	}
	return m.life.Err() == nil
}

// polls ticks at the pace of polling, or never.
func (m *Member) polls() <-chan time.Time {
	if m.options.Quiet {
		return nil
	}
	return time.Tick(m.options.Poll)
}
