package sink

import (
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/store"
)

// patience is how often a sink may stumble over an event before later ones are tried.
const patience = 3

type (
	// A refusal is a sink's answer that blames the event and not the moment.
	refusal struct{ error }
	// A stumble is one that could be due to either.
	stumble struct{ error }
)

func classify(result effect.Result, err error) error {
	switch status := result.Fault.Status; {
	case result.Fault.Type != fault.Communication.Type():
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity:
		return refusal{err}
	case status >= http.StatusInternalServerError && result.RetryAfter == 0:
		return stumble{err}
	}
	return err
}

func isRefusal(err error) bool { return errors.As(err, new(refusal)) }
func isStumble(err error) bool { return errors.As(err, new(stumble)) }

// passOver gets past a failing event, the first of some, that would otherwise
// hold up all the others until the bound dropped them. It says how many are done with.
//
// A sink that is down or set up wrongly fails them all, and must lose neither them nor their
// order. So an event is to blame only if the sink takes a later one, and then fails it again.
func (c *courier) passOver(org *directory.Org, events []store.Outgoing, cause error) (done int, err error) {
	taken := c.firstTaken(org, events)
	if taken == 0 {
		return 0, cause
	}
	var ops store.Ops
	var refused, setAside int64
	for _, event := range events[:taken] {
		_, err := c.send(org, event)
		if err != nil {
			cause = err
		}
		switch {
		case err == nil:
			c.remove(&ops, event)
		case isRefusal(err):
			c.remove(&ops, event)
			refused++
		default:
			c.setAside(&ops, event)
			setAside++
		}
	}
	c.remove(&ops, events[taken])
	if refused > 0 {
		c.engine.Log.Warn("Dropping lifecycle events that a sink refuses while it takes others", "org", org.Name, "events", refused, "error", cause)
	}
	if setAside > 0 {
		c.engine.Log.Warn("Setting aside lifecycle events that a sink fails while it takes others", "org", org.Name, "events", setAside, "error", cause)
	}
	if refused+setAside > 0 {
		c.failed(cause, time.Now())
	}
	if err := c.commit(&ops, refused); err != nil {
		return 0, err
	}
	return taken + 1, nil
}

// firstTaken sends the events after the first until the sink takes one, and returns its place or 0.
func (c *courier) firstTaken(org *directory.Org, events []store.Outgoing) int {
	for i, began := 1, time.Now(); i < len(events) && time.Since(began) < callTime; i++ {
		if _, err := c.send(org, events[i]); err == nil {
			return i
		} else if !isRefusal(err) && !isStumble(err) {
			break
		}
	}
	return 0
}

func (c *courier) remove(ops *store.Ops, event store.Outgoing) {
	ops.DeleteOutgoing(c.org, event.ID-1, event.ID)
}
