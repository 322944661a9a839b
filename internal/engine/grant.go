package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// mostGrants bounds those of an org that are on their way to their runs.
const mostGrants = 1024

// A grant is named limits given to one request. It holds its place in their
// rates until the run says that it was used or withdrawn. The cbor keys are a stored format.
type grant struct {
	ID    int64        `cbor:"1,keyasint"`
	Round int64        `cbor:"2,keyasint"`
	At    int64        `cbor:"3,keyasint,omitempty"`
	Holds []flow.Hold  `cbor:"4,keyasint,omitempty"`
	Paced []flow.Claim `cbor:"5,keyasint,omitempty"`
	// Memory is how long its use must be stored.
	Memory time.Duration `cbor:"6,keyasint,omitempty"`
	// until is when it lapses, if its call waits for a commit.
	until time.Time
}

type grantKey struct{ id, round int64 }

func (t *tenant) grant(id, round int64, claims []flow.Claim, now time.Time) *grant {
	g := &grant{ID: id, Round: round, At: now.UnixMicro()}
	g.Holds, g.Paced = t.waiters.Keys.Take(now, claims, id)
	for _, c := range g.Paced {
		g.Memory = max(g.Memory, t.waiters.Keys.Memory(c.Rule))
	}
	return g
}

// count has a grant's rates count its call as sent at a time or, for zero, not at all.
func (t *tenant) count(g *grant, sent, now time.Time) {
	for _, c := range g.Paced {
		if sent.IsZero() {
			t.waiters.Keys.Unsent(now, c)
		} else {
			t.waiters.Keys.Sent(now, c, sent)
		}
	}
}

// resolve follows a request's use of its grant, or its withdrawal.
func (t *tenant) resolve(f *fact, now time.Time) {
	key := grantKey{f.ID, f.Round}
	g := t.grants[key]
	switch delete(t.grants, key); {
	case g == nil:
		t.waiters.Remove(f.Lane)
	case f.Kind == used:
		t.count(g, since(now, f.At), now)
	case f.At != 0:
		t.count(g, now, now)
		t.free(true, g.Holds)
	default:
		t.count(g, time.Time{}, now)
		t.free(true, g.Holds)
	}
}

// grantWaiters gives turns to the lanes of tasks, and commits their grants together.
func (e *Engine) grantWaiters(t *tenant) (err error) {
	var ops store.Ops
	var dealt []*store.Waiter // as they were read
	for moved := false; err == nil && !moved && len(dealt) < page && len(t.grants) < mostGrants; {
		turn, ok := t.waiters.Next(time.Now())
		if !ok {
			break
		}
		most := min(turn.Room, page)
		if t.siftingWaiters {
			most = page
		}
		e.mu.Unlock()
		var waiters []*store.Waiter
		waiters, err = e.Store.Loader.Waiters(t.id, turn.Lane, turn.From, most+1)
		claims := make([][]flow.Claim, len(waiters))
		for i, w := range waiters {
			_ = decoding.Unmarshal(w.Claims, &claims[i]) // damaged, it has none, and its run finds what to do
		}
		if err == nil && e.shared && t.lacksLimit(claims) {
			err = e.Directory.Refresh() // another node may have heard of a new one first
		}
		e.mu.Lock()
		now, next := time.Now(), int64(0)
		if err != nil {
			waiters, next = nil, turn.From
		}
		for i, w := range waiters {
			was := *w
			if int64(i) == most || w.ID >= turn.Before || !e.grantWaiter(t, turn, w, claims[i], &ops, now) {
				next = w.ID
				break
			}
			dealt, moved = append(dealt, &was), moved || w.Lane != ""
		}
		t.waiters.Took(now, turn, next)
		t.siftingWaiters = moved
	}
	if len(dealt) == 0 {
		return err
	}
	failure := e.commitNow(&ops)
	if t.hasLetters = true; failure != nil {
		now := time.Now()
		for _, w := range dealt {
			t.resolve(&fact{Kind: withdrawn, ID: w.ID, Round: w.Round}, now)
			t.waiters.Add(now, w.Lane, w.ID, 1)
		}
	}
	return cmp.Or(err, failure)
}

func (t *tenant) lacksLimit(claims [][]flow.Claim) bool {
	limits := t.org.Load().Limits
	return slices.ContainsFunc(slices.Concat(claims...), func(c flow.Claim) bool { _, set := limits[c.Rule]; return !set })
}

// grantWaiter grants a waiter its limits or moves it, or else reports that the turn ends before it.
func (e *Engine) grantWaiter(t *tenant, turn flow.Turn, w *store.Waiter, claims []flow.Claim, ops *store.Ops, now time.Time) bool {
	g := &grant{ID: w.ID, Round: w.Round}
	if t.grants[grantKey{w.ID, w.Round}] != nil {
		return true
	}
	if _, over := overLimit(t.org.Load().Limits, claims); over || len(claims) == 0 {
		t.waiters.Remove(turn.Lane) // an empty grant has lapsed, so the run asks again, and is told
	} else if lane, refused := t.waiters.Sort(now, turn, w.ID, claims); refused {
		if lane != turn.Lane {
			w.Lane = lane
			ops.UpdateWaiter(w)
		}
		return lane != turn.Lane
	} else if t.waiters.Take(now, turn) {
		g = t.grant(w.ID, w.Round, claims, now)
		g.At += e.skew().Microseconds() // its run may be on any node
	} else {
		return false
	}
	t.grants[grantKey{w.ID, w.Round}] = g
	w.Lane, w.Granted = "", mustEncode(g)
	ops.UpdateWaiter(w)
	ops.PostLetter(t.id, w.Run, letter{Kind: limitsGranted, Grant: g}.encode())
	return true
}

// send dispatches a call whose commit has ended.
func (e *Engine) send(c *call, now time.Time) {
	if g, t := c.grant, c.run.tenant; g != nil {
		if c.lapsed = now.After(g.until) || c.ctx.Err() != nil || t.paused(c.claims, now); c.lapsed {
			t.count(g, time.Time{}, now)
		} else {
			t.count(g, now, now)
		}
		e.crave(t, now)
	}
	e.dispatch(c)
}
