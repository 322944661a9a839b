package engine

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/store"
)

// An Intake is runs and events that are accepted together or not at all.
type Intake struct {
	Starts []Start
	Events []Event
	// Owed says that work accepted earlier depends on it, so that neither the
	// buffer nor a deactivated job worker refuses it.
	Owed bool
	// Also adds the caller's own writes to the same commit. It may be nil.
	Also func(Receipt, *store.Ops)
}

// A Receipt numbers the runs and the events of an Intake, in its order.
type Receipt struct{ Runs, Events []int64 }

// StartBatch accepts runs of one workflow, all or none, and returns their ids.
func (e *Engine) StartBatch(org *directory.Org, starts []Start, key string) ([]string, error) {
	drafts, err := e.drafts(org, starts, true)
	if err != nil || len(drafts) == 0 {
		return []string{}, err
	}
	claim, first, err := e.useKey(drafts, key)
	if err != nil {
		return nil, err
	}
	if first == 0 {
		receipt, err := e.take(org, drafts, Intake{Also: func(r Receipt, ops *store.Ops) { claim.remember(r.Runs[0], ops) }})
		if claim.release(); claim.forestalled(err) {
			return e.StartBatch(org, starts, key)
		} else if err != nil {
			return nil, err
		}
		first = receipt.Runs[0]
	}
	ids := make([]string, len(drafts))
	for i := range ids {
		ids[i] = e.Name(first + int64(i))
	}
	return ids, nil
}

// Submit accepts an intake, and returns once it is on disk.
func (e *Engine) Submit(org *directory.Org, in Intake) (Receipt, error) {
	drafts, err := e.drafts(org, in.Starts, false)
	if err != nil {
		return Receipt{}, err
	}
	return e.take(org, drafts, in)
}

func (e *Engine) drafts(org *directory.Org, starts []Start, strict bool) (drafts []*draft, err error) {
	drafts = make([]*draft, len(starts))
	for i, s := range starts {
		if drafts[i], err = e.draft(org, s, strict); err != nil {
			return nil, err
		}
	}
	return drafts, nil
}

func (e *Engine) take(org *directory.Org, drafts []*draft, in Intake) (Receipt, error) {
	c := new(change)
	done := c.outcome(nil)
	receipt, err := e.enter(org, drafts, in, c)
	if err == nil {
		err = <-done
	}
	if err == nil {
		e.unstage(c)
	}
	return receipt, err
}

func (e *Engine) enter(org *directory.Org, drafts []*draft, in Intake, c *change) (receipt Receipt, err error) {
	events := e.file(org, in.Events)
	var booked booking
	if !in.Owed {
		if booked, err = e.book(org, drafts); err != nil {
			return receipt, err
		}
	}
	if len(events) > 0 {
		// Listeners read the log with a cursor, so events must commit in the order of their numbers.
		e.logging.Lock()
		defer e.logging.Unlock()
	}
	e.mu.Lock()
	now := time.Now()
	c.tenant = e.tenant(org, now)
	if len(drafts) > 0 && !in.Owed {
		if err := e.refusal(c.tenant, drafts, booked, now); err != nil {
			e.mu.Unlock()
			return receipt, err
		}
	}
	booked.attach(c)
	// Events come first, so that a run does not hear the event that started it.
	firstEvent := e.newIDs(now, len(events))
	e.number(c.tenant, drafts, now)
	c.stride = e.strides.of(c.tenant)
	e.mu.Unlock()

	for _, d := range drafts {
		receipt.Runs = append(receipt.Runs, d.row.ID)
		// A shared store takes many rows in one statement, and nothing would finish the staging of a node that died.
		if len(drafts) <= c.stride || e.shared {
			d.insert(c)
		} else {
			d.shelve(&d.row, &c.ops)
			c.pending = append(c.pending, &d.row)
		}
	}
	for rows := range slices.Chunk(c.pending, c.stride) {
		c.ops.Stage(rows)
	}
	for i, event := range events {
		receipt.Events = append(receipt.Events, firstEvent+int64(i))
		event.insert(firstEvent+int64(i), now, receipt.Runs, c)
	}
	if in.Also != nil {
		in.Also(receipt, &c.ops)
	}
	e.hand(c)
	return receipt, nil
}

// unstage turns a staged batch into rows, a slice with each commit. The batch
// is already accepted, so a failed slice is tried until it is stored, if need be
// by the next boot.
func (e *Engine) unstage(staging *change) {
	for rows := range slices.Chunk(staging.pending, staging.stride) {
		c := &change{tenant: staging.tenant, born: rows, staged: true}
		c.ops.Unstage(rows)
		done := c.outcome(nil)
		for stored := false; !stored; stored = <-done == nil {
			e.mu.Lock()
			if e.phase == stopped || c.err != nil && e.phase == draining {
				e.mu.Unlock()
				return
			}
			e.bulk.PushBack(c)
			e.writer.Signal()
			e.mu.Unlock()
		}
	}
}
