package engine

import (
	"context"
	"maps"
	"runtime/debug"
	"time"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fair"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/value"
)

// A call is an effect on its way out. It holds a call slot.
type call struct {
	interp.Call
	run      *run
	ctx      context.Context
	cancel   context.CancelFunc
	emission *Emission
	// claims are its named limits. grant is set if their rates have yet to count it.
	claims []flow.Claim
	grant  *grant
	lapsed bool
	// uncharged marks an email that the steward has yet to count.
	uncharged bool
}

// An Emission is the event of an emit task. Its source and id are the same on
// redelivery, so publishing it twice has no second effect.
type Emission struct {
	Event map[string]any
	// Depth is that of the runs which it starts.
	Depth int64
	Taint Taint
	Trace effect.Trace
}

func (r *run) prepareCall(command interp.Call, now time.Time) {
	org := r.tenant.org.Load()
	c := &call{Call: command, run: r}
	c.Terms = Terms(org)
	c.Party, c.Trace = r.party(), r.traceOf(command.Visit)
	switch request := command.Request.(type) {
	case *effect.Emit:
		c.emission = r.emission(request, command.Key, now)
		c.emission.Trace = c.Trace
	case *effect.Email:
		if refusal := r.chargeEmail(c, now); refusal != nil {
			r.machine.Deliver(command.Visit, effect.Result{Fault: refusal}, now)
			return
		}
	}
	if q := r.machine.RequestOf(command.Visit); q != nil {
		c.claims = q.Claims
	}
	c.ctx, c.cancel = context.WithCancel(r.engine.calling)
	if r.calls == nil {
		r.calls = map[uint64]context.CancelFunc{}
	}
	r.calls[command.Visit] = c.cancel
	r.slots--
	r.change().calls = append(r.change().calls, c)
}

// Terms returns what the calls of an org are allowed.
func Terms(org *directory.Org) effect.Terms {
	return effect.Terms{
		Party: fair.Party{ID: org.ID, Weight: org.Weight}, Operator: org.Name == directory.DefaultOrg, Egress: org.Egress, Shell: org.Shell,
		InputSize: org.Plan.ActionInputSize, OutputSize: org.Plan.ActionOutputSize, ScriptSize: org.Plan.ScriptSize,
	}
}

func (r *run) emission(request *effect.Emit, key string, now time.Time) *Emission {
	event := map[string]any{
		"specversion": "1.0", "id": key, "time": now.UTC().Format(time.RFC3339Nano),
		"source": "/" + r.workflow.Name + "/" + r.workflow.Version,
	}
	maps.Copy(event, request.Event)
	return &Emission{Event: event, Depth: r.row.Depth + 1, Taint: r.shelf.notes.taint()}
}

// dispatch starts a call. Threads never wait for one.
func (e *Engine) dispatch(c *call) {
	e.calls.running.Add(1)
	go func() {
		computed := func() {}
		if _, script := c.Request.(*effect.Script); script {
			e.mu.Lock()
			computed = c.run.tenant.computes(time.Now())
			e.mu.Unlock()
		}
		began := time.Now()
		result := e.perform(c)
		took := time.Since(began)
		c.cancel()
		e.mu.Lock()
		defer e.mu.Unlock()
		computed()
		if !c.lapsed {
			c.run.tenant.counts.called(&result, took)
		}
		if v, telling := verdict(&result); telling && c.claims != nil {
			e.heed(c.run.tenant, &fact{Kind: heard, Claims: c.claims, At: began.UnixMicro(), Verdict: v}, time.Now())
		}
		// A call cut off by shutdown has no known result: the stored state says to make it again.
		if e.calling.Err() == nil || result.Fault == nil {
			e.post(c.run, mail{visit: c.Visit, result: &result, lapsed: c.lapsed})
		}
		e.calls.running.Add(-1)
		e.freeSlot(c.run.tenant)
	}()
}

func (e *Engine) perform(c *call) (result effect.Result) {
	defer func() {
		if cause := recover(); cause != nil {
			e.Log.Error("Panic in a call", "run", e.Name(c.run.id), "stack", string(debug.Stack()))
			result = effect.Result{Fault: fault.Runtime.New("internal error: %T", cause)}
		}
	}()
	if c.uncharged {
		if refusal := e.askForEmail(c); refusal != nil {
			return effect.Result{Fault: refusal}
		}
	}
	if !e.Cluster.Safe() {
		<-c.ctx.Done() // another node may have the run by now, and this one is about to close
	}
	switch {
	case c.lapsed || c.ctx.Err() != nil:
		return effect.Result{Fault: fault.Runtime.New("the call was given up")}
	case c.emission != nil:
		result = e.emit(c)
	default:
		result = e.Act(c.ctx, c.Call.Call)
	}
	if result.Output != nil {
		if _, err := result.Output.JSON(value.MaxSize); err != nil {
			result.Output, result.Fault = nil, fault.Runtime.New("the output cannot be stored: %v", err)
		}
	}
	return result
}

func (r *run) callEnded(m mail, now time.Time) {
	visit, result := m.visit, m.result
	delete(r.calls, visit)
	if r.shelf.notes.Sealed {
		r.shelf.notes.absorb(Taint{Secrets: result.Secrets})
	}
	if r.machine != nil && r.machine.Outcome() == nil {
		if r.dirty = true; !r.pushBack(m, now) {
			r.machine.Deliver(visit, *result, now)
		}
	}
}
