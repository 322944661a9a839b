// Package store holds Weir's records and the SQL for them.
//
// Writes are gathered as Ops, which are plain data, so that those of many runs
// can share one transaction and one fsync. Reads see committed state only.
package store

import (
	"database/sql"
	"errors"
	"sync"
)

var (
	// ErrStale says that a commit's requirement was not met, and nothing was written.
	ErrStale = errors.New("a record has changed since it was read")
	// ErrConflict says that a commit would have repeated a unique key, and nothing was written.
	ErrConflict = errors.New("the record exists already")
	// ErrUnavailable marks a read that failed, and all that is asked of a store that is lost.
	ErrUnavailable = errors.New("the database is unavailable")
)

// A Store is an open database.
type Store struct {
	// Reader serves callers.
	*Reader
	// Loader serves the engine, which must not queue behind a slow listing.
	Loader *Reader
	// Claimer runs UPDATE and DELETE statements with RETURNING, each as a
	// transaction. On a shared store they do not wait for the disk: a crash of
	// the database may undo them, but then it ends this node's lease too.
	Claimer *Reader

	mu     sync.Mutex // held for a commit
	writer writer
	server Server
}

// A writer is the half of a database that differs most between the two kinds.
type writer interface {
	// Commit is never called twice at once.
	Commit(lists []*Ops) error
	Close() error
}

// Shared reports whether other nodes may be using the database.
func (s *Store) Shared() bool { return s.server != nil }

// Close closes the database.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(s.close(), s.Loader.close(), s.Claimer.close(), s.writer.Close())
}

// Ops is a list of writes that happen together or not at all.
type Ops struct {
	list  []Op
	orgs  []int64
	spans []Span
}

// An Op is one statement, with a ? for each argument.
type Op struct {
	Query string
	Args  []any
	// Required says that it must find a row.
	Required bool
}

func (o *Ops) add(query string, args ...any) { o.list = append(o.list, Op{Query: query, Args: args}) }

// Require fails the commit with ErrStale unless the query finds a row. A SELECT
// locks nothing, so to compare and set, give an UPDATE or DELETE with RETURNING.
func (o *Ops) Require(query string, args ...any) { o.list = append(o.list, Op{query, args, true}) }

// Order makes the commit take its turn among those of all nodes that name the
// same org. So the numbers that the database gives to the org's rows become
// visible in order, and each such commit sees all that came before it.
func (o *Ops) Order(org int64) {
	if n := len(o.orgs); n == 0 || o.orgs[n-1] != org {
		o.orgs = append(o.orgs, org)
	}
}

// Append adds the writes of other.
func (o *Ops) Append(other *Ops) {
	o.list, o.orgs = append(o.list, other.list...), append(o.orgs, other.orgs...)
	o.spans = append(o.spans, other.spans...)
}

// Len counts the writes.
func (o *Ops) Len() int { return len(o.list) }

// Contents returns the statements, and the orgs that were given to Order.
func (o *Ops) Contents() ([]Op, []int64) { return o.list, o.orgs }

// Commit writes all the lists in one transaction, and returns once that is on disk.
func (s *Store) Commit(lists ...*Ops) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writer.Commit(lists)
}

// Snapshot reads the database as it is at one moment. The function may also
// delete what it has read, which is undone if it fails. It must not commit, or
// pause for seconds between two reads.
func (s *Store) Snapshot(read func(*Reader) error) error {
	if s.Shared() {
		return s.sharedSnapshot(read)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	file := s.writer.(File)
	return file.Transact(func() error { return readOn(file.Conn(), false, read) })
}

// Glance is Snapshot for a function that only reads, and holds up no commit.
func (s *Store) Glance(read func(*Reader) error) error {
	if s.Shared() {
		return s.sharedSnapshot(read)
	}
	tx, err := s.db.(*sql.DB).Begin()
	if err != nil {
		return unavailable(err)
	}
	return errors.Join(read(&Reader{db: tx}), tx.Rollback())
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

// KeepFact stores a fact unless it has a value already.
func (o *Ops) KeepFact(name string, value []byte) {
	o.add(`INSERT INTO facts (name, value) VALUES (?, ?) ON CONFLICT DO NOTHING`, name, value)
}

// Fact returns a fact, or ErrNotFound.
func (r *Reader) Fact(name string) ([]byte, error) {
	return one(r, scanValue[[]byte], `SELECT value FROM facts WHERE name = ?`, name)
}
