package store

import (
	"cmp"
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

// A search builds the queries of a filter. Whatever the filter, each status is
// one range of an index, and the database merges those ranges without sorting.
// So a page costs about the same however rare its runs are.
type search struct {
	Filter
	// above and below bound the runs' numbers.
	above, below int64
	direction    string
	// embedded means that pending runs are found by family and source through their spans.
	embedded bool

	text strings.Builder
	args []any
}

// Runs returns the runs that a filter picks, newest first.
func (r *Reader) Runs(f Filter) iter.Seq2[*Run, error] {
	s := &search{Filter: f, below: cmp.Or(f.After, math.MaxInt64), direction: " DESC", embedded: !r.remote}
	if f.Oldest {
		s.above, s.below, s.direction = f.After, math.MaxInt64, ""
	}
	if s.Statuses = slices.Compact(slices.Sorted(slices.Values(f.Statuses))); len(s.Statuses) == 0 {
		for status := range Statuses {
			s.Statuses = append(s.Statuses, Status(status))
		}
	}
	if f.Source == "" || f.Family != 0 || f.Parent != 0 {
		return s.rows(r)
	}
	return func(yield func(*Run, error) bool) {
		runs, err := s.acrossFamilies(r)
		if err != nil {
			yield(nil, err)
		}
		for _, run := range runs {
			if !yield(run, nil) {
				return
			}
		}
	}
}

func (s *search) add(text string, args ...any) {
	s.text.WriteString(text)
	s.args = append(s.args, args...)
}

func (s *search) take() (text string, args []any) {
	text, args, s.args = s.text.String(), s.args, nil
	s.text.Reset()
	return text, args
}

// rows is one statement, so a run whose status is changing is found exactly once.
func (s *search) rows(r *Reader) iter.Seq2[*Run, error] {
	among := "IN (SELECT id FROM ("
	if !s.embedded {
		among = "= ANY (ARRAY(" // as a join, it may be planned from the wrong side
	}
	s.add(selectRun + "WHERE id " + among)
	if s.Family != 0 {
		s.ranges(s.Limit, "?", s.Family)
	} else {
		s.ranges(s.Limit, "")
	}
	s.add(")) AND org + 0 = ? ORDER BY id"+s.direction, s.Org)
	text, args := s.take()
	return each(r, scanRun, text, args...)
}

// children finds a parent's by status, and has their family and source in the
// index as well. Adding 0 to a column rules out the other indexes.
func (s *search) children(status Status) {
	s.add("SELECT id FROM runs WHERE parent <> 0 AND parent = ? AND status = ?", s.Parent, int64(status))
	if s.Family != 0 {
		s.add(" AND family + 0 = ?", s.Family)
	}
	if s.Source != "" {
		s.add(" AND source = ?", s.Source)
	}
	s.add(" AND org + 0 = ?", s.Org)
	s.bound("id")
}

// ranges selects the numbers of the first runs of a family, which is an expression, or of all.
func (s *search) ranges(limit int, family string, args ...any) {
	for i, status := range s.Statuses {
		if i > 0 {
			s.add(" UNION ALL ")
		}
		if !s.embedded { // PostgreSQL would read all of each range, and sort
			s.add("SELECT id FROM (")
		}
		switch {
		case s.Parent != 0:
			s.children(status)
		case family != "" && status == Pending && s.embedded:
			s.pendingInSpans(limit, family, args...)
		default:
			s.indexed(status, family, args...)
		}
		if !s.embedded {
			s.add(" ORDER BY id"+s.direction+" LIMIT ?) AS one", int64(limit))
		}
	}
	s.add(" ORDER BY id"+s.direction+" LIMIT ?", int64(limit))
}

func (s *search) indexed(status Status, family string, args ...any) {
	s.add("SELECT id FROM runs WHERE status = ?", int64(status))
	if family == "" || s.Source != "" {
		s.add(" AND org = ?", s.Org)
	}
	if s.Source != "" {
		s.add(" AND source = ?", s.Source)
	}
	if family != "" {
		s.add(" AND family = "+family, args...)
	}
	if family != "" && s.embedded {
		s.add(" AND status <> 0") // as the partial indexes say it
	}
	s.bound("id")
}

func (s *search) pendingInSpans(limit int, family string, args ...any) {
	s.add("SELECT id FROM (SELECT id FROM pending_spans s CROSS JOIN runs WHERE s.family = "+family, args...)
	s.add(" AND s.org = ? AND s.source = ? AND s.first > ? AND s.first < ? AND "+PendingInSpan, s.Org, s.Source, s.above-spanWidth, s.below)
	s.bound("id + 0")
	s.add(" ORDER BY s.first"+s.direction+", id"+s.direction+" LIMIT ?)", int64(limit))
}

func (s *search) bound(id string) {
	if s.add(" AND "+id+" > ? AND "+id+" < ?", s.above, s.below); s.TopLevel {
		s.add(" AND depth + parent = 0")
	}
}

// acrossFamilies merges a source's runs of each workflow. It asks those with the
// best first runs, and each only for runs that would still get onto the page.
func (s *search) acrossFamilies(r *Reader) (page []*Run, err error) {
	type head struct{ family, run int64 }
	s.add("SELECT w.id, coalesce((")
	s.ranges(1, "w.id")
	s.add("), 0) FROM workflows w WHERE w.org = ? AND w.id = w.family", s.Org)
	text, args := s.take()
	heads, err := all(r, func(rows *sql.Rows) (h head, err error) {
		err = rows.Scan(&h.family, &h.run)
		return h, err
	}, text, args...)
	heads = slices.DeleteFunc(heads, func(h head) bool { return h.run == 0 })
	slices.SortFunc(heads, func(a, b head) int { return s.compare(a.run, b.run) })
	for i := 0; err == nil && i < len(heads) && s.above < heads[i].run && heads[i].run < s.below; i++ {
		var runs []*Run
		s.Family = heads[i].family
		runs, err = collect(s.rows(r))
		page = append(page, runs...)
		slices.SortFunc(page, func(a, b *Run) int { return s.compare(a.ID, b.ID) })
		if len(page) >= s.Limit {
			if page = page[:s.Limit]; s.Oldest {
				s.below = page[s.Limit-1].ID
			} else {
				s.above = page[s.Limit-1].ID
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return page, nil
}

func (s *search) compare(a, b int64) int {
	if s.Oldest {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(b, a)
}

// CountTopLevel counts the org's runs that no other run started, and those of them that have ended.
func (r *Reader) CountTopLevel(org int64) (runs, ended int64, err error) {
	counts, err := one(r, func(rows *sql.Rows) (n [2]int64, err error) {
		err = rows.Scan(&n[0], &n[1])
		return n, err
	}, `SELECT count(*), count(*) FILTER (WHERE status >= ?) FROM runs WHERE org = ? AND depth + parent = 0`, int64(Completed), org)
	return counts[0], counts[1], err
}
