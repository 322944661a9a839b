// Package sqlite opens the embedded database. It holds only what is particular
// to SQLite: the schema in its dialect, the way in which statements reach it,
// and the care of its files.
package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"

	"github.com/weir/weir/internal/store"
)

//go:embed migrations/*.sql
var migrations embed.FS

const busyTimeout = 10 * time.Second

// durable is the settings of each connection that changes the database.
var durable = []string{
	"synchronous(full)", // a commit is on disk before it returns
	"fullfsync(on)",     // on macOS, plain fsync does not promise that
	"checkpoint_fullfsync(on)",
}

// Open opens the database file, creating or migrating it. The caller makes
// sure that no other process has it open.
func Open(ctx context.Context, path string) (*store.Store, error) {
	// It promises the same, less the file's times, which cost a second write. Some systems lack it.
	_, _ = sqlite.Fdatasync(true)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(ctx, path); err != nil {
			return nil, err
		}
	} else {
		inspected, err := inspect(ctx, path, false)
		if err != nil {
			return nil, err
		}
		defer inspected.Close() // until then it keeps its reading of the log for the others
	}
	f, err := openFile(ctx, path)
	if err != nil {
		return nil, err
	}
	st, err := store.New(f, func() (*sql.DB, error) { return connect(path, "query_only(on)") })
	if err != nil {
		return nil, err
	}
	f.between = st.Between
	f.restartLog(briefWait)
	return st, nil
}

// create gives the file its name only once it is whole, so an empty one is known to be damaged.
func create(ctx context.Context, path string) error {
	if _, size, _ := readHeader(path + "-wal"); size > 0 {
		return fmt.Errorf("the store %s is missing, though its log %[1]s-wal is there; put it back, or move the data folder aside and use `weir restore`", path)
	}
	draft := path + ".new"
	// SQLite would let everyone read it. Its other files take this one's mode.
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	db, err := connect(draft, "auto_vacuum(incremental)", "journal_mode(memory)", "synchronous(off)")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	if err = store.Migrate(ctx, goose.DialectSQLite3, db, migrations); err == nil {
		_, err = db.ExecContext(ctx, `PRAGMA synchronous = full; PRAGMA fullfsync = on; PRAGMA journal_mode = wal`) // syncs all of it
	}
	if err = errors.Join(err, db.Close()); err != nil {
		return fmt.Errorf("creating %s: %w", path, err)
	}
	return os.Rename(draft, path) // SQLite syncs the folder with the first commit
}

func openFile(ctx context.Context, path string) (*file, error) {
	pool, err := connect(path, append([]string{"journal_mode(wal)", "cache_size(-16384)", "wal_autocheckpoint(0)", "journal_size_limit(33554432)"}, durable...)...)
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1)
	if err := store.Migrate(ctx, goose.DialectSQLite3, pool, migrations); err != nil {
		pool.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f := &file{log: log{path: path, due: usualLog, overdue: longLog}, inserts: map[string][]string{}, backups: map[*backup]struct{}{}, spans: map[store.Span]bool{}}
	if f.conn, err = attach(pool); err != nil {
		return nil, err
	}
	if err := f.openLog(); err != nil {
		return nil, errors.Join(err, f.closeLog())
	}
	return f, nil
}

func connect(path string, pragmas ...string) (*sql.DB, error) { return open(path, "rw", pragmas...) }

func open(path, mode string, pragmas ...string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	dsn := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: url.Values{"mode": {mode}, "_pragma": append(pragmas, fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds()))}.Encode(),
	}
	return sql.Open("sqlite", dsn.String())
}
