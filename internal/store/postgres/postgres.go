// Package postgres opens a database that several nodes share. It holds only
// what is particular to PostgreSQL: its settings, the schema in its dialect,
// and the way in which the store's statements travel.
package postgres

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/weir/weir/internal/store"
)

//go:embed migrations/*.sql
var migrations embed.FS

// The first halves of the keys of advisory locks.
const (
	migrationLock = 0x77656900 + iota
	orderLock
)

// session is the settings of every connection.
var session = map[string]string{
	"search_path":                   "weir",
	"client_encoding":               "UTF8",
	"default_transaction_isolation": "read committed",
	// Longer than a lease, whose end frees whatever a frozen node holds.
	"lock_timeout":                        "10s",
	"idle_in_transaction_session_timeout": "5s",
	// Every statement is written for an index. Its plan is made once, perhaps
	// while the table is empty, and must still be right at a million rows.
	"plan_cache_mode":   "force_generic_plan",
	"enable_seqscan":    "off",
	"enable_bitmapscan": "off",
	"enable_hashjoin":   "off",
	"enable_mergejoin":  "off",
	"enable_material":   "off",
	"enable_sort":       "off",
	"jit":               "off",

	"max_parallel_workers_per_gather": "0",
	// Only the number of rows visited counts, so a lookup beats a scan of even a few.
	"seq_page_cost":        "0",
	"random_page_cost":     "0",
	"cpu_operator_cost":    "0.00001",
	"cpu_index_tuple_cost": "0.01",
}

// tuning applies to all tables, and locks none that has it already. Statistics
// of columns would only mislead: a lane that holds every run now holds none in
// a minute. Vacuum goes by a count of dead rows, since they gather at the heads
// of the queues however large the table is.
const tuning = `DO $$ DECLARE statement text; BEGIN
	FOR statement IN
		SELECT format('ALTER TABLE %s ALTER %I SET STATISTICS 0', c.oid::regclass, attname) FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
		WHERE relnamespace = 'weir'::regnamespace AND relkind = 'r' AND attnum > 0 AND NOT attisdropped AND attstattarget IS DISTINCT FROM 0
		UNION ALL
		SELECT format('ALTER TABLE %s SET (autovacuum_vacuum_threshold = 1000, autovacuum_vacuum_scale_factor = 0.02,
			autovacuum_vacuum_cost_limit = 2000, vacuum_index_cleanup = on)', oid::regclass) FROM pg_class
		WHERE relnamespace = 'weir'::regnamespace AND relkind = 'r' AND NOT coalesce('vacuum_index_cleanup=on' = ANY (reloptions), false)
	LOOP EXECUTE statement; END LOOP;
END $$`

// Open connects to a database, and creates or migrates the schema "weir" in it.
// The error is store.ErrUnavailable if trying again may help.
func Open(ctx context.Context, url string) (*store.Store, error) {
	config, err := Config(url)
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, config); err != nil {
		return nil, Explain(err)
	}
	d, err := connect(ctx, config)
	if err != nil {
		return nil, Explain(err)
	}
	return store.NewShared(d), nil
}

// Config reads a database's URL. Its error does not repeat it.
func Config(url string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil || !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return nil, errors.New("the database must be a URL like postgres://USER:PASSWORD@HOST:5432/NAME, " +
			"with signs such as @, / and # in the password percent-encoded, and any certificate files that it names readable")
	}
	maps.Copy(config.RuntimeParams, session)
	config.RuntimeParams["application_name"] = "weir"
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	return config, nil
}

func migrate(ctx context.Context, config *pgx.ConnConfig) error {
	config = config.Copy()
	// A migration may read whole tables, and other boots wait for it.
	maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool { return strings.HasPrefix(name, "enable_") || name == "lock_timeout" })
	db := stdlib.OpenDB(*config)
	defer db.Close()
	db.SetMaxOpenConns(1) // the one that has the lock
	var encoding string
	var exists bool
	if _, err := db.ExecContext(ctx, `SELECT pg_advisory_lock($1, 0)`, migrationLock); err != nil {
		return err
	}
	err := db.QueryRowContext(ctx, `SELECT current_setting('server_encoding'), EXISTS (SELECT FROM pg_namespace WHERE nspname = 'weir')`).Scan(&encoding, &exists)
	if err == nil && encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("the database has the encoding %s, which cannot hold all text; create one with ENCODING 'UTF8'", encoding)
	}
	if err == nil && !exists {
		_, err = db.ExecContext(ctx, `CREATE SCHEMA weir`)
	}
	if err == nil {
		err = store.Migrate(ctx, goose.DialectPostgres, db, migrations)
	}
	if err == nil {
		_, err = db.ExecContext(ctx, tuning)
	}
	return err
}
