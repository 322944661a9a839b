package engine

import (
	"cmp"
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// lineLength is how many admitted runs are kept ready in memory.
const lineLength = 128

// An admission is what the limits have given a run that has yet to start.
type admission struct {
	Priority int         `cbor:"1,keyasint,omitempty"`
	Holds    []flow.Hold `cbor:"2,keyasint,omitempty"`
	// WaitedFor is the limit that would explain a wait.
	WaitedFor string `cbor:"3,keyasint,omitempty"`
}

// join counts a pending run into the backlog, and returns its place.
func (t *tenant) join(lane, source string, now time.Time) int64 {
	if aside(lane) {
		t.backlog.SetAside(1)
		return 1
	}
	return t.backlog.Join(now, source)
}

// leave counts out one that is not admitted.
func (t *tenant) leave(lane, source string, now time.Time) {
	if aside(lane) {
		t.backlog.SetAside(-1)
	} else {
		t.backlog.Leave(now, source, false)
	}
}

// matchLane makes the backlog count the run in a lane or, if that is empty, not at all.
func (e *Engine) matchLane(r *run, lane string, now time.Time) {
	t := r.tenant
	if r.lane == lane {
		return
	}
	if r.lane != "" {
		if r.admitted {
			e.withdraw(r, now)
		}
		t.backlog.Remove(r.lane)
		if t.leave(r.lane, r.source, now); lane == "" {
			t.left++
		}
	}
	if r.lane = lane; lane != "" {
		t.join(lane, r.source, now)
	}
	e.advanceLine(t, now)
}

// withdraw takes back a run's admission, with its slots.
func (e *Engine) withdraw(r *run, now time.Time) {
	t := r.tenant
	t.free(false, r.admission.Holds)
	r.admitted, r.admission = false, admission{}
	t.backlog.Withdraw(now, r.source)
	t.backlog.Add(now, r.lane, r.id, 1)
}

// arrive follows the commit that puts a run into a lane.
func (e *Engine) arrive(t *tenant, id int64, s store.Standing, now time.Time) {
	if s.Lane != "" && !aside(s.Lane) {
		if t.line.Len() > 0 && !e.open.Load() {
			e.recall(t, t.backlog.Rank(flow.ParseLane(s.Lane).Priority, id), now)
		}
		t.backlog.Add(now, s.Lane, id, 1)
	}
	t.offer(id, s, now)
}

// admit gives a run whose claims can be met its slots. The quotas have just let it through.
func (t *tenant) admit(id int64, source string, terms *terms, now time.Time) admission {
	a := admission{Priority: terms.priority(), WaitedFor: t.backlog.Tightest(now, source)}
	a.Holds, _ = t.backlog.Keys.Take(now, terms.claims(), id)
	return a
}

func (e *Engine) loadBacklog(t *tenant) error {
	// Starting a run is cheaper than making its call. Unchecked, a backlog would
	// turn into thousands of connections that only wait for a processor.
	if t.inFlight > lineLength && e.Crowded() {
		t.breather = time.Now().Add(loadTime)
		return nil
	}
	for range page {
		now, room := time.Now(), lineLength-t.backlog.Admitted()
		if room <= 0 || t.lineStuck || !e.hasRoom(t) {
			break
		}
		turn, ok := t.backlog.Next(now)
		if !ok {
			break
		}
		turn.Room = min(turn.Room, room)
		if more, err := e.giveTurn(t, turn); err != nil || !more {
			return err
		}
	}
	return nil
}

// A sitting is one lane's turn, with the rows that were read for it.
type sitting struct {
	flow.Turn
	rows  []*store.Run
	terms []*terms
	ops   store.Ops
	// moved is the first run that has gone to another lane, and next the first that is left.
	moved, next int64
	// yield leaves the writer to its other work before the next turn.
	yield bool
}

func (e *Engine) giveTurn(t *tenant, turn flow.Turn) (more bool, err error) {
	s, most := &sitting{Turn: turn}, turn.Room
	if t.sifting {
		most = page
	}
	var left *store.Run
	s.rows, left, err = e.readPage(e.Store.Loader.Lane(t.id, turn.Lane, turn.From), func(n int, row *store.Run) bool {
		if int64(n) >= most || row.ID >= turn.Before {
			return false
		}
		notes, _ := e.openNotes(row.Notes) // the run's turn reports damage
		s.terms = append(s.terms, notes.Terms)
		return true
	})
	if err != nil {
		s.next = turn.From
	} else if left != nil {
		s.next = left.ID
	}
	now := time.Now()
	for i, row := range s.rows {
		if !e.consider(t, s, row, s.terms[i], now) {
			s.next = row.ID
			break
		}
	}
	if t.sifting = s.moved != 0; t.sifting {
		if err = e.commitNow(&s.ops); err != nil {
			s.next = s.moved
		}
	}
	t.backlog.Took(time.Now(), turn, s.next)
	return !s.yield && !t.sifting, err
}

// consider admits a run, moves it or passes over it, or else reports that the turn ends before it.
func (e *Engine) consider(t *tenant, s *sitting, row *store.Run, terms *terms, now time.Time) bool {
	e.followRules(t, row.Workflow, terms, now)
	r := t.live[row.ID]
	switch _, refused := t.backlog.Keys.Refusal(now, terms.claims()); {
	case r != nil && r.loading:
		s.yield = true
		return false
	case r != nil && (r.lane != s.Lane || r.admitted || r.failure != nil):
		return true // it offers itself again if it leaves memory unstarted
	case r != nil && refused:
		t.lineStuck = true // only a run that is not in memory may be moved, and this one soon leaves
		return false
	}
	if lane, refused := t.backlog.Sort(now, s.Turn, row.ID, terms.claims()); refused {
		if lane != s.Lane {
			s.ops.MoveRun(row.ID, lane)
			s.moved = cmp.Or(s.moved, row.ID)
		}
		return lane != s.Lane
	}
	if s.Room == 0 || r == nil && !e.takes(t, row) || !t.backlog.Take(now, s.Turn) {
		return false
	}
	if s.Room--; r == nil {
		r = &run{engine: e, tenant: t, id: row.ID}
		e.install(r, row)
	}
	a := t.admit(row.ID, row.Source, terms, now)
	if len(a.Holds) > 0 && (a.WaitedFor == "" || len(flow.ParseLane(s.Lane).Claims) > 0) {
		a.WaitedFor = heldByConcurrency
	}
	e.lineUp(r, a, now)
	return true
}

// commitNow is for the loader, whose next read must see what it has just decided. It unlocks meanwhile.
func (e *Engine) commitNow(ops *store.Ops) error {
	e.mu.Unlock()
	defer e.mu.Lock()
	return e.Store.Commit(ops)
}
