package sink

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/store"
)

// asideFact holds the number of the newest event that was set aside. Those up
// to it stay in the outbox, and are tried at a pace of their own.
const asideFact = "aside"

type revisits struct {
	after int64 // the last event that was tried
	pause time.Duration
	due   time.Time
	timer *time.Timer
}

func (c *courier) setAside(ops *store.Ops, event store.Outgoing) {
	c.setNumber(ops, asideFact, event.ID)
}

// revisit tries some of the events that were set aside, if that is due. It returns where the others begin.
func (c *courier) revisit() (aside int64, err error) {
	r, began, org := &c.revisits, time.Now(), c.engine.Directory.OrgByID(c.org)
	if aside, err = c.number(asideFact); aside == 0 || err != nil || org.Sink == nil || began.Before(r.due) {
		return aside, err
	}
	events, err := c.engine.Store.Outgoing(c.org, r.after, roundEvents)
	if err != nil {
		return 0, err
	}
	var ops store.Ops
	if events = slices.DeleteFunc(events, func(e store.Outgoing) bool { return e.ID > aside }); len(events) == 0 {
		if r.after > 0 {
			r.after = 0
			return c.revisit()
		}
		r.pause = 0
		c.setNumber(&ops, asideFact, 0)
		return 0, c.commit(&ops, 0)
	}
	r.pause = min(max(2*r.pause, firstBackoff), longestPause)
	for _, event := range events {
		r.after = event.ID
		retryAfter, err := c.send(org, event)
		if err == nil {
			c.remove(&ops, event)
			r.pause = 0
		} else {
			c.failed(err, time.Now().Add(r.pause))
		}
		if retryAfter > 0 || time.Since(began) > roundTime {
			r.pause = max(r.pause, min(retryAfter, longestPause))
			break
		}
	}
	if r.due = time.Now().Add(r.pause); r.timer != nil {
		r.timer.Stop()
	}
	r.timer = time.AfterFunc(r.pause, func() {
		if c.life.Err() == nil {
			c.Wake(c.org)
		}
	})
	return aside, c.commit(&ops, 0)
}
