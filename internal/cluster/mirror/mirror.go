// Package mirror keeps what a node holds in memory in step with the records
// that all nodes may change.
package mirror

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/store"
)

// pace is the least time between two reloads that callers' mistakes can cause.
const pace = 10 * time.Millisecond

// A Mirror orders the changes and reloads of one kind of record. On a lone node
// it is a mutex.
type Mirror struct {
	// Mutex is held for each change and each reload.
	sync.Mutex
	store  *store.Store
	member *cluster.Member
	topic  string
	load   func(parts []int64) error

	revision int64
	fence    *store.Ops // of the change that is under way
	failure  error      // of the last reload
	// Reloads are numbered, so that one serves all who asked before it began.
	begun   atomic.Int64
	begunAt atomic.Pointer[time.Time]
}

// New makes a mirror, whose owner loads all the records next, and then calls
// Follow. load reads again the parts that other nodes have changed. It may see
// later changes too, and is then called for those once more.
func New(st *store.Store, member *cluster.Member, topic string, load func(parts []int64) error) (m *Mirror, err error) {
	m = &Mirror{store: st, member: member, topic: topic, load: load}
	m.begunAt.Store(new(time.Time))
	if st.Shared() {
		m.revision, err = st.LastRevision(topic)
	}
	return m, err
}

// Follow reloads on each hint from now on.
func (m *Mirror) Follow() {
	m.member.OnHint(m.topic, func() {
		_ = m.Refresh() // another hint is on its way
	})
}

// Refresh takes in all the changes that were answered before it was called.
func (m *Mirror) Refresh() error { return m.refresh(false) }

// Recheck is Refresh for a name that was not found, which anyone can send.
func (m *Mirror) Recheck() error { return m.refresh(true) }

func (m *Mirror) refresh(paced bool) error {
	if !m.store.Shared() {
		return nil
	}
	tooEarly := m.begun.Load()
	if paced {
		time.Sleep(pace - time.Since(*m.begunAt.Load()))
	}
	m.Lock()
	defer m.Unlock()
	if m.begun.Load() == tooEarly {
		m.reload()
	}
	return m.failure
}

func (m *Mirror) reload() {
	m.begunAt.Store(new(time.Now()))
	m.begun.Add(1)
	parts, revision, err := m.store.Revised(m.topic, m.revision)
	if err == nil && len(parts) > 0 {
		if err = m.load(parts); err == nil {
			m.revision = revision
		}
	}
	m.failure = err
}

// Change calls a function while memory is up to date and nobody else, on any
// node, changes the records.
func (m *Mirror) Change(change func() error) error {
	return m.member.Exclusive(m.topic, func(fence *store.Ops) error {
		m.Lock()
		defer m.Unlock()
		if m.fence = fence; m.store.Shared() {
			if m.reload(); m.failure != nil {
				return m.failure
			}
		}
		return change()
	})
}

// Commit stores the writes of a Change to one part. The caller then brings memory into line.
func (m *Mirror) Commit(part int64, ops *store.Ops) error {
	if !m.store.Shared() {
		return m.store.Commit(ops)
	}
	var revise store.Ops
	revise.Revise(m.topic, part, m.revision+1)
	if err := m.store.Commit(m.fence, ops, &revise); err != nil {
		return err
	}
	m.revision++
	m.member.Hint(m.topic)
	return nil
}

// Changing is Change for a function with a result.
func Changing[T any](m *Mirror, change func() (T, error)) (result T, err error) {
	err = m.Change(func() (err error) {
		result, err = change()
		return err
	})
	return result, err
}

// Find tries a look-up that fails once more, after a Recheck.
func Find[T any](m *Mirror, find func() (T, error)) (T, error) {
	found, err := find()
	if err == nil || !m.store.Shared() {
		return found, err
	}
	if err := m.Recheck(); err != nil {
		return found, err
	}
	return find()
}

// Pending lists the parts to load as a snapshot of the store has them, for a
// load whose parts must agree with each other.
func (m *Mirror) Pending(snapshot *store.Reader) ([]int64, error) {
	parts, _, err := snapshot.Revised(m.topic, m.revision)
	return parts, err
}
