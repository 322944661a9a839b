package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// New makes a store of a migrated database that this process has to itself,
// and a way to open pools that read it.
func New(ctx context.Context, write *sql.DB, openReader func() (*sql.DB, error)) (*Store, error) {
	conn, err := write.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, write.Close())
	}
	file := &embedded{write, conn, &Reader{db: conn}}
	callers, err := openReader()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	loader, err := openReader()
	if err != nil {
		return nil, errors.Join(err, callers.Close(), file.Close())
	}
	s := &Store{Reader: newReader(callers, 4, false), Loader: newReader(loader, 1, false), writer: file}
	s.Claimer = &Reader{db: conn, writing: &s.mu}
	return s, nil
}

// embedded writes statement by statement, since each is only a function call.
type embedded struct {
	db       *sql.DB
	conn     *sql.Conn
	prepared *Reader
}

func (e *embedded) Close() error {
	return errors.Join(e.prepared.close(), e.conn.Close(), e.db.Close())
}

func (e *embedded) Commit(lists []*Ops) error {
	return e.transact(func() error {
		for _, ops := range lists {
			for _, op := range ops.list {
				if err := e.exec(op); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (e *embedded) transact(work func() error) error {
	err := e.exec(Op{Query: "BEGIN"})
	if err == nil {
		err = work()
	}
	if err == nil {
		err = e.exec(Op{Query: "COMMIT"})
	}
	if err == nil {
		return nil
	}
	_ = e.exec(Op{Query: "ROLLBACK"})     // fails where the database has already rolled back
	const primaryKey, unique = 1555, 2067 // SQLite's codes for a violation of each
	if coded, ok := errors.AsType[codedError](err); ok && (coded.Code() == primaryKey || coded.Code() == unique) {
		return fmt.Errorf("%w: %w", ErrConflict, err)
	}
	return err
}

type codedError interface {
	error
	Code() int
}

// exec cannot be cancelled: a commit cut short would have an unknown outcome.
func (e *embedded) exec(op Op) error {
	statement, err := e.prepared.prepare(op.Query)
	if err != nil {
		return err
	}
	if !op.Required {
		_, err = statement.ExecContext(context.Background(), op.Args...)
		return err
	}
	rows, err := statement.QueryContext(context.Background(), op.Args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	if !rows.Next() {
		return cmp.Or(rows.Err(), ErrStale)
	}
	return nil
}
