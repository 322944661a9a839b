package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/internal/store"
)

const (
	seats   = 32
	maxSkew = time.Second
	// Margin is how long before its lease can end a node stops acting.
	Margin = time.Second
	// forever is the length of whatever a quiet member would have to renew.
	forever = 24 * time.Hour
)

func (m *Member) join() (err error) {
	if m.options.Quiet {
		m.options.Lease = forever
	}
	if m.chores, err = m.dial(m.life); err != nil {
		return err
	}
	var before view
	if err := m.chores.run(before.read); err != nil {
		return err
	}
	if err := m.reap(before.expired); err != nil {
		return err
	}
	if err := m.takeLease(); err != nil {
		return err
	}
	if !m.options.Quiet {
		beats, err := m.dial(m.life)
		if err != nil {
			return err
		}
		m.spawn(func() error { return m.beat(beats) })
		m.spawn(m.watchLease)
	}
	if err := m.database.Fence(m.life, m.id); err != nil {
		return err
	}
	if m.Role() != Front {
		if err := m.stand(); err != nil {
			return err
		}
	}
	if err := m.openPost(); err != nil {
		return err
	}
	m.Hint(nodesTopic)
	m.spawn(m.tend)
	return nil
}

func (m *Member) takeLease() error {
	var now time.Time
	sent := time.Now()
	if err := m.chores.run(func(b *pgx.Batch) { scan(b.Queue(`SELECT clock_timestamp()`), &now) }); err != nil {
		return err
	}
	if doubt := time.Since(sent) / 2; !m.options.Quiet {
		skew := now.Sub(sent.Add(doubt))
		if m.skew.Store(int64(skew)); skew.Abs()-doubt > maxSkew {
			return fmt.Errorf("this machine's clock and the database's are %v apart, and limits need them within %v; keep both on NTP", skew.Abs().Round(time.Millisecond), maxSkew)
		}
	}
	sent = time.Now()
	err := m.chores.run(func(b *pgx.Batch) {
		// This one waits for the disk, or a crash could give its number out again.
		b.Queue(`SELECT pg_advisory_xact_lock('nodes'::regclass::int, 0), set_config('synchronous_commit', 'on', true)`)
		scan(b.Queue(`INSERT INTO nodes (seat, name, role, started_at, expires_at)
			SELECT free, $1, $2, clock_timestamp(), clock_timestamp() + $3::interval FROM generate_series(0, $4::int - 1) free
			WHERE free NOT IN (SELECT seat FROM nodes) ORDER BY free LIMIT 1 RETURNING id, seat`, m.options.Name, m.Role().String(), m.options.Lease, seats), &m.id, &m.seat)
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return fmt.Errorf("%w: it has %d nodes, which is the most that one cluster can have", store.ErrUnavailable, seats)
	}
	m.renewed(sent)
	return err
}

// renewed counts from when the request left, which is before the database began to.
func (m *Member) renewed(sent time.Time) {
	m.safeFor.Store(int64(sent.Sub(m.born) + m.options.Lease - min(Margin, m.options.Lease/2)))
}

func (m *Member) beat(l *line) error {
	pace := min(m.options.Lease/8, 400*time.Millisecond)
	var latest atomic.Pointer[[]byte]
	m.spawn(func() error {
		for ticks := time.Tick(pace / 2); m.await(nil, ticks); {
			if report := m.report.Load(); report != nil {
				latest.Store(new((*report)()))
			}
		}
		return nil
	})
	for ticks := time.Tick(pace); m.await(nil, ticks) && m.Safe(); {
		var now time.Time
		sent := time.Now()
		err := l.run(func(b *pgx.Batch) {
			scan(b.Queue(`UPDATE nodes SET expires_at = clock_timestamp() + $2::interval, report = $3
				WHERE id = $1 AND expires_at > clock_timestamp() RETURNING clock_timestamp()`, m.id, m.options.Lease, latest.Load()), &now)
		})
		if errors.Is(err, pgx.ErrNoRows) {
			return errors.New("this node's lease has ended")
		} else if err != nil {
			return fmt.Errorf("renewing this node's lease: %w", err)
		}
		m.renewed(sent)
		if took := time.Since(sent); took < 20*time.Millisecond {
			m.skew.Store(int64(now.Sub(sent.Add(took / 2))))
		}
	}
	return nil
}

// watchLease closes Lost in time, even if nobody asks and a heartbeat hangs.
func (m *Member) watchLease() error {
	for m.Safe() {
		m.await(nil, time.After(m.timeLeft()))
	}
	return nil
}

// Leave ends the lease, which hands the node's runs to the others. The
// node must have stopped its effects. The store refuses everything afterwards.
func (m *Member) Leave() error {
	if m.Alone() {
		return nil
	}
	m.flush()
	lost := m.life.Err() != nil
	m.Lose(errors.New("this node has left the cluster"))
	m.goroutines.Wait()
	if m.id == 0 {
		return nil
	}
	if lost { // it may have acted a moment ago, and not stored that
		time.Sleep(min(Margin, m.options.Lease/2))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	l, err := m.dial(ctx)
	if err != nil {
		return err
	}
	defer l.conn.Close(ctx)
	err = l.run(func(b *pgx.Batch) {
		b.Queue(`DELETE FROM nodes WHERE id = $1`, m.id)
		clearUp(b, m.id)
	})
	if err != nil {
		return err
	}
	return m.announce(l, func(*pgx.Batch) {}, []signal{{everyone, nodesTopic}})
}
