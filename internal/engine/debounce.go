package engine

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/inputs"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/value"
)

// A burst that keeps all its inputs ends early at these, so that they still make one input.
const (
	longestBurst = client.MaxBatch
	largestBurst = inputs.MaxRecordSize
)

type burstKey struct {
	family int64
	key    string
}

// A burst's Merged is the numbers of its runs, of this many bytes each.
const runNumberSize = 8

// merge makes a run the one that stands for its key's burst.
func (s *screening) merge(row *store.Run, terms *terms, size int64) (err error) {
	d := terms.Debounce
	key := burstKey{row.Family, d.Key}
	b := s.bursts[key]
	if b == nil {
		if b, err = s.Store.Loader.Burst(row.Family, d.Key); errors.Is(err, store.ErrNotFound) {
			b = nil
		} else if err != nil {
			return err
		}
	}
	switch {
	case b == nil:
	case b.Run == row.ID:
		return nil // it has been resumed
	case b.Due <= row.CreatedAt || len(b.Merged)/runNumberSize+1 >= longestBurst || d.KeepAll && b.Size+size >= largestBurst:
		settle(b, &s.ops)
		b = nil
	default:
		if s.dismiss(b.Run, debounced, row.ID); d.KeepAll {
			b.Merged = binary.BigEndian.AppendUint64(b.Merged, uint64(b.Run))
		}
	}
	if b == nil {
		b = &store.Burst{Org: s.org, Family: row.Family, Key: d.Key, Since: row.CreatedAt}
	}
	if b.Run, b.Due, b.Size = row.ID, row.CreatedAt+d.Period.Microseconds(), b.Size+size+1; d.MaxWait > 0 {
		b.Due = min(b.Due, b.Since+d.MaxWait.Microseconds())
	}
	b.Priority = max(b.Priority, int64(cmp.Or(terms.Priority, flow.DefaultPriority)))
	s.bursts[key] = b
	return nil
}

func (s *screening) putBursts() {
	for _, b := range s.bursts {
		s.ops.PutBurst(b)
	}
}

// settle ends a burst, and tells the run that stands for it.
func settle(b *store.Burst, ops *store.Ops) {
	ops.DeleteBurst(b.Family, b.Key, b.Run)
	ops.PostLetter(b.Org, b.Run, letter{Kind: settled, Merged: b.Merged, Priority: int(b.Priority)}.encode())
}

// settleBursts ends those that are due, once every run that came before then has been screened.
func (e *Engine) settleBursts(t *tenant) error {
	now := time.Now()
	if t.burstAt.IsZero() || t.burstAt.After(now) || t.screenFrom != 0 && t.screenFrom < store.FirstID(t.burstAt) {
		return nil
	}
	upTo := now.UnixMicro()
	if t.screenFrom != 0 {
		upTo = min(upTo, store.AcceptedAt(t.screenFrom))
	}
	e.mu.Unlock()
	bursts, err := e.Store.Loader.Bursts(t.id, page)
	var ops store.Ops
	var next time.Time
	for _, b := range bursts {
		if next = fromMicros(b.Due); b.Due > upTo {
			break
		}
		settle(b, &ops)
	}
	if ops.Len() > 0 {
		err = e.Store.Commit(&ops)
	}
	e.mu.Lock()
	if err == nil {
		t.burstAt, t.hasLetters = next, t.hasLetters || ops.Len() > 0
	}
	return err
}

// burstEnded sends a run that has been debounced on to its lane.
func (r *run) burstEnded(l letter, now time.Time) error {
	terms := r.shelf.notes.Terms
	if terms.debounce() == nil {
		return nil
	}
	if terms.Debounce.KeepAll {
		if err := r.gather(l.Merged); err != nil {
			return err
		}
	}
	terms.Debounce, terms.Priority, r.shelf.notes.WaitedFor = nil, l.Priority, heldByDebounce
	if r.row.Status == store.Pending {
		r.requeue(now)
	}
	return nil
}

// gather makes the run's input an array of those of the runs before it, and its own.
func (r *run) gather(merged []byte) error {
	if len(merged) > 32*runNumberSize {
		r.enterSlowLane()
	}
	e, all := r.engine, []byte{'['}
	for ; len(merged) > 0; merged = merged[runNumberSize:] {
		row, err := e.Store.Run(r.tenant.id, int64(binary.BigEndian.Uint64(merged)))
		if errors.Is(err, store.ErrNotFound) {
			return errors.New("a run that was debounced in favour of this one has been deleted, and its input with it")
		} else if err != nil {
			return fmt.Errorf("%w: %w", errUnread, err)
		}
		s, err := e.openShelf(row)
		if err != nil {
			return err
		}
		input, err := s.column(row.Input)
		if err != nil {
			return err
		}
		r.shelf.notes.absorb(s.notes.taint())
		all = append(append(all, input.Encoded()...), ',')
	}
	c := r.change()
	r.input, r.shelf.ops = value.Trusted(append(append(all, r.input.Encoded()...), ']')), &c.ops
	r.row.Input = r.shelf.seal(r.shelf.Keep(r.input))
	r.shelf.sweep(r.input)
	c.ops.SetInput(r.id, r.row.Input)
	return nil
}
