package sqlite

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"slices"
	"time"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// arenaSize is the room for one statement's texts and blobs. Larger ones get memory of their own.
	arenaSize = 256 << 10
	// borrowed is SQLITE_STATIC: SQLite neither copies the value nor frees it.
	borrowed = 0
)

// A conn is one of the driver's connections, also used through SQLite's C
// interface: for a narrow row, database/sql and the driver cost more than the
// insert does. It is not safe for concurrent use.
type conn struct {
	pool   *sql.DB
	shared *sql.Conn

	tls        *libc.TLS
	db         uintptr
	statements map[string]uintptr

	// SQLite must not be handed Go's memory, so values are copied here.
	arena uintptr
	used  int
	large []uintptr
}

// A failure is an error that SQLite reported.
type failure struct {
	code int32
	text string
}

func (f *failure) Error() string { return fmt.Sprintf("%s (%d)", f.text, f.code) }

func (f *failure) Code() int { return int(f.code) }

type coded interface {
	error
	Code() int
}

// hasCode reports whether a failure, or an error of the driver, has one of some primary or extended codes.
func hasCode(err error, codes ...int) bool {
	cause, ok := errors.AsType[coded](err)
	return ok && (slices.Contains(codes, cause.Code()) || slices.Contains(codes, cause.Code()&0xff))
}

func dial(path string, pragmas ...string) (*conn, error) {
	pool, err := connect(path, pragmas...)
	if err != nil {
		return nil, err
	}
	return attach(pool)
}

// attach takes over a pool and its one connection.
func attach(pool *sql.DB) (_ *conn, err error) {
	c := &conn{pool: pool, statements: map[string]uintptr{}}
	if c.shared, err = pool.Conn(context.Background()); err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	c.tls = libc.NewTLS()
	c.arena = libc.Xmalloc(c.tls, arenaSize)
	return c, c.shared.Raw(func(driver any) error {
		c.db = uintptr(reflect.ValueOf(driver).Elem().FieldByName("db").Uint()) // the driver does not export its handle
		return nil
	})
}

func (c *conn) close() error {
	for _, statement := range c.statements {
		sqlite3.Xsqlite3_finalize(c.tls, statement)
	}
	libc.Xfree(c.tls, c.arena)
	c.tls.Close()
	return errors.Join(c.shared.Close(), c.pool.Close())
}

func (c *conn) check(code int32) error {
	if code == sqlite3.SQLITE_OK || code == sqlite3.SQLITE_ROW || code == sqlite3.SQLITE_DONE {
		return nil
	}
	if sqlite3.Xsqlite3_extended_errcode(c.tls, c.db) != code {
		return &failure{code, libc.GoString(sqlite3.Xsqlite3_errstr(c.tls, code))}
	}
	return &failure{code, libc.GoString(sqlite3.Xsqlite3_errmsg(c.tls, c.db))}
}

// bePatient sets how long to wait for other connections.
func (c *conn) bePatient(d time.Duration) {
	sqlite3.Xsqlite3_busy_timeout(c.tls, c.db, int32(d.Milliseconds()))
}

func (c *conn) exec(query string, args ...any) error {
	_, err := c.number(query, args...)
	return err
}

// number runs a statement to its end, and returns the first value of its last row.
func (c *conn) number(query string, args ...any) (int64, error) {
	statement, err := c.prepare(query)
	if err == nil {
		err = c.bind(statement, 0, args)
	}
	if err != nil {
		return 0, err
	}
	value, _, err := c.run(statement)
	return value, err
}

func (c *conn) prepare(query string) (uintptr, error) {
	if statement, ok := c.statements[query]; ok {
		return statement, nil
	}
	defer c.release()
	handle := c.result()
	if err := c.check(sqlite3.Xsqlite3_prepare_v3(c.tls, c.db, c.text(query), -1, sqlite3.SQLITE_PREPARE_PERSISTENT, handle, 0)); err != nil {
		return 0, err
	}
	c.statements[query] = pointerAt(handle)
	return pointerAt(handle), nil
}

// bind sets the parameters that follow the first so many.
func (c *conn) bind(statement uintptr, after int, args []any) error {
	for i, arg := range args {
		code, n := int32(sqlite3.SQLITE_MISMATCH), int32(after+i+1)
		switch v := arg.(type) {
		case int64:
			code = sqlite3.Xsqlite3_bind_int64(c.tls, statement, n, v)
		case int:
			code = sqlite3.Xsqlite3_bind_int64(c.tls, statement, n, int64(v))
		case bool:
			code = sqlite3.Xsqlite3_bind_int(c.tls, statement, n, libc.Bool32(v))
		case string:
			code = sqlite3.Xsqlite3_bind_text(c.tls, statement, n, c.text(v), int32(len(v)), borrowed)
		case []byte:
			var data uintptr // a nil slice is NULL
			if v != nil {
				data = c.room(len(v))
				copy(libc.GoBytes(data, len(v)), v)
			}
			code = sqlite3.Xsqlite3_bind_blob(c.tls, statement, n, data, int32(len(v)), borrowed)
		case nil:
			code = sqlite3.Xsqlite3_bind_null(c.tls, statement, n)
		}
		if err := c.check(code); err != nil {
			c.release()
			return fmt.Errorf("parameter %d, a %T: %w", n, arg, err)
		}
	}
	return nil
}

// run leaves the statement's parameters pointing at released memory, so each use binds all of them.
func (c *conn) run(statement uintptr) (value int64, found bool, err error) {
	code := sqlite3.Xsqlite3_step(c.tls, statement)
	for ; code == sqlite3.SQLITE_ROW; code = sqlite3.Xsqlite3_step(c.tls, statement) {
		value, found = sqlite3.Xsqlite3_column_int64(c.tls, statement, 0), true
	}
	err = c.check(code)
	sqlite3.Xsqlite3_reset(c.tls, statement)
	c.release()
	return value, found, err
}

// checkpoint returns how many pages the write-ahead log has.
func (c *conn) checkpoint(mode int32) (pages int, err error) {
	defer c.release()
	count := c.result()
	err = c.check(sqlite3.Xsqlite3_wal_checkpoint_v2(c.tls, c.db, 0, mode, count, 0))
	return int(int32(binary.NativeEndian.Uint32(libc.GoBytes(count, 4)))), err
}

// room returns aligned memory that lasts until release.
func (c *conn) room(size int) uintptr {
	size = (size + 8) &^ 7
	if c.used+size <= arenaSize {
		c.used += size
		return c.arena + uintptr(c.used-size)
	}
	p := libc.Xmalloc(c.tls, libc.Tsize_t(size))
	if p == 0 {
		panic("out of memory") // as Go's own allocator would
	}
	c.large = append(c.large, p)
	return p
}

func (c *conn) release() {
	for _, p := range c.large {
		libc.Xfree(c.tls, p)
	}
	c.used, c.large = 0, c.large[:0]
}

func (c *conn) text(s string) uintptr {
	p := c.room(len(s) + 1)
	data := libc.GoBytes(p, len(s)+1)
	data[copy(data, s)] = 0
	return p
}

// result returns room for what a call passes back.
func (c *conn) result() uintptr { return c.room(8) }

func pointerAt(p uintptr) uintptr {
	if bits.UintSize == 32 {
		return uintptr(binary.NativeEndian.Uint32(libc.GoBytes(p, 4)))
	}
	return uintptr(binary.NativeEndian.Uint64(libc.GoBytes(p, 8)))
}
