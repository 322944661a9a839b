package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
)

// ErrNotFound says that there is no such record.
var ErrNotFound = errors.New("no such record")

// A Reader reads committed state. It is safe for concurrent use. Each query is
// bounded by an index or a limit, so none takes a context: watching one would
// cost a goroutine for every read.
type Reader struct {
	db interface {
		PrepareContext(context.Context, string) (*sql.Stmt, error)
	}
	statements sync.Map // query text to *sql.Stmt
	// remote says that all the rows of a query are sent, whether they are read or not.
	remote bool
	// writing is held for each statement, if they write.
	writing *sync.Mutex
}

func newReader(pool *sql.DB, connections int, remote bool) *Reader {
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return &Reader{db: pool, remote: remote}
}

// readOn lends a reader of one connection, which stays open.
func readOn(conn *sql.Conn, remote bool, read func(*Reader) error) error {
	r := &Reader{db: conn, remote: remote}
	return errors.Join(read(r), r.close())
}

func (r *Reader) close() (err error) {
	for _, statement := range r.statements.Range {
		err = errors.Join(err, statement.(*sql.Stmt).Close())
	}
	if pool, ok := r.db.(*sql.DB); ok {
		err = errors.Join(err, pool.Close())
	}
	return err
}

func (r *Reader) prepare(query string) (*sql.Stmt, error) {
	cached, ok := r.statements.Load(query)
	if !ok {
		statement, err := r.db.PrepareContext(context.Background(), query)
		if err != nil {
			return nil, err
		}
		if cached, ok = r.statements.LoadOrStore(query, statement); ok {
			statement.Close()
		}
	}
	return cached.(*sql.Stmt), nil
}

func (r *Reader) query(query string, args []any) (*sql.Rows, error) {
	statement, err := r.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.Query(args...)
}

func unavailable(err error) error {
	if err == nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// each yields a query's rows as they are read. It holds a connection meanwhile,
// so the loop's body must not read. A loop that may stop early needs a LIMIT, or paged.
func each[T any](r *Reader, scan func(*sql.Rows) (T, error), query string, args ...any) iter.Seq2[T, error] {
	read := func(yield func(T, error) bool) {
		var zero T
		rows, err := r.query(query, args)
		if err != nil {
			yield(zero, unavailable(err))
			return
		}
		defer rows.Close()
		for rows.Next() {
			if v, err := scan(rows); !yield(v, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(zero, unavailable(err))
		}
	}
	if r.writing == nil {
		return read
	}
	// No row of a write may be acted on before the write has committed.
	return func(yield func(T, error) bool) {
		r.writing.Lock()
		list, err := collect(read)
		r.writing.Unlock()
		if err != nil {
			yield(*new(T), err)
		}
		for _, v := range list {
			if !yield(v, nil) {
				return
			}
		}
	}
}

// paged is each for a query without a LIMIT, of which few rows may be wanted.
// following gives the arguments that find the rows after one.
func paged[T any](r *Reader, scan func(*sql.Rows) (T, error), following func(T) []any, query string, args ...any) iter.Seq2[T, error] {
	if !r.remote {
		return each(r, scan, query, args...)
	}
	return func(yield func(T, error) bool) {
		for size, args := int64(8), args; ; size = min(size*6, 288) {
			var n int64
			var next []any
			for v, err := range each(r, scan, query+" LIMIT ?", append(slices.Clip(args), size)...) {
				if n++; n == size && err == nil {
					next = following(v)
				}
				if !yield(v, err) || err != nil {
					return
				}
			}
			if args = next; n < size {
				return
			}
		}
	}
}

func all[T any](r *Reader, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	return collect(each(r, scan, query, args...))
}

func collect[T any](rows iter.Seq2[T, error]) ([]T, error) {
	var list []T
	for v, err := range rows {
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
