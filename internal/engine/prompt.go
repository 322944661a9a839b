package engine

import (
	"time"

	"github.com/weir/weir/internal/interp"
)

// leeway returns how long a call that has its permit may wait for a commit, or 0 for
// not at all. Half of the task rate limit's guard is spare for that, and a call
// that takes longer wastes its permit, so there must be permits to spare too.
func (e *Engine) leeway(now time.Time) time.Duration {
	rate := e.gate.limiter.Rate()
	if rate.Limit == 0 {
		return promptly
	}
	if leeway := (rate.Span() - rate.Period) / 2; e.monitor.lastCommit < leeway/2 && e.gate.limiter.Due(now).Equal(now) {
		return leeway
	}
	return 0
}

func (t *turn) startPromptly(f *interp.Frame, now time.Time, withPermit bool) bool {
	e, q := t.engine, f.Request
	e.mu.Lock()
	at := time.Now() // the turn's clock may be behind what the limits have seen
	life := promptly
	if withPermit {
		life = e.leeway(at)
	}
	if life == 0 || !e.steward || t.tenant.enlisting > 0 || !t.tenant.waiters.Free(at, q.Claims) {
		e.mu.Unlock()
		return false
	}
	g := t.tenant.grant(q.ID, q.Round, q.Claims, at)
	e.mu.Unlock()

	q.Stage, q.Holds = interp.Using, g.Holds
	t.keepSlots(q.ID, g.Holds)
	g.until = at.Add(life)
	t.charge(g, g.until)
	c := t.change()
	earlier := len(c.calls)
	if t.startLeaf(f, now, false); len(c.calls) > earlier {
		c.calls[earlier].grant = g
		return true
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	at = time.Now()
	t.tenant.count(g, at, at)
	return true
}
