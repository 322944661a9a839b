package postgres

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/internal/store"
)

// Import fills an empty database in one transaction, and returns how many rows
// each table got. ready is called just before the commit, and may prevent it.
func Import(ctx context.Context, url string, source store.Export, ready func() error) (map[string]int64, error) {
	tables, err := source.Tables(ctx)
	if err != nil {
		return nil, err
	}
	config, err := Config(url)
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, config); err != nil {
		return nil, Explain(err)
	}
	config.RuntimeParams["idle_in_transaction_session_timeout"], config.RuntimeParams["statement_timeout"] = "0", "0"
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, Explain(err)
	}
	defer conn.Close(ctx)

	counts, names := map[string]int64{}, slices.Sorted(maps.Keys(tables))
	return counts, pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		for _, table := range append(names, "nodes") {
			if err := takeEmpty(ctx, tx, table); err != nil {
				return err
			}
		}
		for _, table := range names {
			if counts[table], err = fill(ctx, tx, source, table, tables[table]); err != nil {
				return fmt.Errorf("copying %s: %w", table, err)
			}
		}
		return ready()
	})
}

// takeEmpty locks a table, so that no node can boot into the middle of the move.
func takeEmpty(ctx context.Context, tx pgx.Tx, table string) error {
	name, used := pgx.Identifier{table}.Sanitize(), false
	if _, err := tx.Exec(ctx, `LOCK TABLE `+name); err != nil {
		return err
	}
	if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM `+name+`)`).Scan(&used); err != nil || !used {
		return err
	}
	return fmt.Errorf("the database has a store already (weir.%s has rows), and nothing was changed; give an empty database, which no node has booted on", table)
}

func fill(ctx context.Context, tx pgx.Tx, source store.Export, table string, lastNumber int64) (int64, error) {
	rows, err := source.Rows(ctx, table)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return 0, err
	}
	var truths, numbered []string
	err = tx.QueryRow(ctx, `SELECT array_agg(attname::text) FILTER (WHERE atttypid = 'boolean'::regtype),
		array_agg(attname::text) FILTER (WHERE pg_get_serial_sequence($1::text, attname) IS NOT NULL)
		FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped`, table).Scan(&truths, &numbered)
	if err != nil {
		return 0, err
	}
	count, err := tx.CopyFrom(ctx, pgx.Identifier{table}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		return scanRow(rows, columns, truths)
	}))
	for i := 0; i < len(numbered) && err == nil; i++ {
		_, err = tx.Exec(ctx, `SELECT setval(pg_get_serial_sequence($1, $2), greatest(max(`+pgx.Identifier{numbered[i]}.Sanitize()+`), $3) + 1, false)
			FROM `+pgx.Identifier{table}.Sanitize(), table, numbered[i], lastNumber)
	}
	return count, err
}

// scanRow makes booleans of the columns in truths, for which SQLite has numbers.
func scanRow(rows *sql.Rows, columns, truths []string) ([]any, error) {
	row, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range row {
		targets[i] = &row[i]
	}
	if err := rows.Scan(targets...); err != nil {
		return nil, err
	}
	for i, v := range row {
		if n, ok := v.(int64); ok && slices.Contains(truths, columns[i]) {
			row[i] = n != 0
		} else if data, ok := v.([]byte); ok && data == nil {
			row[i] = []byte{} // empty, where nil would be NULL
		}
	}
	return escapeAll(row), nil
}
