package engine

import (
	"net/http"
	"time"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// pushBack sends a call that was refused, or was not sent, back to its queue. It
// reports false if the result is the task's to deal with.
func (r *run) pushBack(m mail, now time.Time) bool {
	visit, result := m.visit, m.result
	q := r.machine.RequestOf(visit)
	if q == nil {
		return false
	}
	if m.lapsed {
		q.Round++
		r.machine.PushBack(visit, nil, 0, now)
		return true
	}
	var giveUpAfter time.Duration
	for _, c := range q.Claims {
		if limit, set := r.tenant.org.Load().Limits[c.Rule]; set && (giveUpAfter == 0 || limit.GiveUpAfter < giveUpAfter) {
			giveUpAfter = limit.GiveUpAfter
		}
	}
	if v, _ := verdict(result); v.Kind != flow.PushedBack || giveUpAfter == 0 {
		return false
	}
	q.Round++
	r.machine.PushBack(visit, result.Fault, giveUpAfter, now)
	return true
}

// verdict says what a call's result says of the downstream, if anything.
func verdict(result *effect.Result) (flow.Verdict, bool) {
	f := result.Fault
	switch {
	case f == nil:
		return flow.Verdict{Kind: flow.Served}, true
	case f.Type == fault.Timeout.Type():
		return flow.Verdict{Kind: flow.Unwell}, true
	case f.Type != fault.Communication.Type():
	case f.Status == http.StatusTooManyRequests, f.Status == http.StatusServiceUnavailable && result.RetryAfter > 0:
		return flow.Verdict{Kind: flow.PushedBack, RetryAfter: result.RetryAfter}, true
	case f.Status >= http.StatusBadGateway && f.Status <= http.StatusGatewayTimeout:
		return flow.Verdict{Kind: flow.Unwell}, true
	}
	return flow.Verdict{}, false // a 500 or a 404 may be about this one request
}

// heed has the limits of a call learn from its end. It does not wait for a
// commit, since each moment's delay is more calls to a downstream that said no.
func (e *Engine) heed(t *tenant, f *fact, now time.Time) {
	if !e.steward {
		e.tell(t, *f, now)
		return
	}
	c := new(change)
	for _, claim := range f.Claims {
		if until := t.waiters.Keys.Hear(now, claim, since(now, f.At), f.Verdict); !until.IsZero() {
			c.ops.PutPause(store.Pause{Org: t.id, Claim: claim, Until: until})
			e.broadcast(pauseKind, encodeMessage(pauseNews{t.id, claim, now.Add(e.skew()).UnixMicro(), until.Sub(now)}))
		}
	}
	if c.ops.Len() > 0 {
		e.submit(c)
	}
}

// pauseNews lets a node hold back the grants that were made before it, and that it has not used yet.
type pauseNews struct {
	Org    int64
	Claim  flow.Claim
	At     int64
	Length time.Duration
}
