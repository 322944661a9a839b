package cluster

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weir/weir/internal/store"
)

const (
	// tenure is how long a silent holder keeps a mutex.
	tenure = 1500 * time.Millisecond
	// courtesy is how long a free mutex is kept for the node that is next.
	courtesy = 100 * time.Millisecond
	retry    = 20 * time.Millisecond
)

type mutexes struct {
	local *sync.Map // name to *mutex
	turns *atomic.Int64
}

func newMutexes() mutexes { return mutexes{new(sync.Map), new(atomic.Int64)} }

// A mutex is this node's half of one. Only its holder asks the database.
type mutex struct {
	held     chan struct{}
	released bell
}

func (m *Member) mutex(name string) *mutex {
	found, known := m.local.Load(name)
	if !known {
		if found, known = m.local.LoadOrStore(name, &mutex{make(chan struct{}, 1), newBell()}); !known {
			m.mu.Lock()
			m.listeners[releaseTopic(name)] = []bell{found.(*mutex).released}
			m.mu.Unlock()
		}
	}
	return found.(*mutex)
}

func releaseTopic(name string) string { return "cluster/released/" + name }

// Exclusive calls a function while no other of that name runs on any node. A
// holder that freezes loses the mutex, and then a commit that includes the fence
// fails with store.ErrStale.
func (m *Member) Exclusive(name string, work func(fence *store.Ops) error) error {
	local, fence := m.mutex(name), new(store.Ops)
	local.held <- struct{}{}
	defer func() { <-local.held }()
	if m.Alone() {
		return work(fence)
	}
	turn, length := m.turns.Add(1), tenure
	if m.options.Quiet {
		length = forever
	}
	if err := m.acquire(name, turn, length, local.released); err != nil {
		return err
	}
	// Should one of these fail, the tenure runs out.
	extend := func(by time.Duration) (wanted bool) {
		_ = m.chore(func(b *pgx.Batch) {
			scanIfAny(b.Queue(`UPDATE mutexes SET expires_at = clock_timestamp() + $4::interval WHERE name = $1 AND node = $2 AND turn = $3
				RETURNING next IS NOT NULL`, name, m.id, turn, by), &wanted)
		})
		return wanted
	}
	done := newBell()
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for ticks := time.Tick(length / 4); ; extend(length) {
			select {
			case <-ticks:
			case <-done:
				return
			}
		}
	})
	defer func() {
		done.ring()
		if renewing.Wait(); extend(0) {
			m.Hint(releaseTopic(name))
		}
	}()
	fence.Require(`SELECT 1 FROM mutexes WHERE name = ? AND node = ? AND turn = ? FOR SHARE`, name, m.id, turn)
	err := work(fence)
	if errors.Is(err, store.ErrStale) {
		return fmt.Errorf("%w: this node was held up for too long, and changed nothing: %w", store.ErrUnavailable, err)
	}
	return err
}

// acquire puts the node's name down as next while it waits, so that a busy holder cannot starve it.
func (m *Member) acquire(name string, turn int64, length time.Duration, released bell) error {
	for {
		var got bool
		err := m.chore(func(b *pgx.Batch) {
			b.Queue(`INSERT INTO mutexes AS m (name, node, turn, expires_at) VALUES ($1, $2, $3, clock_timestamp() + $4::interval)
				ON CONFLICT (name) DO UPDATE SET node = $2, turn = $3, expires_at = clock_timestamp() + $4::interval, next = NULL
				WHERE m.expires_at <= clock_timestamp() - CASE WHEN m.next <> $2 THEN $5::interval ELSE '0' END`,
				name, m.id, turn, length, courtesy).Exec(func(tag pgconn.CommandTag) error {
				got = tag.RowsAffected() == 1
				return nil
			})
			b.Queue(`UPDATE mutexes SET next = $2 WHERE name = $1 AND next IS NULL AND node <> $2`, name, m.id)
		})
		if got || err != nil {
			return err
		}
		if !m.await(released, time.After(retry)) {
			return m.Err()
		}
	}
}

func scanIfAny(query *pgx.QueuedQuery, into *bool) {
	query.Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, []any{into}, func() error { return nil })
		return err
	})
}
