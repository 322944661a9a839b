package sqlite

import (
	"database/sql"
	"fmt"
	"math/bits"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/weir/weir/internal/store"
)

// One statement inserts at most 1<<widestInsert rows.
const widestInsert = 6

var errClosed = fmt.Errorf("%w: the store is closed", store.ErrUnavailable)

// A file is the writing half of an open database. It implements store.File.
// All but its Backup is called with the store's commits held off.
type file struct {
	*conn
	log log
	// between runs work between two commits.
	between func(work func())
	// closed means that the connection's memory has been freed.
	closed bool

	ops []store.Op
	// inserts holds for a query its forms for 1, 2, 4 and more rows. Most have only the first.
	inserts map[string][]string
	backups map[*backup]struct{}
	spans   map[store.Span]bool // of the commit under way
	pruned  store.Span
	// fruitless counts the steps of pruning since one removed something.
	fruitless int
	shrinking bool
}

func (f *file) Conn() *sql.Conn { return f.shared }

func (f *file) Commit(lists []*store.Ops) error {
	for _, list := range lists {
		ops, _ := list.Contents()
		f.ops = append(f.ops, ops...)
	}
	defer func() {
		clear(f.ops)
		f.ops = f.ops[:0]
	}()
	return f.Transact(func() error {
		for rest := f.ops; len(rest) > 0; {
			n, err := f.write(rest)
			if err != nil {
				return err
			}
			rest = rest[n:]
		}
		return f.writeSpans(lists)
	})
}

func (f *file) Transact(work func() error) error {
	if f.closed {
		return errClosed
	}
	err := f.exec("BEGIN IMMEDIATE")
	if err == nil {
		err = work()
	}
	if err == nil {
		err = f.exec("COMMIT")
	}
	if err == nil {
		f.watchLog()
		return nil
	}
	_ = f.exec("ROLLBACK") // fails where the database has already rolled back
	switch {
	case hasCode(err, sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY, sqlite3.SQLITE_CONSTRAINT_UNIQUE):
		return fmt.Errorf("%w: %w", store.ErrConflict, err)
	case hasCode(err, sqlite3.SQLITE_CORRUPT):
		return damaged(f.log.path, "%v", err)
	}
	return err
}

// write carries out the first op, together with those behind it that insert in
// the same way. One statement keeps its place in the table and in each index
// from row to row, where separate ones would each search from the root.
func (f *file) write(ops []store.Op) (done int, err error) {
	first := ops[0]
	query, alike := first.Query, 1
	for alike < len(ops) && alike < 1<<widestInsert && ops[alike].Query == query {
		alike++
	}
	if done = 1; alike > 1 {
		forms := f.formsOf(query)
		width := min(bits.Len(uint(alike)), len(forms)) - 1
		query, done = forms[width], 1<<width
	}
	statement, err := f.prepare(query)
	if err != nil {
		return 0, err
	}
	if want := int(sqlite3.Xsqlite3_bind_parameter_count(f.tls, statement)); want != done*len(first.Args) {
		return 0, fmt.Errorf("%d arguments for %.80s", len(first.Args), first.Query)
	}
	for i, op := range ops[:done] {
		if err := f.bind(statement, i*len(first.Args), op.Args); err != nil {
			return 0, err
		}
	}
	_, found, err := f.run(statement)
	if err == nil && first.Required && !found {
		err = store.ErrStale
	}
	return done, err
}

func (f *file) formsOf(query string) []string {
	if forms, known := f.inserts[query]; known {
		return forms
	}
	forms := []string{query}
	table, plain := strings.CutPrefix(query, "INSERT INTO ")
	if _, row, _ := strings.Cut(table, "VALUES "); plain && row != "" && strings.Trim(row, "(?, \t\n") == ")" {
		for width := 1; width <= widestInsert; width++ {
			// Any failure undoes the whole transaction, so SQLite need not be ready to undo the one statement.
			forms = append(forms, "INSERT OR ROLLBACK INTO "+table+strings.Repeat(", "+row, 1<<width-1))
		}
	}
	f.inserts[query] = forms
	return forms
}

func (f *file) Close() error {
	if f.closed {
		return nil
	}
	f.closed = true
	for b := range f.backups {
		_ = f.endBackup(b) // its caller finds the store closed
	}
	return f.closeLog()
}
