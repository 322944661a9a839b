package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/workflow"
)

// schemaWait is short because the run hears nothing meanwhile, not even a cancellation.
const schemaWait = 5 * time.Second

var errSchemaWait = fmt.Errorf("no answer within %v", schemaWait)

// Schema implements interp.Host. It takes no permit and no call slot, and with
// a schema that is cached the turn keeps its thread.
func (r *run) Schema(source effect.Endpoint) (workflow.Schema, error) {
	fetch := &effect.SchemaFetch{Source: source, Compile: workflow.CompileSchema, CachedOnly: true}
	call := effect.Call{Request: fetch, Terms: Terms(r.tenant.org.Load())}
	result := r.engine.Act(context.Background(), call)
	if result.Schema == nil {
		fetch.CachedOnly = false
		result = r.waitFor(call)
	}
	if r.shelf.notes.Sealed {
		r.shelf.notes.absorb(Taint{Secrets: result.Secrets})
	}
	if result.Fault != nil {
		return nil, result.Fault
	}
	return result.Schema, nil
}

// waitFor makes a call within the turn, off its thread.
func (r *run) waitFor(call effect.Call) effect.Result {
	e := r.engine
	r.enterSlowLane()
	r.pace.release(e) // what an earlier expression took is of no use while waiting
	r.pace = pace{inLane: true, waited: true}

	ctx, cancel := context.WithTimeoutCause(e.calling, schemaWait, errSchemaWait)
	defer cancel()
	result := e.Act(ctx, call)
	select {
	case <-e.stopping:
		// Like a call in flight, it has had its grace. The next boot asks again.
		r.pace.stopped = result.Fault != nil
	default:
	}
	return result
}
