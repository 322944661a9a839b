package retention

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/store"
)

// viewGrace lets a caller who has just read a run's row read its values too.
const viewGrace = 5 * time.Second

func (s *Sweeper) removeRuns(org *directory.Org) error {
	burst, err := s.Store.OldestBurst(org.ID)
	if err != nil {
		return err
	}
	for _, status := range []store.Status{store.Completed, store.Cancelled, store.Faulted} {
		keep, chosen := org.Retention.InForce().Ended, org.Retention.Ended
		if status == store.Faulted {
			keep, chosen = org.Retention.InForce().Faulted, org.Retention.Faulted
		}
		before, some := s.cutoff(keep, chosen != 0)
		if !some {
			continue
		}
		// The run that stands for a burst has yet to read the inputs of those merged into it.
		if merging := time.UnixMicro(burst).Add(-time.Minute); status == store.Cancelled && burst != 0 && merging.Before(before) {
			before = merging
		}
		expiry := store.Expiry{Org: org.ID, Status: status, Before: before}
		err := walk(s, func(after store.Aged[int64]) ([]store.Aged[int64], error) {
			if s.retention(org) != org.Retention {
				return nil, nil // a mistaken setting stops doing harm as soon as it is put right
			}
			return s.Store.AgedRuns(expiry, after.Key, batchRecords)
		}, func(page []store.Aged[int64], b *batch) error {
			if slices.ContainsFunc(page, func(run store.Aged[int64]) bool { return run.Spent }) {
				b.RemoveRuns(expiry, page[0].Key, page[len(page)-1].Key, time.Now())
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// retention returns what the org has set by now.
func (s *Sweeper) retention(org *directory.Org) plan.Retention {
	return s.Directory.OrgByID(org.ID).Retention
}

func (s *Sweeper) removeRemains() error {
	before := time.Now().Add(-viewGrace)
	return walk(s, func(after store.Aged[int64]) ([]store.Aged[int64], error) {
		return s.Store.Remains(before, after.Key, batchRecords/4)
	}, func(page []store.Aged[int64], b *batch) error {
		for _, run := range page {
			if !run.Spent {
				continue
			}
			if err := s.removePieces(run.Key, b); err != nil {
				return err
			}
			b.RemoveRemains(run.Key)
		}
		return nil
	})
}

// removePieces takes as many commits as the run's size needs.
func (s *Sweeper) removePieces(run int64, b *batch) error {
	for {
		pieces, err := s.Store.Pieces(run, batchRecords)
		if err != nil {
			return err
		}
		for i, piece := range pieces {
			if b.bytes+piece.Bytes >= batchBytes || i == len(pieces)-1 {
				b.RemovePieces(run, piece.N)
			}
			if err := s.weigh(b, piece.Bytes); err != nil {
				return err
			}
		}
		if len(pieces) < batchRecords {
			return nil
		}
		if err := s.commit(b); err != nil {
			return err
		}
	}
}

func (s *Sweeper) removeLetters() error {
	return removeSpent(s, s.Store.AgedLetters, (*store.Ops).DeleteLetter)
}

func (s *Sweeper) removeKeys() error {
	before := time.Now().Add(-s.RepeatWindow)
	return removeSpent(s, func(after store.StartKey, most int) ([]store.Aged[store.StartKey], error) {
		return s.Store.AgedKeys(before, after, most)
	}, (*store.Ops).RemoveStartKey)
}

// tidy lets the database put its own affairs in order, and give back free space.
func (s *Sweeper) tidy() (err error) {
	for more := true; more && err == nil; {
		err = s.gently(func() (err error) {
			more, err = s.Store.Tidy()
			return err
		})
	}
	return err
}
