package main

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/store/storetest"
)

func TestAStoreMovesToPostgreSQLWithItsRunsInFlight(t *testing.T) {
	forEachFixture(t, "moved", func(t *testing.T, path string) {
		db, folder := storetest.Postgres(t), must(node.Lock(path))
		defer folder.Unlock()
		serveEmbedded := func() error {
			n, err := node.Open(must(config.Load(nil, nil, nil)), slog.New(slog.DiscardHandler), node.Options{Folder: folder, StoreDir: path})
			if err == nil {
				check(n.Store.Close())
			}
			return err
		}
		fails := func(err error, want string) {
			t.Helper()
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Fatalf("got %v, want %q", err, want)
			}
		}

		// The tables go in the order of their names, so this is the last.
		check(db.Open().Close())
		mend := db.Refuse("INSERT", "workflows", "true")
		_, err := folder.Move(t.Context(), db.URL)
		if fails(err, "copying workflows"); db.Number("SELECT count(*) FROM runs") != 0 {
			t.Fatal("a failed move left runs behind")
		}
		mend()

		if rows := must(folder.Move(t.Context(), db.URL)); rows["staged"] == 0 || rows["deferrals"] == 0 {
			t.Errorf("the move copied %v", rows)
		}
		fails(serveEmbedded(), "has been moved")
		_, err = folder.Move(t.Context(), db.URL)
		fails(err, "has a store already")
		_, err = folder.Move(t.Context(), storetest.Postgres(t).URL)
		fails(err, "has been moved")

		folder.Unlock()
		finish(t, path, time.Minute, db.URL)
	})
}
