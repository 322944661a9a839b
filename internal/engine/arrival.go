package engine

import (
	"encoding/json"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// arrival describes a run for the simulator, with the input and the duration
// that keys and named limits need. One that has not run to its end gets the
// duration of its workflow's last that has, which lasted remembers.
func (e *Engine) arrival(org *directory.Org, row *store.Run, lasted map[int64]time.Duration) (client.Arrival, error) {
	w := e.Catalog.ByID(row.Workflow)
	a := client.Arrival{At: client.Time{Time: time.UnixMicro(row.CreatedAt)}, Source: row.Source, Workflow: w.Name, Tasks: w.Def.Leaves}
	if !w.Def.Governed() {
		return a, nil
	}
	s, mask, err := e.openForDisplay(row)
	if err != nil {
		return a, err
	}
	input, err := s.column(row.Input)
	if err != nil {
		return a, err
	}
	a.Input = mask.JSON(input.Encoded())
	var merged []json.RawMessage
	if d := w.Def.Debounce; d != nil && d.KeepAll && s.notes.Terms.debounce() == nil && json.Unmarshal(a.Input, &merged) == nil && len(merged) > 0 {
		a.Input = merged[len(merged)-1] // the others are arrivals of their own
	}
	if row.StartedAt != 0 && (row.Status == store.Completed || row.Status == store.Faulted) {
		lasted[row.Family], err = e.worked(org, row, w.Def)
	}
	a.Duration = lasted[row.Family].Seconds()
	return a, err
}

// worked leaves out a run's waits for named limits, by counting only the time under them.
func (e *Engine) worked(org *directory.Org, row *store.Run, def *workflow.Definition) (total time.Duration, err error) {
	if len(def.LimitNames) == 0 {
		return fromMicros(row.EndedAt).Sub(fromMicros(row.StartedAt)), nil
	}
	limited := map[string]bool{}
	for path, t := range def.Tasks {
		if f, calls := t.Body.(*workflow.Function); len(t.Limits) > 0 && calls {
			limited[f.Task.Path] = true
		} else if len(t.Limits) > 0 {
			limited[path] = true
		}
	}
	history, err := e.Tasks(org, e.Name(row.ID), "")
	if err != nil {
		return 0, err
	}
	for _, t := range history.Items {
		if limited[t.Path] && t.EndedAt != nil {
			total += t.EndedAt.Sub(t.StartedAt.Time)
		}
	}
	return total, nil
}
