package store

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

// Migrate brings a database up to the newest file in the folder "migrations".
// The caller keeps other processes from doing so at the same time.
func Migrate(ctx context.Context, dialect goose.Dialect, db *sql.DB, root fs.FS) error {
	files, err := fs.Sub(root, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files)
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("a newer Weir wrote this store: it has format %d, and this version knows up to %d; upgrade Weir", stored, known)
	}
	_, err = provider.Up(ctx)
	return err
}
