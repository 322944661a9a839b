package console

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/simulate"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// A trial runs on the server that is in trouble, so it takes only so much.
const (
	maxTrialRuns  = 50_000
	maxTrialTasks = 2_000_000
	maxReading    = 5 * time.Second
)

// Try replays an org's recent runs under its limits, and again under an edit of them.
func Try(ctx context.Context, e *engine.Engine, org *directory.Org, trial client.Trial) (*client.Simulation, error) {
	since, err := time.ParseDuration(trial.Since)
	if err != nil || since <= 0 {
		return nil, problem.Invalid("since is %.40q; it must be a duration with its unit, such as 1h", trial.Since)
	}
	rate := e.RateLimit()
	inForce := simulate.Limits{Plan: org.Plan, TaskRate: perPeriod(rate.RateLimit, rate.RateLimitPeriod), Named: org.Limits, Ageing: e.Settings.PriorityAgeing}
	edited, err := edit(inForce, trial)
	if err != nil {
		return nil, problem.Invalid("%v", err)
	}
	result := new(client.Simulation)
	traffic, err := gather(ctx, e, org, time.Now().Add(-since), result)
	if err != nil || result.Runs == 0 {
		return result, err
	}
	before, err := simulate.Run(traffic, inForce, 0)
	if err != nil {
		return nil, problem.Invalid("the limits in force: %v", err)
	}
	after, err := simulate.Run(traffic, edited, 0)
	if err != nil {
		return nil, problem.Invalid("%v", err)
	}
	result.From, result.Notes = &client.Time{Time: *before.Origin}, append(result.Notes, after.Notes...)
	result.Before, result.After = forecast(before, *before.Origin), forecast(after, *before.Origin)
	return result, nil
}

func perPeriod(limit, seconds int) flow.Rate {
	return flow.Rate{Limit: int64(limit), Period: time.Duration(seconds) * time.Second}
}

func edit(limits simulate.Limits, trial client.Trial) (_ simulate.Limits, err error) {
	fields := limits.Plan.Limits()
	for name, limit := range trial.Plan {
		if _, known := fields[name]; !known {
			return limits, fmt.Errorf("a plan has no limit %.40q; choose from %s", name, strings.Join(plan.Fields(), ", "))
		}
		fields[name] = limit
	}
	if limits.Plan, err = (plan.Specs{"on trial": {Limits: fields}}).Resolve("on trial"); err != nil {
		return limits, err
	}
	if trial.TaskRate != "" {
		limit, seconds, err := config.ParseRate(trial.TaskRate)
		if err != nil {
			return limits, fmt.Errorf("taskRate: %w", err)
		}
		limits.TaskRate = perPeriod(limit, seconds)
	}
	limits.Named = maps.Clone(limits.Named)
	for name, spec := range trial.Limits {
		if _, known := limits.Named[name]; !known {
			return limits, fmt.Errorf("there is no limit %.80q; `weir limits` lists them", name)
		}
		if limits.Named[name], err = plan.LimitOf(spec); err != nil {
			return limits, err
		}
	}
	return limits, nil
}

// gather reads the arrivals since a time, and counts them in the result.
func gather(ctx context.Context, e *engine.Engine, org *directory.Org, since time.Time, result *client.Simulation) (*simulate.Traffic, error) {
	var definitions []*workflow.Definition
	for _, w := range e.Catalog.Newest(org.ID) {
		definitions = append(definitions, w.Def)
	}
	traffic, deadline := simulate.NewTraffic(definitions), time.Now().Add(maxReading)
	var tasks, unfit int
	for arrival, err := range e.Arrivals(org, since) {
		if err != nil || ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
		if tasks += arrival.Tasks; result.Runs == maxTrialRuns || tasks > maxTrialTasks || time.Now().After(deadline) {
			result.Notes = append(result.Notes, "Only the first runs of that time are replayed; `weir simulate` takes them all.")
			break
		}
		text, _ := json.Marshal(arrival) // it was read from JSON
		if traffic.Add(value.Trusted(text)) == nil {
			result.Runs++
		} else {
			unfit++
		}
	}
	if unfit > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("Left out are %d runs whose inputs do not fit their workflow's newest version.", unfit))
	}
	return traffic, nil
}

// forecast counts a report's times from an origin, since each report rounds its own.
func forecast(r *simulate.Report, origin time.Time) *client.Forecast {
	seconds := func(s simulate.Seconds) float64 { return time.Duration(s).Round(time.Millisecond).Seconds() }
	offset := simulate.Seconds(r.Origin.Sub(origin))
	f := &client.Forecast{
		Refused: r.Refused, PeakBacklog: r.PeakBacklog, MedianWait: seconds(r.Wait.Median), LongestWait: seconds(r.Wait.Longest),
		Done: seconds(offset + r.End), Limits: map[string]client.TaskWaits{}, Backlog: []client.BacklogStep{{At: seconds(offset)}},
	}
	for _, limit := range r.Limits {
		f.Limits[limit.Name] = client.TaskWaits{Median: seconds(limit.Wait.Median), Longest: seconds(limit.Wait.Longest)}
	}
	for _, step := range r.Steps {
		f.Backlog = append(f.Backlog, client.BacklogStep{At: seconds(offset + step.At + r.Bucket), Waiting: step.Waiting})
	}
	return f
}
