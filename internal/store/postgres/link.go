package postgres

import (
	"context"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A link is one connection, with the statements that it has prepared.
type link struct {
	database *Database
	conn     *pgx.Conn
	socket   net.Conn
	prepared map[string]*pgconn.StatementDescription
	encoder  pgx.ExtendedQueryBuilder
	// The server's plans are from this time, and have been used so often since.
	planned time.Time
	uses    int
}

// A statement has a ? for each argument.
type statement struct {
	query string
	args  []any
}

func (d *Database) dial(ctx context.Context, setup string) (*link, error) {
	conn, err := d.Connect(ctx)
	if err != nil {
		return nil, err
	}
	l := &link{database: d, conn: conn, socket: conn.PgConn().Conn(), prepared: map[string]*pgconn.StatementDescription{}}
	d.mu.Lock()
	d.links[l] = struct{}{}
	d.mu.Unlock()
	if err = context.Cause(d.life); err == nil && setup != "" {
		_, err = conn.Exec(ctx, setup)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Close cannot fail in a way that matters: the server drops what a connection leaves.
func (l *link) Close() error {
	l.conn.Close(context.Background())
	l.database.mu.Lock()
	defer l.database.mu.Unlock()
	delete(l.database.links, l)
	return nil
}

// numbered replaces each ? outside quotes with a prefix and its number.
func numbered(query, prefix string) string {
	var out strings.Builder
	n, quoted := 0, false
	for _, c := range query {
		if quoted = quoted != (c == '\''); c == '?' && !quoted {
			n++
			out.WriteString(prefix + strconv.Itoa(n))
		} else {
			out.WriteRune(c)
		}
	}
	return out.String()
}

var amongSelected = regexp.MustCompile(`(?s)\bid IN \((SELECT [^()]*)\)`)

// Translate spells one of the store's statements for the server. Rows that are
// picked by a subquery are looked up, where a join might scan for them.
func Translate(query string) string {
	return numbered(amongSelected.ReplaceAllString(query, "id = ANY (ARRAY($1))"), "$")
}

func (l *link) describe(query string) (*pgconn.StatementDescription, error) {
	if known := l.prepared[query]; known != nil {
		return known, nil
	}
	described, err := l.conn.PgConn().Prepare(context.Background(), "s"+strconv.Itoa(len(l.prepared)), Translate(query), nil)
	if err == nil {
		l.prepared[query] = described
	}
	return described, err
}

// send writes statements in one piece. Unless one of them begins a longer
// transaction, they are a transaction of their own.
func (l *link) send(statements []statement) (*pgconn.MultiResultReader, error) {
	if err := context.Cause(l.database.life); err != nil {
		return nil, err
	}
	if err := l.freshenPlans(); err != nil {
		return nil, err
	}
	var batch pgconn.Batch
	for _, s := range statements {
		described, err := l.describe(s.query)
		if err == nil {
			err = l.encoder.Build(l.conn.TypeMap(), described, escapeAll(s.args))
		}
		if err != nil {
			return nil, err
		}
		batch.ExecPrepared(described.Name, l.encoder.ParamValues, l.encoder.ParamFormats, l.encoder.ResultFormats)
	}
	return l.conn.PgConn().ExecBatch(context.Background(), &batch), nil
}

// freshenPlans has a busy connection plan again each second. The server would
// keep a plan for an empty table until its next vacuum, a minute of rows later.
func (l *link) freshenPlans() error {
	if l.uses++; l.uses < 50 || time.Since(l.planned) < time.Second {
		return nil
	}
	l.planned, l.uses = time.Now(), 0
	return l.conn.PgConn().Exec(context.Background(), `DISCARD PLANS`).Close()
}

func (l *link) exec(statements []statement) error {
	results, err := l.send(statements)
	if err != nil {
		return err
	}
	return results.Close()
}
