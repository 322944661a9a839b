package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
)

// The store reads through database/sql. This is as much of a driver as that
// takes: pgx's own could not send a claim together with the check of its lease.

type connector struct {
	database *Database
	// only is the one connection that the pool may have, or nil.
	only *link
}

func (c connector) Driver() driver.Driver { return nil }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	if err := context.Cause(c.database.life); err != nil {
		return nil, err
	}
	if c.only != nil {
		return c.only, nil
	}
	return c.database.dial(ctx, "")
}

func (l *link) IsValid() bool                             { return !l.conn.IsClosed() }
func (l *link) Begin() (driver.Tx, error)                 { return nil, errors.ErrUnsupported }
func (l *link) Prepare(query string) (driver.Stmt, error) { return reading{l, query}, nil }

type reading struct {
	link  *link
	query string
}

func (reading) Close() error                               { return nil }
func (reading) NumInput() int                              { return -1 }
func (reading) Exec([]driver.Value) (driver.Result, error) { return nil, errors.ErrUnsupported }

func (r reading) Query(values []driver.Value) (driver.Rows, error) {
	l, args := r.link, make([]any, len(values))
	for i, v := range values {
		args[i] = v
	}
	var statements []statement
	if l == l.database.claims {
		statements = l.database.fence()
	}
	statements = append(statements, statement{r.query, args})
	results, err := l.send(statements)
	if err != nil {
		return nil, l.failure(err)
	}
	found := &rows{link: l, results: results, fields: l.prepared[r.query].Fields}
	for range statements {
		if found.current != nil {
			_, _ = found.current.Close() // results keeps its error
		}
		if !results.NextResult() {
			found.current = nil
			break
		}
		found.current = results.ResultReader()
	}
	return found, nil
}

func (l *link) failure(err error) error {
	if l == l.database.claims {
		return l.database.wrote(l, err)
	}
	return err
}

type rows struct {
	link    *link
	fields  []pgconn.FieldDescription
	results *pgconn.MultiResultReader // nil once closed
	current *pgconn.ResultReader
}

func (r *rows) Columns() []string {
	names := make([]string, len(r.fields))
	for i, field := range r.fields {
		names[i] = field.Name
	}
	return names
}

func (r *rows) Close() error {
	results := r.results
	if r.results = nil; results == nil {
		return nil
	}
	return r.link.failure(results.Close())
}

func (r *rows) Next(row []driver.Value) (err error) {
	if r.current == nil || !r.current.NextRow() {
		if err := r.Close(); err != nil {
			return err
		}
		return io.EOF
	}
	types := r.link.conn.TypeMap()
	for i, field := range r.current.FieldDescriptions() {
		kind, known := types.TypeForOID(field.DataTypeOID)
		if !known {
			return errors.New("the column " + field.Name + " has a type that the store does not use")
		}
		if row[i], err = kind.Codec.DecodeDatabaseSQLValue(types, field.DataTypeOID, field.Format, r.current.Values()[i]); err != nil {
			return err
		}
		if text, ok := row[i].(string); ok {
			row[i] = unescape(text)
		}
	}
	return nil
}

// CheckNamedValue lets slices through, as arrays.
func (l *link) CheckNamedValue(*driver.NamedValue) error { return nil }
