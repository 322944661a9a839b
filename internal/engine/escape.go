package engine

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/store"
)

// An inquiry asks whether the waits of a cycle have a way out on which no run
// faults: a rival branch that wins, or a fault, such as a timeout, that is caught.
// One that nothing catches is no way out, so a long timeout does not delay the verdict.
type inquiry struct {
	*Engine
	org  int64
	runs map[int64]*suspect
	// blocked says whether only runs that are stuck could let a claim be met.
	blocked func(flow.Claim) bool
	failure error
}

// A suspect is a run as the inquiry has read it. It has a stance if it is under way.
type suspect struct {
	store.Standing
	notes
	stance  *interp.Stance
	awaiter int64
}

func (q *inquiry) run(id int64) *suspect {
	if s := q.runs[id]; s != nil {
		return s
	}
	s := new(suspect)
	q.runs[id] = s
	row, err := q.Store.Run(q.org, id)
	if q.failure = cmp.Or(q.failure, err); err != nil {
		return s
	}
	if s.Standing = row.Standing; row.ParentVisit != 0 {
		s.awaiter = row.Parent
	}
	// A run that is damaged waits for nothing, and its own turn reports that.
	s.notes, _ = q.openNotes(row.Notes)
	state, _ := q.Vault.Open(row.State)
	if w := q.Catalog.ByID(row.Workflow); w != nil && len(state) > 0 && row.Status != store.Pending && !row.Status.Ended() {
		s.stance, _ = interp.StanceOf(w.Def, state)
	}
	return s
}

func (s *suspect) mayExpire() bool { return s.Status == store.Pending && s.WakeAt != 0 }

// escapes is for a task's wait or, if the waiter has no number, that of its pending run.
func (q *inquiry) escapes(w *store.Waiter) bool {
	s := q.run(w.Run)
	way := wayOut{faults: s.mayExpire()}
	if w.ID != 0 {
		q.trace(s.stance, &way, func(o *interp.Stance) bool { return o.Request != nil && o.Request.ID == w.ID })
	}
	for child := w.Run; s.awaiter != 0 && !way.found; {
		parent := q.run(s.awaiter)
		q.trace(parent.stance, &way, func(o *interp.Stance) bool { return o.Child == child })
		child, s = s.awaiter, parent
	}
	return way.found
}

// A wayOut is what has been learnt on the way up from a wait. faults says that one may yet be raised.
type wayOut struct{ found, faults bool }

// trace goes up from the task that waits, and reports whether that is within the stance.
func (q *inquiry) trace(o *interp.Stance, way *wayOut, waits func(*interp.Stance) bool) bool {
	if o == nil || !waits(o) && !slices.ContainsFunc(o.Kids, func(kid *interp.Stance) bool { return q.trace(kid, way, waits) }) {
		return false
	}
	rival := len(o.Kids) > 1 && slices.ContainsFunc(o.Kids, q.moves)
	way.faults = way.faults || rival || o.AttemptTimed
	way.found = way.found || rival && o.Races || way.faults && o.Catches
	way.faults = way.faults || o.Timed
	return true
}

// moves reports whether anything may still happen in a task while the blocked claims stay so.
func (q *inquiry) moves(o *interp.Stance) bool {
	switch {
	case o == nil || o.Timed || o.AttemptTimed:
		return true
	case len(o.Kids) > 0:
		return slices.ContainsFunc(o.Kids, q.moves)
	case o.Request != nil:
		return !slices.ContainsFunc(named(o.Request.Claims), q.blocked)
	case o.Child == 0:
		return true
	}
	child := q.run(o.Child)
	if child.Status == store.Pending {
		return child.mayExpire() || !slices.ContainsFunc(child.Terms.claims(), q.blocked)
	}
	return q.moves(child.stance)
}
