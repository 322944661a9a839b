package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/store"
)

const tasksPage = 100_000

// A historyCursor is some entries into the piece of history after a record. It
// stays right when the tail in the run's row becomes that piece.
type historyCursor struct {
	after int64
	skip  int
}

// Tasks lists a run's attempts. Pages follow the order of ending, and each is
// in the order of starting.
func (e *Engine) Tasks(org *directory.Org, id, cursor string) (*client.Page[client.Task], error) {
	row, err := e.row(org, id)
	if err != nil {
		return nil, err
	}
	var from historyCursor
	if _, err := fmt.Sscanf(cursor, "%d.%d", &from.after, &from.skip); cursor != "" && (err != nil || from.skip < 0) {
		return nil, errCursor
	}
	row, outline, err := e.outline(row)
	if err != nil {
		return nil, err
	}
	s, mask, err := e.openForDisplay(row)
	if err != nil {
		return nil, err
	}
	entries, next, err := e.readHistory(&s, from)
	if err != nil {
		return nil, err
	}
	for i := 0; next == nil && i < len(outline.Open); i++ {
		entries = append(entries, outline.Open[i].Entry)
	}
	slices.SortStableFunc(entries, func(a, b interp.Entry) int { return cmp.Compare(a.Visit, b.Visit) })
	tasks := e.Catalog.ByID(row.Workflow).Def.Tasks
	page := &client.Page[client.Task]{Items: make([]client.Task, len(entries)), Next: next}
	for i, entry := range entries {
		page.Items[i] = client.Task{
			Name: tasks[entry.Path].Name, Path: entry.Path, Kind: tasks[entry.Path].Kind, Attempt: entry.Retried + 1, Status: entry.Status.String(),
			StartedAt: client.Time{Time: entry.StartedAt()}, EndedAt: optional(entry.EndedAt()),
			ReadyAt: optional(entry.ReadyAt()), HeldBy: entry.HeldBy, PushedBack: entry.PushedBack,
			OutputSize: entry.OutputSize, Error: viewFault(mask, entry.Fault), Child: e.Name(entry.Child),
		}
		if entry.Output != nil {
			page.Items[i].Output = mask.JSON(entry.Output.Encoded())
		}
	}
	return page, nil
}

func (e *Engine) readHistory(s *shelf, at historyCursor) (page []interp.Entry, next *string, err error) {
	size := 0
	for last := false; !last; {
		// The row was read first, so pieces stored since then are in its tail.
		records, err := e.Store.History(s.row.ID, at.after, s.row.Records, 64)
		if err != nil {
			return nil, nil, err
		}
		if last = len(records) == 0; last {
			records = []store.Record{{Data: s.row.History}}
		}
		for _, record := range records {
			entries, err := e.openHistory(record.Data)
			if err != nil {
				return nil, nil, err
			}
			for ; at.skip < len(entries); at.skip++ {
				if len(page) == tasksPage || size > pageBytes {
					return page, new(fmt.Sprintf("%d.%d", at.after, at.skip)), nil
				}
				entry := entries[at.skip]
				if entry.Stored != nil {
					if entry.Output, err = s.Get(entry.Stored); err != nil {
						return nil, nil, err
					}
					size += entry.Output.Size()
				}
				page = append(page, entry)
			}
			at = historyCursor{after: record.N}
		}
	}
	return page, nil, nil
}

func (e *Engine) openHistory(data []byte) ([]interp.Entry, error) {
	data, err := e.Vault.Open(data)
	if err != nil {
		return nil, err
	}
	return interp.DecodeHistory(data)
}
