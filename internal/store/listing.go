package store

import (
	"database/sql"
	"iter"
	"math"
	"slices"
	"strings"
)

// A Filter picks runs. Zero fields pick all.
type Filter struct {
	Org      int64
	Statuses []Status
	Family   int64
	Source   string
	Parent   int64
	// TopLevel leaves out the runs that other runs started.
	TopLevel bool
	// Oldest lists the oldest first. After is the last run of the page before.
	Oldest bool
	After  int64
	Limit  int
}

// Runs returns the runs that a filter picks, newest first.
func (r *Reader) Runs(f Filter) iter.Seq2[*Run, error] {
	past, order, after := "id < ?", " ORDER BY id DESC", f.After
	if f.Oldest {
		past, order = "id > ?", " ORDER BY id"
	} else if after == 0 {
		after = math.MaxInt64
	}
	where, args := []string{"org = ?", past}, []any{f.Org, after}
	narrow := func(column string, value any) { where, args = append(where, column), append(args, value) }
	if f.Family != 0 {
		narrow("family = ?", f.Family)
	}
	if f.Source != "" {
		narrow("source = ?", f.Source)
	}
	if f.Parent != 0 {
		narrow("parent <> 0 AND parent = ?", f.Parent)
	}
	statuses := slices.Compact(slices.Sorted(slices.Values(f.Statuses)))
	if len(statuses) == 0 && len(where) == 2 {
		// Only the index by status has all of an org's runs.
		for s := range Statuses {
			statuses = append(statuses, Status(s))
		}
	}
	if f.TopLevel {
		narrow("depth + parent = ?", int64(0))
	}
	ids := "SELECT id FROM runs WHERE " + strings.Join(where, " AND ")
	if len(statuses) > 0 {
		// One range for each status, which the database merges in order without sorting.
		ids = strings.Join(slices.Repeat([]string{ids + " AND status = ?"}, len(statuses)), " UNION ALL ")
		shared := args
		args = nil
		for _, s := range statuses {
			args = append(append(args, shared...), int64(s))
		}
	}
	return each(r, scanRun, selectRun+"WHERE id IN ("+ids+order+" LIMIT ?)"+order, append(args, int64(f.Limit))...)
}

// CountTopLevel counts the org's runs that no other run started, and those of them that have ended.
func (r *Reader) CountTopLevel(org int64) (runs, ended int64, err error) {
	counts, err := one(r, func(rows *sql.Rows) (n [2]int64, err error) {
		err = rows.Scan(&n[0], &n[1])
		return n, err
	}, `SELECT count(*), count(*) FILTER (WHERE status >= ?) FROM runs WHERE org = ? AND depth + parent = 0`, int64(Completed), org)
	return counts[0], counts[1], err
}
