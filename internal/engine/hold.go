package engine

import (
	"errors"
	"strconv"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/store"
)

// exactPositions is how far into a lane positions are counted rather than estimated.
const exactPositions = 1000

// hold says which limit holds a run, where it stands and when it may go. A position of 0 is looked up.
func (e *Engine) hold(org *directory.Org, row *store.Run, position int64) (*client.Hold, error) {
	switch {
	case row.Status == store.Pending:
		return e.pendingHold(org, row, position)
	case row.HeldBy == "":
		return nil, nil
	case row.HeldBy == heldByStepRate:
		return &client.Hold{Limit: heldByStepRate, Value: spellRate(org.Plan.StepRate), Position: 1, EstimatedStart: optional(e.stepsDue(org, row))}, nil
	case row.HeldBy == heldByLimit:
		return e.limitHold(org, row)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	t := e.tenant(org, now)
	position = int64(t.ready.Len()+t.callWaiters.Len()) + 1
	if r := t.live[row.ID]; r != nil {
		position = max(1, r.ticketNo-t.spent)
	}
	works, rate := e.gate.active, e.gate.limiter.Rate()
	if row.Owner != e.Cluster.ID() {
		works, rate = e.fleet()
	}
	return e.nodeHold(t, works, rate, position, e.throughGate(t, position, rate, now), true), nil
}

// A laneQuery asks what holds the run in a position of a lane.
type laneQuery struct {
	Run      int64
	Lane     string
	Claims   []flow.Claim
	Position int64
	// Leaves counts its definition's tasks.
	Leaves int
}

func (e *Engine) pendingHold(org *directory.Org, row *store.Run, position int64) (_ *client.Hold, err error) {
	n, _ := e.openNotes(row.Notes) // the view has already read them
	if aside(row.Lane) {
		return e.asideHold(row, n.Terms)
	}
	q := laneQuery{row.ID, row.Lane, n.Terms.claims(), position, e.Catalog.ByID(row.Workflow).Def.Leaves}
	if position == 0 {
		if q.Position, err = e.position(row); err != nil {
			return nil, err
		}
	}
	if position == atTheBack {
		return e.newcomerHold(org, q)
	}
	hold, err := e.consultHold(org, question{Lane: &q})
	if err == nil && hold.Scope != "" && position == 0 {
		hold.Holders, err = e.holders(org, false, flow.Claim{Rule: hold.Scope, Key: hold.Key})
	}
	return hold, err
}

func (e *Engine) laneHold(t *tenant, q laneQuery, now time.Time) *client.Hold {
	lane, position := flow.ParseLane(q.Lane), q.Position
	if position > exactPositions && q.Lane != lane.Source {
		position = min(position, t.backlog.LaneSize(q.Lane))
	}
	position = max(1, min(position, t.backlog.FromSource(lane.Source)))
	works, pace := e.fleet()
	if r := t.live[q.Run]; works && (r == nil || !r.admitted) && t.lent[q.Run] == nil { // one that is admitted has its slots
		if hold := t.concurrencyHold(q.Claims, position, now); hold != nil {
			return hold
		}
	}
	forecast := t.backlog.Forecast(now, lane.Source, position+t.backlog.Outranking(lane))
	if t.org.Load().Plan.Runs.Limit == 0 && t.live[q.Run] == nil { // sources take turns only at that quota
		// Those in line are ahead of it, and its position counts only the ones of its own source.
		lined := t.backlog.Admitted() - t.backlog.AdmittedFrom(lane.Source)
		forecast.Ahead = min(position+lined+t.backlog.Rivals(q.Lane, lane.Priority, q.Run), t.backlog.Waiting())
	}
	gate := e.throughGate(t, t.tasksUntil(forecast.Ahead, q.Leaves), pace, now)
	if forecast.Quota == "" || !works || gate.After(forecast.At) {
		return e.nodeHold(t, works, pace, position, gate, false)
	}
	rate := t.org.Load().Plan.Runs
	if forecast.Quota == flow.RunsPerSource {
		rate = t.org.Load().Plan.RunsPerSource
	}
	return &client.Hold{Limit: forecast.Quota, Value: rate.String(), Position: position, EstimatedStart: optional(forecast.At)}
}

func (e *Engine) stepsDue(org *directory.Org, row *store.Run) time.Time {
	var steps flow.Window
	now := time.Now()
	steps.Set(now, org.Plan.StepRate)
	n, _ := e.openNotes(row.Notes) // the view has already read them
	n.restoreSteps(&steps, now, org.Plan.StepRate)
	return steps.Nth(now, 1)
}

// position subtracts places, which is exact unless runs ahead have been
// cancelled. Near the head, where that would show, it counts.
func (e *Engine) position(row *store.Run) (int64, error) {
	head, err := e.Store.HeadPlace(row.Org, row.Lane)
	if errors.Is(err, store.ErrNotFound) {
		return 1, nil // it has started since it was read
	}
	estimate := row.Place - head + 1
	if err != nil || estimate > exactPositions && row.Lane == row.Source {
		return estimate, err
	}
	ahead, err := e.Store.Ahead(row.Org, row.Lane, row.ID, exactPositions)
	if ahead == exactPositions && row.Place == 0 {
		return atTheBack - 1, err // it joined through another node, and has no place to go by
	} else if ahead == exactPositions {
		return max(estimate, ahead+1), err
	}
	return ahead + 1, err
}

// nodeHold names the setting of the node that keeps a task from starting.
func (e *Engine) nodeHold(t *tenant, works bool, rate flow.Rate, position int64, at time.Time, started bool) *client.Hold {
	hold, full := &client.Hold{Position: position}, t.lineStuck || !e.hasRoom(t)
	switch {
	case !works:
		hold.Limit, hold.Value = "task_worker_enabled", "false"
	case t.callWaiters.Len() > 0 && (started || full):
		hold.Limit, hold.Value = "max_calls_in_flight", strconv.Itoa(e.Settings.MaxCallsInFlight)
	case rate.Limit > 0:
		hold.Limit, hold.Value, hold.EstimatedStart = "task_worker_rate_limit", rate.String(), optional(at)
	case full:
		hold.Limit, hold.Value = "max_live_run_memory", plan.Size(e.Settings.MaxLiveRunMemory).String()
	default:
		hold.Limit, hold.Value = "task_worker_thread_count", strconv.Itoa(e.wantThreads)
	}
	return hold
}

// throughGate estimates when the task rate limit lets the tenant's nth task from now start.
func (e *Engine) throughGate(t *tenant, n int64, rate flow.Rate, now time.Time) time.Time {
	if rate.Limit == 0 {
		return now
	}
	// Other orgs that are waiting take their turns in between.
	weight := 0
	for _, other := range e.tenants {
		if other == t || other.ready.Len() > 0 {
			weight += other.ready.Weight
		}
	}
	share := float64(max(weight, t.ready.Weight, 1)) / float64(max(1, t.ready.Weight))
	return e.gate.limiter.Due(now).Add(time.Duration(min(float64(max(0, n-1))*share*float64(rate.Interval()), 1<<62)))
}

// A cadence measures how many of an org's tasks pass the gate for each of its
// runs. A definition cannot tell that, since it may branch or loop.
type cadence struct {
	runs, tasksThen int64
	mean            float64
}

func (c *cadence) runStarts(tasks int64) {
	if c.runs++; c.runs > 1 {
		// The first gaps are short while runs build up, so they are soon forgotten.
		c.mean += (float64(tasks-c.tasksThen) - c.mean) / float64(min(c.runs/3+1, 32))
	}
	c.tasksThen = tasks
}

// tasksUntil estimates how many of the tenant's tasks start until its nth run from now has.
func (t *tenant) tasksUntil(n int64, leaves int) int64 {
	perRun := float64(leaves)
	if t.cadence.runs > 3 {
		perRun = t.cadence.mean
	}
	return int64(t.ready.Len()) + int64(float64(n-1)*max(perRun, 1))
}
