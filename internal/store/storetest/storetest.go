// Package storetest gives tests a real database of each kind.
//
// PostgreSQL is the server that WEIR_TEST_DATABASE_URL names, whose user must be
// allowed to create databases, or else one started from the installed programs.
// WEIR_TEST_ONLY, set to sqlite or postgres, leaves the other kind out.
package storetest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/weir/weir/internal/shared"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/postgres"
	"github.com/weir/weir/internal/store/sqlite"
)

const urlVariable = "WEIR_TEST_DATABASE_URL"

// A Database belongs to one test, and goes when that ends.
type Database struct {
	// URL is empty for SQLite.
	URL string
	// Folder holds SQLite's files. It is there for either kind.
	Folder string
	t      testing.TB
}

// Each runs a test on an empty database of each kind. A bubble of
// testing/synctest belongs inside it.
func Each(t *testing.T, test func(*testing.T, *Database)) {
	t.Helper()
	only := os.Getenv("WEIR_TEST_ONLY")
	if only != "postgres" {
		t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	}
	if only != "sqlite" {
		t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
	}
}

// SQLite returns an empty embedded database.
func SQLite(t testing.TB) *Database { return &Database{Folder: t.TempDir(), t: t} }

// own is the test binary's server, and stays reachable so that its leash is not collected.
var own *Server

// origin returns the URL of the server, and the database that new ones are copies of.
var origin = sync.OnceValues(func() (from struct{ url, template string }, err error) {
	if from.url, from.template = os.Getenv(urlVariable), "template0"; from.url != "" {
		return from, nil
	}
	if own, err = startServer(); err != nil {
		return from, err
	}
	from.url, from.template = own.URL(), "template1"
	st, err := postgres.Open(context.Background(), named(from.url, from.template))
	if err != nil {
		return from, err
	}
	return from, st.Close()
})

func named(server, database string) string {
	u, err := url.Parse(server)
	if err != nil {
		return server // opening it says what is wrong
	}
	u.Path = "/" + database
	return u.String()
}

// Postgres returns an empty shared database. Call it outside any bubble.
func Postgres(t testing.TB) *Database {
	t.Helper()
	from, err := origin()
	if err != nil {
		shared.Unavailable(t, err.Error())
	}
	name := "weir_test_" + strings.ToLower(rand.Text())
	server := &Database{URL: from.url, t: t}
	server.Exec("CREATE DATABASE " + name + " TEMPLATE " + from.template)
	t.Cleanup(func() { server.Exec("DROP DATABASE " + name + " WITH (FORCE)") })
	return &Database{URL: named(from.url, name), Folder: t.TempDir(), t: t}
}

// Shared reports whether it is PostgreSQL.
func (d *Database) Shared() bool { return d.URL != "" }

func (d *Database) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// Open opens the store, which the caller closes.
func (d *Database) Open() (st *store.Store) {
	d.t.Helper()
	var err error
	if d.Shared() {
		st, err = postgres.Open(context.Background(), d.URL)
	} else {
		st, err = sqlite.Open(context.Background(), d.file())
	}
	d.check(err)
	return st
}

func (d *Database) file() string { return filepath.Join(d.Folder, "weir.db") }

// SQL opens the database behind the store's back. The caller closes it.
func (d *Database) SQL() *sql.DB {
	d.t.Helper()
	if !d.Shared() {
		db, err := sql.Open("sqlite", d.file()+"?_pragma=busy_timeout(5000)")
		d.check(err)
		return db
	}
	config, err := pgx.ParseConfig(d.URL)
	d.check(err)
	config.RuntimeParams["search_path"], config.DefaultQueryExecMode = "weir", pgx.QueryExecModeSimpleProtocol
	return stdlib.OpenDB(*config)
}
