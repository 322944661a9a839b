package engine

import (
	"cmp"
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// lineLength is how many admitted runs are kept ready in memory.
const lineLength = 64

// An admission is what the limits have given a run that has yet to start.
type admission struct {
	Priority int         `cbor:"1,keyasint,omitempty"`
	Holds    []flow.Hold `cbor:"2,keyasint,omitempty"`
	// WaitedFor is the limit that would explain a wait.
	WaitedFor string `cbor:"3,keyasint,omitempty"`
	// Memory is how long the quotas need its start stored, if it is lent.
	Memory time.Duration `cbor:"4,keyasint,omitempty"`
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
	if a := r.leaveLine(); !r.lent && !r.loose {
		t.free(false, a.Holds)
		t.backlog.Withdraw(now, r.source)
		t.backlog.Add(now, r.lane, r.id, 1)
	}
}

// arrive follows the commit that puts runs into a lane: so many, from one on.
func (e *Engine) arrive(t *tenant, id, n int64, s store.Standing, now time.Time) {
	if s.Lane != "" && !aside(s.Lane) {
		if t.line.Len() > 0 && !e.open.Load() {
			e.recall(t, t.backlog.Rank(flow.ParseLane(s.Lane).Priority, id), now)
		}
		t.backlog.Add(now, s.Lane, id, n)
	}
	t.offer(id, s, now)
}

// admit gives a run whose claims can be met its slots. The quotas have just let it through.
func (t *tenant) admit(id int64, source string, terms *terms, now time.Time) admission {
	a := admission{Priority: terms.priority(), WaitedFor: t.backlog.Tightest(now, source), Memory: t.backlog.Memory()}
	a.Holds, _ = t.backlog.Keys.Take(now, terms.claims(), id)
	return a
}

// A pass is some turns in a row, whose writes share a commit.
type pass struct {
	ops   store.Ops
	loans lending
	// over leaves the writer to its other work before the next turn.
	over bool
}

// A sitting is one lane's turn.
type sitting struct {
	flow.Turn
	*pass
	// moved is the first run that has gone to another lane, and next the first that is left.
	moved, next int64
}

func (e *Engine) loadBacklog(t *tenant) (err error) {
	// Starting a run is cheaper than making its call. Unchecked, a backlog would
	// turn into thousands of connections that only wait for a processor.
	if t.inFlight > 2*lineLength && e.Crowded() {
		t.breather = time.Now().Add(loadTime)
		return nil
	}
	s := sitting{pass: &pass{loans: lending{}}}
	for turns := 0; turns < page && !s.over && !t.lineStuck && err == nil; turns++ {
		room, ok := e.roomHere(t)+e.roomElsewhere(t), false
		if room > 0 {
			s.Turn, ok = t.backlog.Next(time.Now())
		}
		if !ok {
			break
		}
		s.Room, s.next = min(s.Room, room), 0
		err = e.giveTurn(t, &s)
	}
	failure := e.deliverLoans(t, s.loans, &s.ops)
	if failure != nil && s.moved != 0 {
		t.backlog.Offer(time.Now(), s.Lane, s.moved)
	}
	return cmp.Or(err, failure)
}

func (e *Engine) giveTurn(t *tenant, s *sitting) error {
	most := s.Room
	if t.sifting {
		most = page
	}
	var asks []*terms
	rows, left, err := e.readPage(e.Store.Loader.Lane(t.id, s.Lane, s.From), func(n int, row *store.Run) bool {
		if int64(n) >= most || row.ID >= s.Before {
			return false
		}
		notes, _ := e.openNotes(row.Notes) // the run's turn reports damage
		asks = append(asks, notes.Terms)
		return true
	})
	if err != nil {
		s.next = s.From
	} else if left != nil {
		s.next = left.ID
	}
	now := time.Now()
	for i, row := range rows {
		if !e.consider(t, s, row, asks[i], now) {
			s.next = row.ID
			break
		}
	}
	t.backlog.Took(now, s.Turn, s.next)
	t.sifting = s.moved != 0
	s.over = s.over || t.sifting // the next turn may be that of the lane which they have gone to
	return err
}

// consider admits a run, moves it or passes over it, or else reports that the turn ends before it.
func (e *Engine) consider(t *tenant, s *sitting, row *store.Run, terms *terms, now time.Time) bool {
	e.followRules(t, row.Workflow, terms, now)
	r := t.live[row.ID]
	switch _, refused := t.backlog.Keys.Refusal(now, terms.claims()); {
	case row.Owner != 0 || t.lent[row.ID] != nil:
		return true
	case r != nil && r.loading:
		s.over = true
		return false
	case r != nil && (r.lane != s.Lane || r.admitted || r.failure != nil):
		return true // it offers itself again if it leaves memory unstarted
	case r != nil && (refused || e.roomHere(t) == 0 && len(e.peers) > 0):
		t.lineStuck = true // only a run that is not in memory may be moved or lent, and this one soon leaves
		return false
	}
	if lane, refused := t.backlog.Sort(now, s.Turn, row.ID, terms.claims()); refused {
		if lane != s.Lane {
			s.ops.MoveRun(row.ID, lane)
			s.moved = cmp.Or(s.moved, row.ID)
		}
		return lane != s.Lane
	}
	node, ok := int64(0), s.Room > 0
	if ok && r == nil {
		node, ok = e.taker(t, row)
	}
	if !ok || !t.backlog.Take(now, s.Turn) {
		return false
	}
	s.Room--
	a := t.admit(row.ID, row.Source, terms, now)
	if len(a.Holds) > 0 && (a.WaitedFor == "" || len(flow.ParseLane(s.Lane).Claims) > 0) {
		a.WaitedFor = heldByConcurrency
	}
	if node != 0 {
		t.lend(row.ID, e.loanOf(node, row, a))
		s.loans[node] = append(s.loans[node], row.ID)
		return true
	}
	if r == nil {
		r = &run{engine: e, tenant: t, id: row.ID}
		e.install(r, row)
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
