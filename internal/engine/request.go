package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/store"
)

// This file is a run's side of named limits; grant.go is the other.
//
// A task whose limits have room, with nobody ahead, takes them in its turn, and
// its call goes out after that commit like any other. Otherwise it is a row in
// waiters, and its run may leave memory. A letter brings the grant, and the call
// goes out at once, since the grant and the state before it are on disk.

const (
	// promptly is how soon after taking its limits a call must have been committed.
	promptly = 500 * time.Millisecond
	// grantLife is how soon a grant must reach a run on another node.
	grantLife = 2 * time.Second
)

// startLimited starts a ready leaf that names limits, or queues it, or fails it.
func (t *turn) startLimited(f *interp.Frame, now time.Time, withPermit bool) (started bool) {
	t.dirty = true
	q := t.request(f, now)
	switch {
	case q == nil:
		return false
	case len(q.Claims) == 0: // its limits have been deleted
		f.Request = nil
		t.startLeaf(f, now, withPermit)
		return true
	case q.Stage == interp.Granted:
		if t.useGrant(q) {
			t.startLeaf(f, now, true)
			return true
		}
	case q.Round == 0 && t.startPromptly(f, now, withPermit):
		return true
	}
	t.enlist(f, now)
	return false
}

// request returns the leaf's request, or nil if the leaf has failed.
func (t *turn) request(f *interp.Frame, now time.Time) *interp.Request {
	limits := t.tenant.org.Load().Limits
	if f.Request == nil {
		claims := t.machine.Claims(f, now, t.shelf.notes.label)
		if claims == nil {
			return nil
		}
		claims = slices.DeleteFunc(claims, func(c flow.Claim) bool { _, set := limits[c.Rule]; return !set })
		for i, c := range claims {
			claims[i].Loan = t.shelf.notes.loan(true, c)
		}
		t.engine.mu.Lock()
		f.Request = &interp.Request{ID: t.engine.newIDs(now, 1), Claims: claims}
		t.engine.mu.Unlock()
	}
	if c, over := overLimit(limits, f.Request.Claims); over {
		t.machine.Refuse(f, fault.Configuration.New("the task's cost is %d, and the limit %s allows at most %d; lower the cost or raise the limit",
			c.Cost, c.Rule, limits[c.Rule].Most()), now)
		return nil
	}
	return f.Request
}

func overLimit(limits map[string]flow.Limit, claims []flow.Claim) (flow.Claim, bool) {
	for _, c := range claims {
		if c.Cost > limits[c.Rule].Most() {
			return c, true
		}
	}
	return flow.Claim{}, false
}

// charge stores what a grant uses of its rates, as sent no later than a time.
func (r *run) charge(g *grant, at time.Time) {
	for _, c := range g.Paced {
		r.change().ops.AddGrant(store.Grant{
			Org: r.tenant.id, Quota: limitsQuota, Key: c.Rule + " " + c.Key, Grant: flow.Grant{At: at, N: max(c.Cost, 1)}, Memory: g.Memory,
		})
	}
}

func (t *turn) enlist(f *interp.Frame, now time.Time) {
	e, q, c := t.engine, f.Request, t.change()
	e.mu.Lock()
	at := time.Now()
	lane := t.tenant.waiters.LaneFor(at, flow.Lane{Priority: t.shelf.notes.Terms.priority()}, q.Claims)
	if len(lane.Claims) == 0 {
		lane.Claims = q.Claims
	}
	blamed, refused := t.tenant.waiters.Keys.Refusal(at, q.Claims)
	t.tenant.enlisting++
	e.mu.Unlock()

	if !refused {
		blamed = lane.Claims[0]
	}
	c.enlisted++
	q.Round, q.Lane = q.Round+1, lane.Name()
	t.machine.Queue(f, blamed.Rule, now)
	pinning := t.shelf.notes.pinsSlots()
	c.ops.InsertWaiter(&store.Waiter{ID: q.ID, Org: t.tenant.id, Run: t.id, Round: q.Round, Lane: q.Lane, Claims: mustEncode(&q.Claims), Pinning: pinning})
	if t.state(fact{Kind: enlisted, ID: q.ID, Lane: q.Lane}); pinning {
		t.state(fact{Kind: pinned})
	}
}

// granted takes a grant from its letter. One that cannot be used promptly lapses,
// and the task asks again from the place that it had.
func (r *run) granted(g *grant, now time.Time) {
	f := r.machine.Unqueue(g.ID, g.Round)
	if f == nil {
		return
	}
	e := r.engine
	e.mu.Lock()
	known := r.tenant.grants[grantKey{g.ID, g.Round}]
	usable := now.Sub(time.UnixMicro(g.At).Add(-e.skew())) < grantLife
	if e.steward {
		usable = known != nil && g.At != 0
	}
	usable = usable && e.works() && r.row.Status != store.Suspended
	e.mu.Unlock()
	if r.waiting.PushFront(f); !usable || e.inDoubt(g) {
		r.withdraw(f.Request)
		return
	}
	if r.grants == nil {
		r.grants = map[int64]*grant{}
	}
	f.Request.Stage, r.grants[g.ID] = interp.Granted, g
	r.granting = append(r.granting, f)
}

// useGrant spends a grant, unless its key has been paused since.
func (t *turn) useGrant(q *interp.Request) bool {
	t.engine.mu.Lock()
	// The steward knows best when a pause has ended.
	paused := t.tenant.paused(q.Claims, time.Now()) && (t.engine.steward || t.grants[q.ID].At <= t.tenant.pausedAt)
	t.engine.mu.Unlock()
	if paused {
		t.withdraw(q)
		return false
	}
	g, sent := t.grants[q.ID], time.Now()
	delete(t.grants, q.ID)
	q.Stage, q.Holds = interp.Using, g.Holds
	t.change().ops.DeleteWaiter(q.ID)
	t.storeSlots(q.ID, g.Holds)
	t.charge(g, sent)
	t.state(fact{Kind: used, ID: q.ID, Round: q.Round, At: sent.UnixMicro()})
	return true
}

func (t *tenant) paused(claims []flow.Claim, now time.Time) bool {
	return slices.ContainsFunc(claims, func(c flow.Claim) bool { return t.waiters.Keys.Paused(now, c) })
}

func (r *run) withdraw(q *interp.Request) {
	f := fact{Kind: withdrawn, ID: q.ID, Round: q.Round, Lane: q.Lane}
	if g := r.unreadGrant(q); g != nil && r.engine.inDoubt(g) {
		now := time.Now()
		r.charge(g, now)
		f.At = now.UnixMicro()
	}
	delete(r.grants, q.ID)
	q.Stage = interp.Unasked
	r.change().ops.DeleteWaiter(q.ID)
	r.state(f)
}

// returnGrants gives back those that the run is not going to use soon.
func (r *run) returnGrants() {
	for _, f := range r.granting {
		if f.Request != nil && f.Request.Stage == interp.Granted {
			f.Touch()
			r.withdraw(f.Request)
		}
	}
	r.granting = nil
}

func (r *run) release(command interp.Release) {
	q := &command.Request
	if q.Stage != interp.Using {
		r.withdraw(q)
		return
	}
	r.change().ops.DeleteSlots(r.id, q.ID)
	if r.state(fact{Kind: freed, Named: true, Holds: q.Holds}); command.TimedOut {
		r.state(fact{Kind: heard, Claims: q.Claims, At: command.Sent.UnixMicro(), Verdict: flow.Verdict{Kind: flow.Unwell}})
	}
}

// forfeit frees what the tasks of a run that cannot be read or stepped hold and
// wait for. Its state is no guide to that, so it goes by the rows.
func (t *turn) forfeit() error {
	if t.workflow != nil && len(t.workflow.Def.LimitNames) == 0 {
		return nil
	}
	if c := t.next; c != nil && len(c.facts)+len(c.taken) > 0 && !t.begins {
		return errors.New("its limits have changed since it was stored") // it is loaded again, and comes here with none
	}
	slots, errSlots := t.engine.Store.TaskSlots(t.id)
	waiters, err := t.engine.Store.WaitersOf(t.id)
	if err = errors.Join(errSlots, err); err != nil {
		return err
	}
	c := t.change()
	for _, s := range slots {
		c.ops.DeleteSlots(t.id, s.Request)
		t.state(fact{Kind: freed, Named: true, Holds: []flow.Hold{s.Hold}})
	}
	for _, w := range waiters {
		t.withdraw(&interp.Request{ID: w.ID, Round: w.Round, Lane: w.Lane})
	}
	return nil
}
