package retention

import (
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/store"
)

const (
	// knownListeners is how many of the oldest listeners are asked about an event. Any more are taken to want it.
	knownListeners = 16
	// settling covers a request that found an event in the last moment of its window.
	settling = time.Hour
)

func (s *Sweeper) removeEvents(org *directory.Org) error {
	before, some := s.cutoff(max(org.Retention.InForce().Ended, plan.Keep(s.RepeatWindow+settling)), org.Retention.Ended != 0)
	if !some {
		return nil
	}
	listeners := sync.OnceValues(func() ([]int64, error) { return s.oldestListeners(org.ID) })
	return walk(s, func(after store.AgedEvent) ([]store.AgedEvent, error) {
		if s.retention(org) != org.Retention {
			return nil, nil
		}
		return s.Store.AgedEvents(org.ID, before, after.ID, batchRecords/4)
	}, func(page []store.AgedEvent, b *batch) error {
		runs, err := listeners()
		for i := 0; i < len(page) && err == nil; i++ {
			var wanted bool
			if wanted, err = s.wanted(page[i], runs); !wanted && err == nil {
				b.RemoveEvent(page[i].ID)
				err = s.weigh(b, page[i].Bytes)
			}
		}
		return err
	})
}

// oldestListeners returns the oldest runs that may yet come to a listen task. A faulted one can be retried.
func (s *Sweeper) oldestListeners(org int64) (runs []int64, err error) {
	for _, family := range s.Catalog.Listening(org) {
		for run, err := range s.Store.Runs(store.Filter{
			Org: org, Family: family, Oldest: true, Limit: knownListeners,
			Statuses: []store.Status{store.Pending, store.Running, store.Waiting, store.Suspended, store.Faulted},
		}) {
			if err != nil {
				return nil, err
			}
			runs = append(runs, run.ID)
		}
	}
	slices.Sort(runs)
	return runs[:min(len(runs), knownListeners)], nil
}

// wanted reports whether a listener could still consume an event. Each looks back to its own start.
func (s *Sweeper) wanted(event store.AgedEvent, listeners []int64) (bool, error) {
	for _, run := range listeners {
		if !event.Audible || run > event.ID {
			return false, nil
		}
		if had, err := s.Store.HasHad(run, event.ID); !had || err != nil {
			return true, err
		}
	}
	return len(listeners) == knownListeners, nil
}

func (s *Sweeper) removeDeliveries() error {
	before := time.Now().Add(-s.RepeatWindow - settling)
	return removeSpent(s, func(after int64, most int) ([]store.Aged[int64], error) {
		return s.Store.AgedDeliveries(before, after, most)
	}, (*store.Ops).RemoveDeliveries)
}
