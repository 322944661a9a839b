package engine

import (
	"time"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// chargeEmail counts one email. Past the limit the task faults rather than waits.
func (t *tenant) chargeEmail(ops *store.Ops, now time.Time) *fault.Fault {
	window, grant := &t.emails, flow.Grant{At: now, N: 1}
	if window.Room(now) <= 0 {
		refusal := fault.Runtime.New("this would be email %d, and the org's emails limit is %v; there is room again at %s",
			window.Used(now)+1, window.Rate(), window.Nth(now, 1).UTC().Format(time.RFC3339))
		refusal.Status = 429
		t.counts.refuse(emailsUsed, 1)
		return refusal
	}
	if window.Memory() > 0 {
		window.Add(grant)
		ops.AddGrant(store.Grant{Org: t.id, Quota: emailsQuota, Grant: grant, Memory: window.Memory()})
	}
	return nil
}

// chargeEmail does so in the commit before the call, if this node is the steward. Otherwise the call asks.
func (r *run) chargeEmail(c *call, now time.Time) *fault.Fault {
	r.engine.mu.Lock()
	defer r.engine.mu.Unlock()
	if !r.engine.steward {
		c.uncharged = r.Plan().Emails.Limit > 0
		return nil
	}
	return r.tenant.chargeEmail(&r.change().ops, now)
}

// chargeEmailApart does so for another node's call, in a commit of its own.
func (e *Engine) chargeEmailApart(org *directory.Org) (*fault.Fault, error) {
	c := new(change)
	e.mu.Lock()
	now := time.Now()
	refusal := e.tenant(org, now).chargeEmail(&c.ops, now)
	e.mu.Unlock()
	return refusal, e.commit(c, nil)
}

// askForEmail asks until a steward answers: a takeover is not the workflow's fault.
func (e *Engine) askForEmail(c *call) *fault.Fault {
	for {
		f, err := e.consult(c.run.tenant.org.Load(), question{Email: true}, workPatience)
		if err == nil {
			return f.Email
		}
		if !sleep(c.ctx, time.Second) {
			return fault.Runtime.New("%v", err)
		}
	}
}
