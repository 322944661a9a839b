package engine

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// The reasons for which a run is dismissed.
const (
	skipped   = "skipped"
	replaced  = "replaced"
	debounced = "debounced"
	expired   = "expired"
)

// A screening deals with a page of new runs that may merge with, yield to or
// replace others of their key. It goes by the store alone, in the order accepted,
// and commits all that it decides at once, so its keys take no memory and a crash
// needs no repair. It ends no run itself, but writes it a letter.
type screening struct {
	*Engine
	org    int64
	rules  map[string]int64
	ops    store.Ops
	bursts map[burstKey]*store.Burst
	// rosters holds the newest runs of each key, newest first.
	rosters map[flow.Claim][]int64
	passed  []passed
}

type passed struct {
	row   *store.Run
	terms *terms
}

func (e *Engine) screen(t *tenant) error {
	from := t.screenFrom
	if from == 0 || t.lineStuck {
		return nil
	}
	t.screenFrom = 0
	rows, left, err := e.readPage(e.Store.Loader.Lane(t.id, screenLane, from), func(int, *store.Run) bool { return true })
	// A run in memory may be about to write its row. It soon leaves, and order is kept by waiting for that.
	if i := slices.IndexFunc(rows, func(row *store.Run) bool { return t.live[row.ID] != nil }); i >= 0 {
		rows, left, t.lineStuck = rows[:i], rows[i], true
	}
	if err == nil && len(rows) > 0 {
		err = e.screenRows(t, rows)
	}
	switch {
	case err != nil:
		t.offer(from, store.Standing{Lane: screenLane}, time.Now())
	case left != nil:
		t.offer(left.ID, store.Standing{Lane: screenLane}, time.Now())
	}
	return err
}

func (e *Engine) screenRows(t *tenant, rows []*store.Run) error {
	s := &screening{Engine: e, org: t.id, bursts: map[burstKey]*store.Burst{}, rosters: map[flow.Claim][]int64{}}
	e.mu.Unlock()
	err := s.decide(rows)
	e.mu.Lock()
	if err != nil {
		return err
	}
	for _, p := range s.passed {
		p.row.Lane = t.laneFor(p.row.Source, p.terms, time.Now()).Name()
		s.ops.MoveRun(p.row.ID, p.row.Lane)
	}
	if err := e.commitNow(&s.ops); err != nil {
		return err
	}
	now := time.Now()
	for _, p := range s.passed {
		t.leave(screenLane, p.row.Source, now)
		t.join(p.row.Lane, p.row.Source, now)
		e.arrive(t, p.row.ID, 1, p.row.Standing, now)
	}
	for _, b := range s.bursts {
		t.burstAt = sooner(t.burstAt, fromMicros(b.Due))
	}
	t.hasLetters = true
	return nil
}

func (s *screening) decide(rows []*store.Run) error {
	s.rules = s.Catalog.Rules(s.org)
	for _, row := range rows {
		n, _ := s.openNotes(row.Notes) // the run's turn reports damage
		var passes bool
		var err error
		if n.Terms.debounce() != nil {
			err = s.merge(row, n.Terms, int64(len(row.Input))+n.Blobs)
		} else {
			passes, err = s.enrol(row.ID, n.Terms)
		}
		switch {
		case err != nil:
			return err
		case passes:
			s.passed = append(s.passed, passed{row, n.Terms})
		default:
			s.ops.MoveRun(row.ID, limboLane)
		}
	}
	s.putBursts()
	return nil
}

// enrol skips a run or lets it in, in the place of those that it replaces. A key
// is full when as many runs as its limit hold it or have been let in for it.
func (s *screening) enrol(run int64, terms *terms) (bool, error) {
	var ousted []int64
	for i, c := range terms.claims() {
		if terms.WhenFull[i] == workflow.Queue {
			continue
		}
		roster, err := s.roster(c)
		switch limit := int(s.rules[c.Rule]); {
		case err != nil:
			return false, err
		case slices.Contains(roster, run):
			return true, nil // it has been resumed or retried
		case len(roster) < limit:
		case terms.WhenFull[i] == workflow.Skip:
			s.dismiss(run, skipped, roster[0])
			return false, nil
		default:
			ousted = append(ousted, roster[limit-1]) // any older one has been replaced already
		}
	}
	for _, old := range ousted {
		s.dismiss(old, replaced, run)
	}
	for _, c := range terms.ask(&s.ops, s.org, run) {
		s.rosters[c] = slices.Insert(s.rosters[c], 0, run)
	}
	return true, nil
}

// ask puts a run on the rosters of its keys that skip or replace, and returns those.
func (t *terms) ask(ops *store.Ops, org, run int64) (asked []flow.Claim) {
	for i, c := range t.claims() {
		if t.WhenFull[i] != workflow.Queue {
			ops.InsertSlot(store.Slot{Org: org, Run: run, Hold: flow.Hold{Rule: c.Rule, Key: c.Key, Kind: store.Asked}})
			asked = append(asked, c)
		}
	}
	return asked
}

func (s *screening) roster(c flow.Claim) (roster []int64, err error) {
	roster, known := s.rosters[c]
	if !known {
		roster, err = s.Store.Loader.Roster(s.org, c, s.rules[c.Rule])
		s.rosters[c] = roster
	}
	return roster, err
}

func (s *screening) dismiss(run int64, reason string, inFavourOf int64) {
	s.ops.PostLetter(s.org, run, letter{Kind: dismissed, Text: reason, Child: inFavourOf}.encode())
}
