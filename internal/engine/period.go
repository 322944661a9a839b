package engine

import (
	"slices"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/problem"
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

// idAt returns the first number that a run accepted at a time could have. The
// time may be given as how long ago it was.
func idAt(name, text string, now time.Time, otherwise int64) (int64, error) {
	at, err := time.Parse(time.RFC3339, text)
	switch ago, notDuration := time.ParseDuration(text); {
	case text == "":
		return otherwise, nil
	case notDuration == nil && ago >= 0:
		at = now.Add(-ago)
	case err != nil:
		return 0, problem.Invalid("%s is %.40q; it must be a time such as 2027-03-01T09:00:00Z, or how long ago, such as 2h", name, text)
	}
	return store.FirstID(time.UnixMicro(min(max(at.UnixMicro(), 0), now.UnixMicro()))), nil
}
