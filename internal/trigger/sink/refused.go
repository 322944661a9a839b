package sink

import (
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/store"
)

// A refusal is a sink's answer that blames the event and not the moment.
type refusal struct{ error }

func blamesEvent(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused
}

// passOver gets past a refused event, the first of some, that would otherwise
// hold up all the others until the bound dropped them. It says how many are done with.
//
// A sink that is set up wrongly refuses everything, and must lose nothing. So an
// event is given up only if the sink takes a later one, and then refuses it again.
func (c *courier) passOver(org *directory.Org, events []store.Outgoing, cause error) (done int, err error) {
	taken := 1
	for ; taken < len(events); taken++ {
		if _, err := c.send(org, events[taken]); err == nil {
			break
		} else if !isRefusal(err) {
			return 0, cause
		}
	}
	if taken == len(events) {
		return 0, cause
	}
	var givenUp int64
	for _, event := range events[:taken] {
		if _, err := c.send(org, event); isRefusal(err) {
			givenUp, cause = givenUp+1, err
		} else if err != nil {
			return 0, err
		}
	}
	if givenUp > 0 {
		c.engine.Log.Warn("Dropping lifecycle events that a sink refuses while it takes others", "org", org.Name, "events", givenUp, "error", cause)
		c.failed(cause, time.Now())
		if err := c.drop(events[taken].ID, givenUp); err != nil {
			return 0, err
		}
	}
	return taken + 1, nil
}
