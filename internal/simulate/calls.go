package simulate

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/workflow"
)

// maxVisits bounds a walk, since functions that call functions multiply.
const maxVisits = 100_000

// A walk goes once through a definition, into each function that it calls and
// past what handles faults, and lists the limits of each task that has some.
type walk struct {
	calls  [][]workflow.LimitUse
	visits int
}

func (t *Traffic) callsOf(d *workflow.Definition) ([][]workflow.LimitUse, error) {
	w := t.walks[d]
	if w == nil {
		if w = new(walk); len(d.LimitNames) > 0 {
			w.visit(d.Root)
		}
		t.walks[d] = w
	}
	if w.visits > maxVisits {
		return nil, fmt.Errorf("with its functions written out, %s has more than %d tasks, which is too many to simulate", d.Name, maxVisits)
	}
	return w.calls, nil
}

func (w *walk) visit(tasks ...*workflow.Task) {
	for _, t := range tasks {
		if w.visits++; w.visits > maxVisits {
			return
		}
		for _, e := range t.Extensions {
			w.visit(slices.Concat(e.Before, e.After)...)
		}
		f, isCall := t.Body.(*workflow.Function)
		if isCall && len(t.Limits) > 0 {
			w.calls = append(w.calls, slices.Concat(t.Limits, f.Task.Limits))
			continue
		} else if len(t.Limits) > 0 {
			w.calls = append(w.calls, t.Limits)
		}
		switch body := t.Body.(type) {
		case *workflow.Function:
			w.visit(body.Task)
		case *workflow.Do:
			w.visit(body.Tasks...)
		case *workflow.For:
			w.visit(body.Tasks...)
		case *workflow.Fork:
			w.visit(body.Branches...)
		case *workflow.Try:
			w.visit(body.Tasks...)
		case *workflow.Listen:
			if body.Foreach != nil {
				w.visit(body.Foreach.Task)
			}
		}
	}
}
