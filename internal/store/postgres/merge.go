package postgres

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/internal/store"
)

// A statement costs the server several times what a row does. So the store's
// statements for one row are gathered, and sent as one with an array for each
// argument. A write joins an earlier one of its kind only if nothing between
// them could tell the difference.

var (
	insertion = regexp.MustCompile(`^(INSERT INTO \w+ \(([\w, ]+)\)) VALUES \(([?\w', ]+)\)( ON CONFLICT DO NOTHING)?$`)
	deletion  = regexp.MustCompile(`^(DELETE FROM \w+) (WHERE \w+ = \?(?: AND \w+ = \?)*)$`)
	runUpdate = regexp.MustCompile(`^(UPDATE runs SET .*?) (WHERE id = \?(?: AND \w+ (?:= \?|IS NULL))*)$`)
	tableName = regexp.MustCompile(`(?i)\b(?:INTO|FROM|JOIN|UPDATE) (\w+)`)
)

// A shape is what merging needs to know of a statement's text.
type shape struct {
	tables []string
	// many is the statement for many rows, with %s for their table and ? for their
	// columns. It is empty if there is none.
	many string
	// run is the argument that names the one run that it writes, or -1.
	run int
}

var shapes sync.Map // query text to *shape

func shapeOf(query string) *shape {
	if known, ok := shapes.Load(query); ok {
		return known.(*shape)
	}
	s, text := &shape{run: -1}, strings.Join(strings.Fields(query), " ")
	for _, match := range tableName.FindAllStringSubmatch(text, -1) {
		s.tables = append(s.tables, match[1])
	}
	if m := insertion.FindStringSubmatch(text); m != nil {
		s.many = m[1] + " SELECT " + m[3] + " FROM %s" + m[4]
		if s.tables[0] == "runs" && strings.HasPrefix(m[2], "id,") && strings.HasPrefix(m[3], "?") {
			s.run = 0
		}
	} else if m := deletion.FindStringSubmatch(text); m != nil {
		s.many = m[1] + " USING %s " + lookUp(m[2])
	} else if m := runUpdate.FindStringSubmatch(text); m != nil && len(s.tables) == 1 {
		s.many, s.run = m[1]+" FROM %s "+lookUp(m[2]), strings.Count(m[1], "?")
	}
	shapes.Store(query, s)
	return s
}

// lookUp spells equality in a way that leaves the planner no join but a lookup
// for each row. Otherwise it would scan a table that it believes to be empty.
func lookUp(where string) string { return strings.ReplaceAll(where, "= ?", "= ANY (ARRAY[?])") }

// A group is the rows of one statement.
type group struct {
	store.Op
	shape *shape
	rows  [][]any
}

// A merger gathers the writes of one transaction. Its maps hold places in
// groups, counted from 1.
type merger struct {
	groups  []*group
	newest  map[string]int // for each statement
	touched map[string]int // the last to use each table
	runs    map[any]int    // the last to write each run
	anyRun  int            // the last that may have used any run
}

func (m *merger) add(op store.Op) {
	if m.newest == nil {
		m.newest, m.touched, m.runs = map[string]int{}, map[string]int{}, map[any]int{}
	}
	s, at := shapeOf(op.Query), m.newest[op.Query]
	var joins bool
	switch {
	case at == 0 || s.many == "" || op.Required:
	case s.run >= 0:
		joins = at > m.anyRun && at > m.runs[op.Args[s.run]]
	default:
		joins = at == m.touched[s.tables[0]]
	}
	if !joins {
		m.groups = append(m.groups, &group{Op: op, shape: s})
		at = len(m.groups)
		m.newest[op.Query] = at
	}
	m.groups[at-1].rows = append(m.groups[at-1].rows, op.Args)
	for _, table := range s.tables {
		m.touched[table] = max(m.touched[table], at)
	}
	if s.run >= 0 {
		m.runs[op.Args[s.run]] = at
	} else if slices.Contains(s.tables, "runs") {
		m.anyRun = at
	}
}

// statement asks the server for the types of one row's arguments, the first time.
func (g *group) statement(l *link) (statement, error) {
	if g.Required {
		return statement{`WITH found AS (` + g.Query + `) SELECT require(EXISTS (SELECT FROM found), '` + codeStale + `')`, g.Args}, nil
	}
	if len(g.rows) == 1 {
		return statement{g.Query, g.Args}, nil
	}
	single, err := l.describe(g.Query)
	if err != nil {
		return statement{}, err
	}
	var arrays, names []string
	var columns []any
	for i, oid := range single.ParamOIDs {
		kind, _ := l.conn.TypeMap().TypeForOID(oid)
		column := make([]any, len(g.rows))
		for j, row := range g.rows {
			column[j] = row[i]
		}
		arrays, names, columns = append(arrays, "?::"+kind.Name+"[]"), append(names, fmt.Sprint("p", i+1)), append(columns, escapeAll(column))
	}
	table := "unnest(" + strings.Join(arrays, ", ") + ") AS given (" + strings.Join(names, ", ") + ")"
	return statement{strings.Replace(numbered(g.shape.many, "given.p"), "%s", table, 1), columns}, nil
}
