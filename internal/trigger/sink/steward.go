package sink

import (
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/store"
)

const (
	// outboxHint tells the steward, whose couriers alone go out, that there are new events.
	outboxHint = "outbox"
	// failureSubject is no trigger's id, since those have a colon.
	failureSubject = "sink"
)

// look wakes the couriers for what other nodes have queued, or an earlier steward has left.
func (cs *Couriers) look() {
	if !cs.engine.Cluster.IsSteward() {
		return
	}
	orgs, _ := cs.engine.Store.OutgoingOrgs() // the next poll looks again
	for _, org := range orgs {
		cs.Wake(org)
	}
}

// share lets the other nodes show a failure.
func (c *courier) share(cause error, next time.Time) {
	if c.engine.Store.Shared() {
		var ops store.Ops
		ops.PutFailure(store.Failure{Org: c.org, Subject: failureSubject, Message: cause.Error(), At: time.Now().UnixMicro(), RetryAt: next.UnixMicro()})
		_ = c.engine.Store.Commit(&ops) // the steward still shows it
	}
}

// stewardsFailure adds to an outbox what share has stored.
func (c *courier) stewardsFailure(outbox *client.Outbox) error {
	failures, err := c.engine.Store.Failures(c.org, failureSubject)
	for _, f := range failures {
		outbox.LastError = &client.Failure{At: client.Time{Time: time.UnixMicro(f.At)}, Message: f.Message}
		if next := time.UnixMicro(f.RetryAt); outbox.Backlog > 0 && next.After(time.Now()) {
			outbox.NextAttempt = &client.Time{Time: next}
		}
	}
	return err
}
