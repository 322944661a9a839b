package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/pressly/goose/v3"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/weir/weir/internal/store"
)

const (
	// A boot checks every row of a database up to smallStore. Of a larger one it
	// checks the pages that it gets to in bootCheck.
	smallStore = 16 << 20
	bootCheck  = 500 * time.Millisecond

	headerSize = 100
	magic      = "SQLite format 3\x00"
)

var errEnough = errors.New("the time for checking is up")

func damaged(path, format string, args ...any) error {
	return fmt.Errorf("the store %s is damaged: %s. Move the data folder aside, and put a backup in its place with `weir restore`",
		path, fmt.Sprintf(format, args...))
}

// Check reads all of a database that is not in use, and says what is wrong with it.
func Check(ctx context.Context, path string) error {
	db, err := inspect(ctx, path, true)
	if err != nil {
		return err
	}
	return db.Close()
}

// inspect opens a database to read only, since a connection that may write
// copies the log into it on closing.
func inspect(ctx context.Context, path string, thorough bool) (*sql.DB, error) {
	size, err := inspectFiles(path)
	if err != nil {
		return nil, err
	}
	db, err := open(path, "ro")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if err = inspectFormat(ctx, db, path); err == nil {
		err = inspectPages(ctx, db, path, size, thorough)
	}
	if hasCode(err, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) {
		err = damaged(path, "%v", err)
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// inspectFiles finds what SQLite would take for a new or a whole database. It returns the size.
func inspectFiles(path string) (int64, error) {
	header, size, err := readHeader(path)
	if err != nil {
		return 0, err
	}
	logHeader, logSize, err := readHeader(path + "-wal")
	lacksLog := errors.Is(err, fs.ErrNotExist)
	if err != nil && !lacksLog {
		return 0, err
	}
	needsLog := isMarked(header)
	switch whole := int64(binary.BigEndian.Uint16(header[16:])) * int64(binary.BigEndian.Uint32(header[28:])); {
	case size == 0:
		return 0, damaged(path, "it is empty")
	case !IsDatabase(bytes.NewReader(header)):
		return 0, damaged(path, "it does not begin as an SQLite database does")
	case size < whole && logSize == 0: // a crash during a checkpoint leaves the rest in the log
		return 0, damaged(path, "it has been cut short, at %d of %d bytes", size, whole)
	case needsLog && lacksLog:
		return 0, fmt.Errorf("the store %s is incomplete: it was not shut down, and its newest commits are in %[1]s-wal, which is missing. "+
			"Put that file back, or use `weir restore`. To go on without those commits, create an empty file of that name", path)
	case needsLog && logSize > 0 && binary.BigEndian.Uint32(logHeader)&^1 != 0x377f0682:
		return 0, damaged(path, "its newest commits are in %s-wal, which does not begin as a write-ahead log does", path)
	}
	return size + logSize, nil
}

func readHeader(path string) (header []byte, size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	header = make([]byte, headerSize)
	if _, err = file.ReadAt(header, 0); err == nil || errors.Is(err, io.EOF) {
		size, err = file.Seek(0, io.SeekEnd)
	}
	return header, size, err
}

func inspectFormat(ctx context.Context, db *sql.DB, path string) error {
	var tables, ours int
	if err := db.QueryRowContext(ctx, `SELECT count(*), count(*) FILTER (WHERE name = ?) FROM sqlite_schema`, goose.DefaultTablename).Scan(&tables, &ours); err != nil || tables == 0 {
		return err
	}
	if ours == 0 {
		return fmt.Errorf("%s is a database of some other program; choose another folder with --data", path)
	}
	if _, err := store.Migrations(ctx, goose.DialectSQLite3, db, migrations); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func inspectPages(ctx context.Context, db *sql.DB, path string, size int64, thorough bool) error {
	query := `PRAGMA quick_check(1)`
	if thorough {
		query = `PRAGMA integrity_check(1)`
	} else if size > smallStore {
		query = `SELECT coalesce((SELECT 'page ' || pageno || ' of ' || name || ' is unreadable' FROM dbstat WHERE pagetype = 'corrupted'), 'ok')`
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, bootCheck, errEnough)
		defer cancel()
	}
	var finding string
	switch err := db.QueryRowContext(ctx, query).Scan(&finding); {
	case err != nil && errors.Is(context.Cause(ctx), errEnough):
		return nil
	case err != nil:
		return err
	case finding != "ok":
		return damaged(path, "%s", strings.Join(strings.Fields(strings.TrimPrefix(finding, "*** in database main ***")), " "))
	}
	return nil
}

// IsDatabase reports whether a file begins as SQLite's do.
func IsDatabase(file io.Reader) bool {
	begins := make([]byte, len(magic))
	_, err := io.ReadFull(file, begins)
	return err == nil && string(begins) == magic
}
