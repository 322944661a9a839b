// Package store holds Weir's records and the SQL for them.
//
// Writes are gathered as Ops, which are plain data, so that those of many runs
// can share one transaction and one fsync. Reads see committed state only.
package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

// A Store is an open database.
type Store struct {
	// Reader serves callers.
	*Reader
	// Loader serves the engine, which must not queue behind a slow listing.
	Loader *Reader

	mu         sync.Mutex
	db         *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

// New makes a store of a migrated database and a way to open pools that read it.
func New(ctx context.Context, write *sql.DB, openReader func() (*sql.DB, error)) (*Store, error) {
	s := &Store{db: write, statements: map[string]*sql.Stmt{}}
	var err error
	if s.conn, err = write.Conn(ctx); err != nil {
		return nil, errors.Join(err, write.Close())
	}
	if s.Reader, err = newReader(openReader, 4); err == nil {
		s.Loader, err = newReader(openReader, 1)
	}
	return s, err
}

// Close closes the database.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := errors.Join(s.Reader.db.Close(), s.Loader.db.Close())
	for _, statement := range s.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, s.conn.Close(), s.db.Close())
}

// Ops is a list of writes that happen together or not at all.
type Ops struct{ list []op }

type op struct {
	query string
	args  []any
}

func (o *Ops) add(query string, args ...any) { o.list = append(o.list, op{query, args}) }

// Append adds the writes of other.
func (o *Ops) Append(other *Ops) { o.list = append(o.list, other.list...) }

// Len counts the writes.
func (o *Ops) Len() int { return len(o.list) }

// Commit writes all the lists in one transaction, and returns once that is on disk.
func (s *Store) Commit(lists ...*Ops) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.transact(lists)
	if err != nil {
		_ = s.exec(op{query: "ROLLBACK"}) // fails where the database has already rolled back
	}
	return err
}

func (s *Store) transact(lists []*Ops) error {
	if err := s.exec(op{query: "BEGIN"}); err != nil {
		return err
	}
	for _, ops := range lists {
		for _, op := range ops.list {
			if err := s.exec(op); err != nil {
				return err
			}
		}
	}
	return s.exec(op{query: "COMMIT"})
}

// exec cannot be cancelled: a commit cut short would have an unknown outcome.
func (s *Store) exec(op op) error {
	statement := s.statements[op.query]
	if statement == nil {
		var err error
		if statement, err = s.conn.PrepareContext(context.Background(), op.query); err != nil {
			return err
		}
		s.statements[op.query] = statement
	}
	_, err := statement.ExecContext(context.Background(), op.args...)
	return err
}

// nullable stores a zero as NULL, which keeps the row out of a partial index.
func nullable[T comparable](v T) any {
	var zero T
	if v == zero {
		return nil
	}
	return v
}

// SetFact stores one fact about the installation.
func (o *Ops) SetFact(name string, value []byte) {
	o.add(`INSERT INTO facts (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, value)
}

// Fact returns a fact, or ErrNotFound.
func (r *Reader) Fact(name string) ([]byte, error) {
	return one(r, scanValue[[]byte], `SELECT value FROM facts WHERE name = ?`, name)
}
