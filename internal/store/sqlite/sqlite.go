// Package sqlite opens the embedded database. It holds only what is particular
// to SQLite: its settings and the schema in its dialect.
package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver

	"github.com/weir/weir/internal/store"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Open opens the database file, creating or migrating it. The caller makes
// sure that no other process has it open.
func Open(ctx context.Context, path string) (*store.Store, error) {
	// SQLite would let everyone read it. Its other files take this one's mode.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, err
	}
	file.Close()
	write, err := connect(path,
		"auto_vacuum(incremental)", // can only be chosen while the file is empty
		"journal_mode(wal)",
		"synchronous(full)", // a commit is on disk before it returns
		"fullfsync(on)",     // on macOS, plain fsync does not promise that
		"cache_size(-16384)",
		"wal_autocheckpoint(2048)",
		"journal_size_limit(67108864)",
	)
	if err != nil {
		return nil, err
	}
	write.SetMaxOpenConns(1)
	if err := store.Migrate(ctx, goose.DialectSQLite3, write, migrations); err != nil {
		write.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return store.New(ctx, write, func() (*sql.DB, error) { return connect(path, "query_only(on)") })
}

func connect(path string, pragmas ...string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	dsn := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: url.Values{"_pragma": append(pragmas, "busy_timeout(10000)")}.Encode(),
	}
	return sql.Open("sqlite", dsn.String())
}
