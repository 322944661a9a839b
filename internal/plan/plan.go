// Package plan holds the limits that an org lives under.
package plan

import (
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/flow"
)

// A Plan is immutable once made.
type Plan struct {
	Name string

	Creates, Runs, RunsPerSource, StepRate, Emails flow.Rate
	Buffer, Steps, Iterations                      Count
	RunTime                                        time.Duration // 0 for none

	StepOutputsSize, OutputSize, ActionInputSize, ActionOutputSize, ScriptSize Size
}

// None lifts a Count or a Size.
const None = -1

// A Count is a limit on a number of things.
type Count int64

// Exceeded reports whether n is over the limit.
func (c Count) Exceeded(n int) bool { return c != None && int64(n) > int64(c) }

// A Size is a limit in bytes.
type Size int64

// Exceeded reports whether n bytes are over the limit.
func (s Size) Exceeded(n int) bool { return Count(s).Exceeded(n) }

// String spells the size exactly, in the largest unit that divides it.
func (s Size) String() string { return config.SpellSize(int64(s)) }

// Quotas returns the limits on starting runs.
func (p *Plan) Quotas() flow.Quotas {
	return flow.Quotas{Runs: p.Runs, PerSource: p.RunsPerSource, Buffer: int64(p.Buffer)}
}

// Standard is the default plan. It sets no rate, so a new user is never slowed
// by a quota that they did not ask for.
var Standard = &Plan{
	Name: "standard", Buffer: 5_000_000, Steps: 2000, Iterations: 100_000,
	StepOutputsSize: None, OutputSize: 15 << 20, ActionInputSize: 15 << 20, ActionOutputSize: 15 << 20, ScriptSize: 256 << 10,
}

// Builtin holds the plans that need no definition.
var Builtin = map[string]*Plan{
	"standard": Standard,
	"paid":     metered("paid", 500, flow.Rate{Limit: 200, Period: time.Minute}, 50, 500),
	"trial":    metered("trial", 20, flow.Rate{Limit: 50, Period: 20 * time.Minute}, 20, 100),
}

// metered has the figures of Datadog Workflow Automation.
func metered(name string, creates int64, runs flow.Rate, perSource int64, buffer Count) *Plan {
	perMinute := func(n int64) flow.Rate { return flow.Rate{Limit: n, Period: time.Minute} }
	return &Plan{
		Name: name, Creates: perMinute(creates), Runs: runs, RunsPerSource: perMinute(perSource), Buffer: buffer,
		StepRate: perMinute(30), Emails: flow.Rate{Limit: 10_000, Period: 24 * time.Hour},
		Steps: 100, Iterations: 2000, RunTime: 24 * time.Hour,
		StepOutputsSize: 150 << 20, OutputSize: 500 << 10, ActionInputSize: 15 << 20, ActionOutputSize: 15 << 20, ScriptSize: 10 << 10,
	}
}
