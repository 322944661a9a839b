package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/internal/store"
)

// A Database is one node's use of a server, for the length of one lease.
//
// The connections that write are never made again. Without them a node cannot
// know what became of its last write, so the database is lost to it for good.
type Database struct {
	config          *pgx.ConnConfig
	commits, claims *link
	node            atomic.Int64

	life context.Context
	lose context.CancelCauseFunc

	mu    sync.Mutex
	links map[*link]struct{}
}

func connect(ctx context.Context, config *pgx.ConnConfig) (_ *Database, err error) {
	d := &Database{config: config, links: map[*link]struct{}{}}
	d.life, d.lose = context.WithCancelCause(context.Background())
	// Any stricter choice of the operator's, such as waiting for a standby, stands.
	if d.commits, err = d.dial(ctx, `SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`); err == nil {
		d.claims, err = d.dial(ctx, `SET synchronous_commit = off`)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Connect opens a connection that belongs to the caller, and outlives a loss.
func (d *Database) Connect(ctx context.Context) (*pgx.Conn, error) {
	config := d.config.Copy()
	if node := d.node.Load(); node != 0 {
		config.RuntimeParams["application_name"] = SessionName(node)
	}
	return pgx.ConnectConfig(ctx, config)
}

// Same reports whether two were opened with one URL.
func (d *Database) Same(other *Database) bool {
	return d.config.ConnString() == other.config.ConnString()
}

// SessionName is the application_name of a node's connections.
func SessionName(node int64) string { return fmt.Sprint("weir node ", node) }

// Fence makes every later write depend on a node's lease. It is called before
// the store is used.
func (d *Database) Fence(ctx context.Context, node int64) error {
	d.node.Store(node)
	for _, l := range []*link{d.commits, d.claims} {
		if _, err := l.conn.Exec(ctx, `SELECT set_config('application_name', $1, false)`, SessionName(node)); err != nil {
			return Explain(err)
		}
	}
	return nil
}

// fence returns the statement that checks the lease, if there is one.
func (d *Database) fence() []statement {
	if node := d.node.Load(); node != 0 {
		return []statement{{`SELECT require(EXISTS (SELECT FROM nodes WHERE id = ? FOR KEY SHARE), '` + codeFenced + `')`, []any{node}}}
	}
	return nil
}

// Life ends when the database is lost or closed. Its cause says why.
func (d *Database) Life() context.Context { return d.life }

// Lose makes the store refuse everything from now on, and ends the waits of
// those who are using it.
func (d *Database) Lose(cause error) {
	d.lose(fmt.Errorf("%w: %w", store.ErrUnavailable, cause))
	d.mu.Lock()
	defer d.mu.Unlock()
	for l := range d.links {
		l.socket.Close()
	}
}

// wrote looks at how a write on a connection went.
func (d *Database) wrote(l *link, err error) error {
	switch {
	case err == nil:
		return nil
	case Code(err) == codeFenced:
		d.Lose(errors.New("this node's lease has ended"))
	case l.conn.IsClosed():
		d.Lose(fmt.Errorf("the connection broke, so the last write may or may not be stored: %w", err))
	default:
		return Explain(err)
	}
	return context.Cause(d.life)
}

// Commit sends a transaction in one piece, and needs no answer before it ends.
func (d *Database) Commit(lists []*store.Ops) error {
	var orgs []int64
	var merged merger
	for _, list := range lists {
		ops, ordered := list.Contents()
		orgs = append(orgs, ordered...)
		for _, op := range ops {
			merged.add(op)
		}
	}
	var statements []statement
	if len(orgs) > 0 {
		slices.Sort(orgs)
		statements = append(statements, statement{`SELECT pg_advisory_xact_lock(?, org) FROM unnest(?::int[]) org`, []any{orderLock, slices.Compact(orgs)}})
	}
	statements = append(statements, d.fence()...)
	for _, g := range merged.groups {
		s, err := g.statement(d.commits)
		if err != nil {
			return d.wrote(d.commits, err)
		}
		statements = append(statements, s)
	}
	err := d.commits.exec(statements)
	for tries := 1; Code(err) == codeDeadlock && tries < 3; tries++ {
		err = d.commits.exec(statements)
	}
	return d.wrote(d.commits, err)
}

// Readers opens a pool of connections that read.
func (d *Database) Readers() *sql.DB { return sql.OpenDB(connector{d, nil}) }

// Claims opens the pool of the connection whose statements check the lease.
func (d *Database) Claims() *sql.DB { return sql.OpenDB(connector{d, d.claims}) }

// Snapshot checks the lease last, so as not to hold its lock between two reads.
func (d *Database) Snapshot(conn *sql.Conn, read func() error) error {
	on := func(use func(*link) error) error {
		return conn.Raw(func(raw any) error { return use(raw.(*link)) })
	}
	err := on(func(l *link) error {
		return Explain(l.exec([]statement{{query: `BEGIN ISOLATION LEVEL REPEATABLE READ`}}))
	})
	if err == nil {
		err = read()
	}
	if err == nil {
		err = on(func(l *link) error { return d.wrote(l, l.exec(append(d.fence(), statement{query: `COMMIT`}))) })
	}
	if err != nil {
		_ = on(func(l *link) error { return l.conn.PgConn().Exec(context.Background(), `ROLLBACK`).Close() }) // a broken connection has rolled back
	}
	return err
}

// Close ends the connections that write.
func (d *Database) Close() error {
	for _, l := range []*link{d.commits, d.claims} {
		if l != nil {
			l.Close()
		}
	}
	d.Lose(errors.New("the store is closed"))
	return nil
}
