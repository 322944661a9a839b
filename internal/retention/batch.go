package retention

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/store"
)

// One commit removes at most so many records, or just over so many bytes.
const (
	batchRecords = 256
	batchBytes   = 2 << 20
)

var errInterrupted = errors.New("the node is stopping, or another one sweeps now")

// A batch is the removals for one commit.
type batch struct {
	store.Ops
	bytes int64
}

// walk passes on records a page at a time, and commits what remove adds for each page.
// The first page follows the zero Record.
func walk[Record any](s *Sweeper, read func(after Record) ([]Record, error), remove func([]Record, *batch) error) error {
	var after Record
	for s.life.Err() == nil {
		began := time.Now()
		page, err := read(after)
		if err != nil || len(page) == 0 {
			return err
		}
		b := new(batch)
		if err := remove(page, b); err != nil {
			return err
		}
		if b.Len() == 0 {
			s.inVain += time.Since(began)
		} else if err := s.commit(b); err != nil {
			return err
		}
		after = page[len(page)-1]
	}
	return errInterrupted
}

// removeSpent is walk for records that are small and go one by one.
func removeSpent[Key any](s *Sweeper, read func(after Key, most int) ([]store.Aged[Key], error), remove func(*store.Ops, Key)) error {
	return walk(s, func(after store.Aged[Key]) ([]store.Aged[Key], error) { return read(after.Key, batchRecords) },
		func(page []store.Aged[Key], b *batch) error {
			for _, record := range page {
				if record.Spent {
					remove(&b.Ops, record.Key)
				}
			}
			return nil
		})
}

// weigh counts bytes that the batch removes, and commits it early once they are many.
func (s *Sweeper) weigh(b *batch, bytes int64) error {
	if b.bytes += bytes; b.bytes < batchBytes {
		return nil
	}
	return s.commit(b)
}

func (s *Sweeper) commit(b *batch) error {
	defer func() { *b = batch{} }()
	return s.gently(func() error { return s.Store.Commit(&b.Ops) })
}

// gently makes one write, and then leaves the store to others for as long as that took.
func (s *Sweeper) gently(write func() error) error {
	if s.life.Err() != nil || !s.IsSteward() {
		return errInterrupted
	}
	began := time.Now()
	err := write()
	s.rest(time.Since(began))
	return err
}

func (s *Sweeper) rest(length time.Duration) {
	select {
	case <-time.After(length):
	case <-s.life.Done():
	}
}
