package node

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/weir/weir/internal/store/postgres"
	"github.com/weir/weir/internal/store/sqlite"
)

// movedFile marks a store that lives on in PostgreSQL. Serving both would run its runs twice.
const movedFile = "weir.db.moved"

// refuseMoved keeps the embedded store of a folder from being served after a move.
func refuseMoved(folder string) error {
	if note, err := readLine(folder, movedFile); err == nil {
		return fmt.Errorf("the store in %s has been moved to %s; serve that with --database. If no node has ever served it, "+
			"deleting %s goes back to the embedded store", folder, note, filepath.Join(folder, movedFile))
	}
	return nil
}

// Move copies the folder's store into an empty PostgreSQL database, all or
// nothing, and returns how many rows each table has.
func (f *Folder) Move(ctx context.Context, url string) (map[string]int64, error) {
	path, err := f.store()
	if err != nil {
		return nil, err
	}
	config, err := postgres.Config(url)
	if err != nil {
		return nil, err
	}
	// A move that was cut off may be given again, but only to the same place.
	place := fmt.Sprintf("the PostgreSQL database %s on %s:%d", config.Database, config.Host, config.Port)
	if earlier, err := readLine(f.Path, movedFile); err == nil && earlier != place {
		return nil, refuseMoved(f.Path)
	}
	source, err := sqlite.Export(ctx, path)
	if err != nil {
		return nil, err
	}
	// The mark comes before the commit, so that no crash leaves two stores that can be served.
	rows, err := postgres.Import(ctx, url, source, func() error { return f.write(movedFile, place) })
	return rows, errors.Join(err, source.Close())
}
