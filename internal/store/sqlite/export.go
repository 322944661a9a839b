package sqlite

import (
	"context"
	"database/sql"

	"github.com/pressly/goose/v3"

	"github.com/weir/weir/internal/store"
)

type export struct{ *sql.DB }

// Export checks and migrates a database that is not in use, and opens it to read.
func Export(ctx context.Context, path string) (store.Export, error) {
	st, err := Open(ctx, path)
	if err == nil {
		err = st.Close()
	}
	if err != nil {
		return nil, err
	}
	db, err := connect(path, "query_only(on)")
	return export{db}, err
}

func (e export) Tables(ctx context.Context) (map[string]int64, error) {
	rows, err := e.QueryContext(ctx, `SELECT name, coalesce(seq, 0) FROM sqlite_schema LEFT JOIN sqlite_sequence USING (name)
		WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT IN (?, 'pending_spans')`, goose.DefaultTablename)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	tables := map[string]int64{}
	for rows.Next() {
		var name string
		var last int64
		if err := rows.Scan(&name, &last); err != nil {
			return nil, err
		}
		tables[name] = last
	}
	return tables, rows.Err()
}

func (e export) Rows(ctx context.Context, table string) (*sql.Rows, error) {
	return e.QueryContext(ctx, `SELECT * FROM "`+table+`"`)
}
