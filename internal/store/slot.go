package store

import (
	"database/sql"
	"iter"

	"github.com/weir/weir/internal/flow"
)

// A Slot is a row that names the holder of a key.
type Slot struct {
	Org, Run int64
	// Request is that of the task which holds it, or 0 for the run itself.
	Request int64
	// Named tells a named limit from a concurrency rule.
	Named bool
	flow.Hold
}

// Asked is the kind of a row that holds nothing. It stands for a run that has
// been let in for a key on which others are skipped or replaced.
const Asked flow.HoldKind = 9

func flag(on bool) int64 {
	if on {
		return 1
	}
	return 0
}

// InsertSlot stores a slot.
func (o *Ops) InsertSlot(s Slot) {
	o.add(`INSERT INTO slots (run, request, named, rule, key, kind, org, slot, size) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		s.Run, s.Request, flag(s.Named), s.Rule, s.Key, int64(s.Kind), s.Org, s.Slot, s.Size)
}

// DeleteSlots removes those of a run's task or, for 0, of the run itself.
func (o *Ops) DeleteSlots(run, request int64) {
	o.add(`DELETE FROM slots WHERE run = ? AND request = ?`, run, request)
}

const selectSlot = `SELECT org, run, request, named, rule, key, kind, slot, size FROM slots `

func scanSlot(rows *sql.Rows) (s Slot, err error) {
	err = rows.Scan(&s.Org, &s.Run, &s.Request, &s.Named, &s.Rule, &s.Key, (*int64)(&s.Kind), &s.Slot, &s.Size)
	return s, err
}

// Slots yields those that are shared, or else all the others that hold something.
func (r *Reader) Slots(shared bool) iter.Seq2[Slot, error] {
	if shared {
		return each(r, scanSlot, selectSlot+`WHERE kind = 1`)
	}
	return each(r, scanSlot, selectSlot+`WHERE kind IN (?, ?)`, int64(flow.Owned), int64(flow.Borrowed))
}

// Roster returns the newest runs that hold a concurrency key or have asked for it, newest first.
func (r *Reader) Roster(org int64, c flow.Claim, most int64) ([]int64, error) {
	return all(r, scanValue[int64], `SELECT DISTINCT run FROM slots WHERE org = ? AND named = 0 AND rule = ? AND key = ? AND kind IN (?, ?) ORDER BY run DESC LIMIT ?`,
		org, c.Rule, c.Key, int64(flow.Owned), int64(Asked), most)
}

// Holders returns the oldest runs that hold a key.
func (r *Reader) Holders(org int64, named bool, rule, key string, most int64) ([]int64, error) {
	return all(r, scanValue[int64], `SELECT DISTINCT run FROM slots WHERE org = ? AND named = ? AND rule = ? AND key = ? AND kind = ? ORDER BY run LIMIT ?`,
		org, flag(named), rule, key, int64(flow.Owned), most)
}

// HeldKeys returns the first keys of a rule that anyone holds.
func (r *Reader) HeldKeys(org int64, named bool, rule string, most int64) ([]string, error) {
	return all(r, scanValue[string], `SELECT DISTINCT key FROM slots WHERE org = ? AND named = ? AND rule = ? AND kind = ? ORDER BY key LIMIT ?`,
		org, flag(named), rule, int64(flow.Owned), most)
}

// PinningRuns returns pending runs that share a slot: one for each parent and lane, since the others wait for the same.
func (r *Reader) PinningRuns(org int64) ([]int64, error) {
	return all(r, scanValue[int64], `SELECT max(id) FROM runs WHERE id IN (SELECT run FROM slots WHERE org = ? AND kind = 1) AND lane IS NOT NULL GROUP BY parent, lane`, org)
}
