package storetest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Exec runs a statement behind the store's back.
func (d *Database) Exec(statement string) {
	d.t.Helper()
	db := d.SQL()
	defer db.Close()
	_, err := db.ExecContext(context.Background(), statement)
	d.check(err)
}

// Number runs a statement, and returns the number that it selects, if any.
func (d *Database) Number(query string) (n int) {
	d.t.Helper()
	db := d.SQL()
	defer db.Close()
	if err := db.QueryRowContext(context.Background(), query).Scan(&n); !errors.Is(err, sql.ErrNoRows) {
		d.check(err)
	}
	return n
}

// Pick returns the text for this kind of database.
func (d *Database) Pick(sqlite, postgres string) string {
	if d.Shared() {
		return postgres
	}
	return sqlite
}

// Refuse makes the database itself fail each INSERT, UPDATE or DELETE on a table
// whose rows, "new" and "old", meet a condition.
func (d *Database) Refuse(event, table, condition string) (mend func()) {
	d.t.Helper()
	d.Exec(fmt.Sprintf(d.Pick(
		`CREATE TRIGGER no_%[1]s_%[2]s BEFORE %[1]s ON %[2]s WHEN %[3]s BEGIN SELECT RAISE(ABORT, 'disk trouble'); END`,
		`CREATE OR REPLACE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'disk trouble'; END $$;
		CREATE TRIGGER no_%[1]s_%[2]s BEFORE %[1]s ON %[2]s FOR EACH ROW WHEN (%[3]s) EXECUTE FUNCTION refuse()`), event, table, condition))
	return func() { d.Exec(fmt.Sprintf(`DROP TRIGGER no_%s_%s`, event, table) + d.Pick("", " ON "+table)) }
}

// forEachTable makes a statement that runs another, with %1$I for each table's name.
func forEachTable(statement string) string {
	return `DO $$ DECLARE name text; BEGIN FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'weir'
		LOOP EXECUTE format('` + statement + `', name); END LOOP; END $$;`
}

// Crash calls stop, and then undoes all that was written meanwhile. What remains
// is what kill -9 would have left, a lease's length later. Folder may change.
func (d *Database) Crash(stop func()) {
	d.t.Helper()
	if !d.Shared() {
		folder := d.t.TempDir()
		d.check(os.CopyFS(folder, os.DirFS(d.Folder)))
		stop()
		d.Folder = folder
		return
	}
	db := d.SQL()
	defer db.Close()
	_, err := db.ExecContext(context.Background(), `CREATE TEMP TABLE kept (origin text, data text);`+
		forEachTable(`INSERT INTO kept SELECT %1$L, whole::text FROM %1$I whole`))
	d.check(err)
	stop()
	_, err = db.ExecContext(context.Background(), `DELETE FROM kept WHERE origin = 'steward';`+
		forEachTable(`ALTER TABLE %1$I DISABLE TRIGGER USER; DELETE FROM %1$I`)+
		forEachTable(`INSERT INTO %1$I OVERRIDING SYSTEM VALUE SELECT (data::%1$I).* FROM kept WHERE origin = %1$L`)+
		forEachTable(`ALTER TABLE %1$I ENABLE TRIGGER USER`)+`UPDATE nodes SET expires_at = now()`)
	d.check(err)
}

// Contents returns all that is stored, for a search of what must not be there.
func (d *Database) Contents() (all []byte) {
	d.t.Helper()
	if !d.Shared() {
		for _, path := range []string{d.file(), d.file() + "-wal"} {
			data, err := os.ReadFile(filepath.Clean(path))
			d.check(err)
			all = append(all, data...)
		}
		return all
	}
	db := d.SQL()
	defer db.Close()
	_, err := db.ExecContext(context.Background(), `CREATE TEMP TABLE kept (data bytea);`+forEachTable(`INSERT INTO kept SELECT record_send(whole) FROM %1$I whole`))
	d.check(err)
	d.check(db.QueryRowContext(context.Background(), `SELECT string_agg(data, '') FROM kept`).Scan(&all))
	return all
}
