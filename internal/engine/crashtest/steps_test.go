package crashtest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/value"
)

// A story is what one caller does, a step at a time.
type story struct {
	name, org string
	begins    time.Duration
	steps     []step
}

// A step is due some time into its story. It may be repeated, and returns the runs that it starts.
type step struct {
	at time.Duration
	do func(caller) ([]string, error)
}

// A caller has the idempotency key of its step, and the runs of the steps before.
type caller struct {
	*node
	org  *directory.Org
	key  string
	runs []string
}

func (c caller) request(workflow, input string) engine.Start {
	return engine.Start{Workflow: must(c.Catalog.Find(c.org.ID, "test/"+workflow, "")), Input: must(value.Parse([]byte(input)))}
}

func start(at time.Duration, workflow, input string) step {
	return step{at, func(c caller) ([]string, error) {
		run, err := c.Start(context.Background(), c.org, c.request(workflow, input), c.key, 0)
		if err != nil {
			return nil, err
		}
		return []string{run.ID}, nil
	}}
}

// batch numbers its inputs as "n".
func batch(workflow string, size int) step {
	return step{0, func(c caller) ([]string, error) {
		starts := make([]engine.Start, size)
		for i := range starts {
			starts[i] = c.request(workflow, fmt.Sprintf(`{"n": %d}`, i))
		}
		return c.StartBatch(c.org, starts, c.key)
	}}
}

func publish(at time.Duration, eventType string) step {
	return step{at, func(c caller) ([]string, error) {
		envelope := map[string]any{"specversion": "1.0", "id": c.key, "source": "/test", "type": eventType, "data": c.key}
		_, err := c.Submit(c.org, engine.Intake{Events: []engine.Event{{Envelope: envelope}}})
		return nil, err
	}}
}

// approve answers the org's one approval, unless an earlier try has.
func approve(at time.Duration) step {
	return step{at, func(c caller) ([]string, error) {
		for _, approval := range must(c.Approvals(c.org, true, "")).Items {
			if _, err := c.Answer(context.Background(), c.org, approval.ID, "admin", client.Vote{Choice: "approve"}); err != nil {
				return nil, err
			}
		}
		return nil, nil
	}}
}

// steer gives an order to the story's first run. A repeated one may find nothing left to do.
func steer(at time.Duration, verb client.Verb) step {
	return step{at, func(c caller) (_ []string, err error) {
		switch ctx := context.Background(); verb {
		case client.Cancel:
			_, err = c.Cancel(ctx, c.org, c.runs[0], "admin")
		case client.Suspend:
			_, err = c.Suspend(ctx, c.org, c.runs[0])
		default:
			_, err = c.Resume(ctx, c.org, c.runs[0])
		}
		if p, ok := errors.AsType[*client.Problem](err); ok && p.Status == http.StatusConflict {
			return nil, nil
		}
		return nil, err
	}}
}
