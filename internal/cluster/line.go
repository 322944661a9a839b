package cluster

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/internal/store/postgres"
)

// A line is one of the member's own connections. It does not wait for the disk:
// a crash of the database ends every lease anyway.
type line struct {
	conn *pgx.Conn
	free chan struct{}
}

// dial opens a line that is cut when ctx ends.
func (m *Member) dial(ctx context.Context) (*line, error) {
	conn, err := m.database.Connect(ctx)
	if err != nil {
		return nil, err
	}
	l, socket := &line{conn, make(chan struct{}, 1)}, conn.PgConn().Conn()
	context.AfterFunc(ctx, func() { socket.Close() })
	_, err = conn.Exec(context.Background(), `SET synchronous_commit = off`)
	return l, err
}

// run sends the statements that fill queues as one transaction, in one piece.
func (l *line) run(fill func(*pgx.Batch)) error {
	var batch pgx.Batch
	fill(&batch)
	l.free <- struct{}{}
	defer func() { <-l.free }()
	return l.conn.SendBatch(context.Background(), &batch).Close()
}

// chore runs statements that may be tried again, unless the connection has broken.
func (m *Member) chore(fill func(*pgx.Batch)) error {
	err := m.chores.run(fill)
	if err != nil && postgres.Code(err) == "" {
		m.Lose(err)
		return m.Err()
	}
	return postgres.Explain(err)
}

// scan reads a statement's one row.
func scan(query *pgx.QueuedQuery, into ...any) {
	query.QueryRow(func(row pgx.Row) error { return row.Scan(into...) })
}
