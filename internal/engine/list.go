package engine

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

// pageBytes ends a page early, however many items were asked for.
const pageBytes = 32 << 20

var errCursor = problem.Invalid("the cursor is not one that this list gave out; pass a reply's next as it is")

// Runs lists an org's runs, newest first.
func (e *Engine) Runs(org *directory.Org, listing client.RunFilter) (*client.Page[client.Run], error) {
	page := &client.Page[client.Run]{Items: []client.Run{}}
	filter, err := e.filter(org, listing)
	if err != nil {
		return nil, err
	}
	rows, err := e.runsWithin(filter, listing) // a view reads too, so the rows come first
	if err != nil {
		return nil, err
	}
	size := 0
	for i, row := range rows {
		if i == filter.Limit-1 || size > pageBytes {
			page.Next = &page.Items[i-1].ID
			break
		}
		v, err := e.viewOwn(row)
		if err != nil {
			return nil, err
		}
		page.Items = append(page.Items, *v)
		size += len(v.Input) + len(v.Output)
	}
	// Each may take a few reads, and a word with the steward.
	var holds errgroup.Group
	holds.SetLimit(32)
	for i := range page.Items {
		if !rows[i].Status.Ended() {
			holds.Go(func() (err error) {
				page.Items[i].HeldBy, err = e.hold(org, rows[i], 0)
				return err
			})
		}
	}
	return page, holds.Wait()
}

func (e *Engine) filter(org *directory.Org, l client.RunFilter) (store.Filter, error) {
	f := store.Filter{Org: org.ID, Source: l.Source, Limit: cmp.Or(l.Limit, 100) + 1}
	for name := range strings.FieldsFuncSeq(l.Status, func(r rune) bool { return r == ',' || r == ' ' }) {
		status := slices.Index(store.Statuses, strings.ToLower(name))
		if status < 0 {
			return f, problem.Invalid("%.40q is not a status; choose from %s", name, strings.Join(store.Statuses, ", "))
		}
		f.Statuses = append(f.Statuses, store.Status(status))
	}
	if l.Workflow != "" {
		w, err := e.Catalog.Named(org.ID, l.Workflow)
		if err != nil {
			return f, err
		}
		f.Family = w.Family
	}
	var ok bool
	if f.Parent, ok = e.Number(l.Parent); !ok && l.Parent != "" {
		return f, noRun(l.Parent)
	}
	if f.After, ok = e.Number(l.Cursor); !ok && l.Cursor != "" {
		return f, errCursor
	}
	return f, nil
}

func collect[T any](items iter.Seq2[T, error]) (list []T, err error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

// Outcomes passes on the top-level runs after a number, in the order accepted,
// waiting for each to end. It returns the last of them when it finds no more.
func (e *Engine) Outcomes(ctx context.Context, org *directory.Org, after int64, each func([]*client.Run) error) (int64, error) {
	for ctx.Err() == nil {
		var rows []*store.Run
		var unfinished int64
		for row, err := range e.Store.Runs(store.Filter{Org: org.ID, TopLevel: true, Oldest: true, After: after, Limit: page}) {
			if err != nil {
				return after, err
			} else if !row.Status.Ended() {
				unfinished = row.ID
				break
			}
			rows = append(rows, row)
		}
		var runs []*client.Run
		for i, size := 0, 0; i < len(rows) && size < pageBytes; i++ {
			run, err := e.view(org, rows[i], 0)
			if err != nil {
				return after, err
			}
			runs, after, size = append(runs, run), rows[i].ID, size+len(run.Input)+len(run.Output)
		}
		var err error
		switch {
		case len(runs) > 0:
			err = each(runs)
		case unfinished != 0:
			_, err = e.awaitRow(ctx, org, e.Name(unfinished), time.Minute)
		default:
			return after, nil
		}
		if err != nil {
			return after, err
		}
	}
	return after, ctx.Err()
}

// Arrivals yields the org's runs that were accepted since a time, oldest first.
func (e *Engine) Arrivals(org *directory.Org, since time.Time) iter.Seq2[client.Arrival, error] {
	return func(yield func(client.Arrival, error) bool) {
		filter := store.Filter{Org: org.ID, Oldest: true, After: store.FirstID(since) - 1, Limit: 1000}
		lasted := map[int64]time.Duration{}
		for {
			// In pages, so that a slow reader holds no connection.
			rows, err := collect(e.Store.Runs(filter))
			if err != nil {
				yield(client.Arrival{}, fmt.Errorf("reading arrivals: %w", err))
			}
			for _, row := range rows {
				if !yield(e.arrival(org, row, lasted)) {
					return
				}
				filter.After = row.ID
			}
			if len(rows) < filter.Limit {
				return
			}
		}
	}
}
