package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

// changeable lists the states that each verb changes.
var changeable = map[client.Verb][]store.Status{
	client.Cancel:  {store.Pending, store.Running, store.Waiting, store.Suspended},
	client.Suspend: {store.Pending, store.Running, store.Waiting},
	client.Resume:  {store.Suspended},
	client.Retry:   {store.Faulted},
}

// A selection is the runs of one bulk call, and how far it has got with them.
type selection struct {
	filter store.Filter
	// from and to bound the runs' numbers, to not included.
	from, to int64
	// passes holds the states that each takes, oldest run first.
	passes [][]store.Status

	// These are the cursor. began is in microseconds.
	began, pass, after int64
}

const cursorFormat = "%x-%x-%x"

func (s *selection) cursor() *string { return new(fmt.Sprintf(cursorFormat, s.began, s.pass, s.after)) }

func (e *Engine) selection(org *directory.Org, verb client.Verb, in client.Selection) (_ *selection, err error) {
	s := new(selection)
	if s.filter, err = e.filter(org, client.RunFilter{Status: in.Status, Workflow: in.Workflow, Source: in.Source, Parent: in.Parent}); err != nil {
		return nil, err
	}
	asked := s.filter.Statuses
	if !in.All && len(asked) == 0 && in.Workflow+in.Source+in.Parent+in.Since+in.Until == "" {
		return nil, problem.Invalid("there is no filter; give a status, workflow, source, parent, since or until, or say `all` to %s every run", verb)
	}
	s.filter.Statuses = slices.DeleteFunc(slices.Clone(changeable[verb]), func(status store.Status) bool { return len(asked) > 0 && !slices.Contains(asked, status) })
	if len(s.filter.Statuses) == 0 {
		return nil, problem.Invalid("%s changes no run of that status; choose from %s, or leave the status out", verb, strings.Trim(fmt.Sprint(changeable[verb]), "[]"))
	}
	// Those that wait go first, so that what the others free starts nothing that is doomed.
	for _, status := range []store.Status{store.Pending, store.Suspended, store.Waiting, store.Running, store.Faulted} {
		if slices.Contains(s.filter.Statuses, status) {
			s.passes = append(s.passes, []store.Status{status})
		}
	}
	if len(s.passes) > 1 && !in.DryRun {
		s.passes = append(s.passes, s.filter.Statuses) // for those that went from one to another meanwhile
	}

	s.began = time.Now().UnixMicro()
	if in.Cursor != "" {
		if _, err := fmt.Sscanf(in.Cursor, cursorFormat, &s.began, &s.pass, &s.after); err != nil || s.pass < 0 || s.pass >= int64(len(s.passes)) {
			return nil, errCursor
		}
	}
	began := time.UnixMicro(s.began)
	if s.from, err = idAt("since", in.Since, began, 0); err != nil {
		return nil, err
	}
	s.to, err = idAt("until", in.Until, began, store.FirstID(began))
	if err == nil && s.from > s.to {
		err = problem.Invalid("since (%s) is later than until (%s), so no run could match; since is the earlier end, or the longer ago", in.Since, in.Until)
	}
	return s, err
}

// picks applies all of the filter but its states.
func (s *selection) picks(row *store.Run) bool {
	f := s.filter
	return s.from <= row.ID && row.ID < s.to &&
		(f.Family == 0 || f.Family == row.Family) && (f.Source == "" || f.Source == row.Source) && (f.Parent == 0 || f.Parent == row.Parent)
}

// A candidate is what is kept of a row, whose state may be large.
type candidate struct{ id, awaitedBy, endedAt int64 }

// candidates reads the next page of the pass. One that is not full is its last.
func (e *Engine) candidates(s *selection) (page []candidate, err error) {
	f := s.filter
	f.Statuses, f.Oldest, f.After, f.Limit = s.passes[s.pass], true, max(s.after, s.from-1), bulkPage
	for row, err := range e.Store.Runs(f) {
		if err != nil || row.ID >= s.to {
			return page, err
		}
		c := candidate{id: row.ID, endedAt: row.EndedAt}
		if row.ParentVisit != 0 {
			c.awaitedBy = row.Parent
		}
		page = append(page, c)
	}
	return page, nil
}
