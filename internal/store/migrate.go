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
	provider, err := Migrations(ctx, dialect, db, root)
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}

// Migrations returns those of the folder, unless the database is beyond them.
func Migrations(ctx context.Context, dialect goose.Dialect, db *sql.DB, root fs.FS) (*goose.Provider, error) {
	files, err := fs.Sub(root, "migrations")
	if err != nil {
		return nil, err
	}
	provider, err := goose.NewProvider(dialect, db, files)
	if err != nil {
		return nil, err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return nil, err
	}
	if stored > known {
		return nil, fmt.Errorf("a newer Weir wrote this store: it has format %d, and this version knows up to %d; upgrade Weir", stored, known)
	}
	return provider, nil
}
