package store

import (
	"database/sql"
	"errors"
	"iter"
	"sync"
)

// ErrNotFound says that there is no such record.
var ErrNotFound = errors.New("no such record")

// A Reader reads committed state. It is safe for concurrent use. Each query is
// bounded by an index or a limit, so none takes a context: watching one would
// cost a goroutine for every read.
type Reader struct {
	db         *sql.DB
	statements sync.Map // query text to *sql.Stmt
}

func newReader(open func() (*sql.DB, error), connections int) (*Reader, error) {
	db, err := open()
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return &Reader{db: db}, nil
}

func (r *Reader) query(query string, args []any) (*sql.Rows, error) {
	cached, ok := r.statements.Load(query)
	if !ok {
		statement, err := r.db.Prepare(query)
		if err != nil {
			return nil, err
		}
		if cached, ok = r.statements.LoadOrStore(query, statement); ok {
			statement.Close()
		}
	}
	return cached.(*sql.Stmt).Query(args...)
}

// each yields a query's rows as they are read. It holds a connection meanwhile,
// so the loop's body must not read.
func each[T any](r *Reader, scan func(*sql.Rows) (T, error), query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var zero T
		rows, err := r.query(query, args)
		if err != nil {
			yield(zero, err)
			return
		}
		defer rows.Close()
		for rows.Next() {
			if v, err := scan(rows); !yield(v, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(zero, err)
		}
	}
}

func all[T any](r *Reader, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	var list []T
	for v, err := range each(r, scan, query, args...) {
		if err != nil {
			return nil, err
		}
		list = append(list, v)
	}
	return list, nil
}

func one[T any](r *Reader, scan func(*sql.Rows) (T, error), query string, args ...any) (v T, err error) {
	for v, err := range each(r, scan, query, args...) {
		return v, err
	}
	return v, ErrNotFound
}

func scanValue[T any](rows *sql.Rows) (v T, err error) {
	err = rows.Scan(&v)
	return v, err
}
