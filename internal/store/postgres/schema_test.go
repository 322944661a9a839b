package postgres_test

import (
	"database/sql"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/internal/store/postgres"
	"github.com/weir/weir/internal/store/storetest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func lines(db *sql.DB, query string) (found []string) {
	rows := must(db.Query(query))
	defer rows.Close()
	for rows.Next() {
		var line string
		must(0, rows.Scan(&line))
		found = append(found, line)
	}
	return must(found, rows.Err())
}

func describe(d *storetest.Database) []string {
	d.Open().Close()
	db := d.SQL()
	defer db.Close()
	schema := lines(db, d.Pick(`
		SELECT t.name || ' column ' || c.name || ' ' || lower(c.type) || iif(c."notnull" OR c.pk, '', ' or null')
			FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'
		UNION ALL SELECT t.name || ' key ' || group_concat(c.name, ',' ORDER BY c.pk)
			FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.pk GROUP BY t.name
		UNION ALL SELECT t.name || iif(i."unique", ' unique ', ' index ') || group_concat(c.name, ',' ORDER BY c.seqno)
			FROM sqlite_schema t, pragma_index_list(t.name) i, pragma_index_info(i.name) c WHERE t.type = 'table' AND i.origin <> 'pk' GROUP BY i.name`, `
		SELECT table_name || ' column ' || column_name || ' ' || CASE WHEN data_type IN ('bigint', 'boolean') THEN 'integer' WHEN data_type = 'bytea' THEN 'blob'
			WHEN collation_name = 'C' THEN data_type ELSE 'unsuitable' END || CASE is_nullable WHEN 'YES' THEN ' or null' ELSE '' END
			FROM information_schema.columns WHERE table_schema = 'weir'
		UNION ALL SELECT relname || CASE WHEN indisprimary THEN ' key ' WHEN indisunique THEN ' unique ' ELSE ' index ' END ||
			(SELECT string_agg(attname, ',' ORDER BY place) FROM unnest(indkey) WITH ORDINALITY k (n, place) JOIN pg_attribute ON attrelid = indrelid AND attnum = n)
			FROM pg_index JOIN pg_class c ON c.oid = indrelid WHERE relnamespace = 'weir'::regnamespace`))
	unshared := regexp.MustCompile(`^(sqlite_\w+|goose_db_version|nodes|steward|messages|mutexes|revisions|failures|pending_spans) `)
	return append(slices.DeleteFunc(schema, unshared.MatchString), lines(db, `SELECT 'migration ' || version_id FROM goose_db_version`)...)
}

func TestBothKindsHaveTheSameSchema(t *testing.T) {
	embedded, shared := describe(storetest.SQLite(t)), describe(storetest.Postgres(t))
	if !slices.Contains(shared, "runs index org,lane,id") {
		t.Fatalf("the description is wrong: %q", shared)
	}
	for _, line := range slices.Concat(embedded, shared) {
		if inSQLite := slices.Contains(embedded, line); inSQLite != slices.Contains(shared, line) {
			t.Errorf("only one has %q (SQLite: %t)", line, inSQLite)
		}
	}
}

// statements returns those that the store's source gives as constants.
func statements() (found []string) {
	constants := map[string]ast.Expr{}
	var calls []*ast.CallExpr
	for _, path := range must(filepath.Glob("../*.go")) {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		ast.Inspect(must(parser.ParseFile(token.NewFileSet(), path, nil, 0)), func(n ast.Node) bool {
			if spec, ok := n.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
				constants[spec.Names[0].Name] = spec.Values[0]
			} else if call, ok := n.(*ast.CallExpr); ok {
				calls = append(calls, call)
			}
			return true
		})
	}
	var text func(ast.Expr) string
	text = func(e ast.Expr) string {
		switch e := e.(type) {
		case *ast.BasicLit:
			s, _ := strconv.Unquote(e.Value)
			return s
		case *ast.Ident:
			return text(constants[e.Name])
		case *ast.BinaryExpr:
			return text(e.X) + text(e.Y)
		}
		return "\x00"
	}
	whole := regexp.MustCompile("^(SELECT|INSERT|UPDATE|DELETE|WITH) [^\x00%]+$")
	for _, call := range calls {
		for _, arg := range call.Args {
			if query := text(arg); whole.MatchString(query) && strings.Count(query, "(") == strings.Count(query, ")") {
				found = append(found, strings.Join(strings.Fields(query), " "))
			}
		}
	}
	return found
}

func explain(t *testing.T, conn *pgx.Conn, query string) string {
	args := strings.Repeat("NULL, ", max(strings.Count(query, "?")-1, 0)) + "NULL"
	results, err := conn.PgConn().Exec(t.Context(), "DEALLOCATE ALL; PREPARE s AS "+postgres.Translate(query)+"; EXPLAIN (COSTS OFF) EXECUTE s ("+args+")").ReadAll()
	if err != nil {
		t.Errorf("%s: %v", query, err)
		return ""
	}
	return fmt.Sprintf("%s", results[2].Rows)
}

// The worst case for a plan that is made once is a table that was empty then.
func TestEveryStatementIsValidAndFindsItsIndexInAnEmptyTable(t *testing.T) {
	db := storetest.Postgres(t)
	st := db.Open()
	defer st.Close()
	db.Exec("VACUUM ANALYZE")
	conn := must(pgx.ConnectConfig(t.Context(), must(postgres.Config(db.URL))))
	defer conn.Close(t.Context())
	wanted := map[string]string{
		"FROM runs WHERE id = ? AND org = ?":       "runs_pkey",
		"history = ? WHERE id = ?":                 "runs_pkey",
		"FROM runs WHERE org = ? AND lane = ?":     "backlog",
		"FROM runs WHERE org = ? AND status = ?":   "runs_by_status",
		"wake_at IS NOT NULL AND (wake_at, id) >=": "timers",
		"DELETE FROM grants WHERE id IN":           "grants_by_expiry",
		"AND source = ? AND event_id = ?":          "events_by_identity",
		"FROM outbox WHERE org = ? AND id":         "outbox_by_org",
		"FROM waiters WHERE org = ? AND lane = ?":  "waiters_by_lane",
		"FROM approvals WHERE run = ? AND visit":   "approvals_pkey",
		"FROM slots WHERE run = ?":                 "slots_pkey",
	}
	met := map[string]bool{}
	for _, query := range statements() {
		plan := explain(t, conn, query)
		if many := must(postgres.ForManyRows(st, query)); many != "" {
			if plan := explain(t, conn, many); strings.Contains(plan, "Join Filter") {
				t.Errorf("%s\nscans: %s", many, plan)
			}
		}
		for part, index := range wanted {
			if strings.Contains(query, part) {
				if met[part] = true; !strings.Contains(plan, "using "+index+" ") {
					t.Errorf("%s\ndoes not use %s: %s", query, index, plan)
				}
			}
		}
	}
	if len(met) != len(wanted) {
		t.Errorf("only these were found: %v", met)
	}
}

func TestBootsThatRaceMigrateOnceAndANewerFormatIsRefused(t *testing.T) {
	db := storetest.Postgres(t)
	db.Exec("DROP SCHEMA IF EXISTS weir CASCADE")
	var boots sync.WaitGroup
	for range 4 {
		boots.Go(func() {
			if st, err := postgres.Open(t.Context(), db.URL); err != nil {
				t.Error(err)
			} else {
				st.Close()
			}
		})
	}
	boots.Wait()
	db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
	if _, err := postgres.Open(t.Context(), db.URL); err == nil || !strings.Contains(err.Error(), "a newer Weir wrote this store") {
		t.Errorf("got %v", err)
	}
}

func TestNoErrorRepeatsThePassword(t *testing.T) {
	absent := "postgres://weir:hunter2@/weir?host=" + t.TempDir()
	for _, url := range []string{absent, absent + "&sslmode=sometimes", strings.Replace(absent, "hunter2", "hunter2%zz", 1), "password=hunter2 '"} {
		if _, err := postgres.Open(t.Context(), url); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}
