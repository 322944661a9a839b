package engine

import (
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/store"
)

// HeldByStepRate counts the runs that the plan's stepRate holds, among the newest
// hundred that wait. They sleep on disk like any other, so no figure counts them.
func (e *Engine) HeldByStepRate(org *directory.Org) (n int64, err error) {
	if org.Plan.StepRate.Limit == 0 {
		return 0, nil
	}
	for row, err := range e.Store.Runs(store.Filter{Org: org.ID, Statuses: []store.Status{store.Waiting}, Limit: 100}) {
		if err != nil {
			return n, err
		} else if row.HeldBy == heldByStepRate {
			n++
		}
	}
	return n, nil
}
