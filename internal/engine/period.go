package engine

import (
	"slices"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/store"
)

// runsWithin reads a page of the runs that were accepted in a listing's period.
// Numbers rise with time, so a period is a range of them.
func (e *Engine) runsWithin(filter store.Filter, listing client.RunFilter) ([]*store.Run, error) {
	now := time.Now()
	from, err := idAt("since", listing.Since, now, 0)
	if err != nil {
		return nil, err
	}
	if to, err := idAt("until", listing.Until, now, 0); err != nil {
		return nil, err
	} else if listing.Until != "" && (filter.After == 0 || to < filter.After) {
		filter.After = max(to, 1)
	}
	rows, err := collect(e.Store.Runs(filter))
	return slices.DeleteFunc(rows, func(row *store.Run) bool { return row.ID < from }), err
}
