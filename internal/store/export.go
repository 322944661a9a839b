package store

import (
	"context"
	"database/sql"
)

// An Export is all that a store holds, for a move to another database.
type Export interface {
	// Tables gives for each table the highest number that its sequence has given out, or 0.
	Tables(context.Context) (map[string]int64, error)
	// Rows reads a whole table.
	Rows(ctx context.Context, table string) (*sql.Rows, error)
	Close() error
}
