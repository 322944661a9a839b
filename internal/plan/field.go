package plan

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/value"
)

// The most that the compiler takes, whatever the plan.
const (
	MaxSteps      = 20_000
	MaxScriptSize = 2 << 20
)

// Fields names a plan's limits, in the order in which they are shown.
func Fields() []string {
	var names []string
	for _, f := range new(Plan).fields() {
		names = append(names, f.name)
	}
	return names
}

// Limits spells each of the plan's limits.
func (p *Plan) Limits() map[string]client.PlanLimit {
	limits := map[string]client.PlanLimit{}
	for _, f := range p.fields() {
		limits[f.name] = f.get()
	}
	return limits
}

// A field reads and writes one limit of one plan, as users spell it.
type field struct {
	name string
	// allowed completes "must be".
	allowed string
	get     func() client.PlanLimit
	set     func(client.PlanLimit) bool
}

func (p *Plan) fields() []field {
	return []field{
		rate("creates", &p.Creates),
		rate("runs", &p.Runs),
		rate("runsPerSource", &p.RunsPerSource),
		count("buffer", &p.Buffer, 0, 1e12),
		count("steps", &p.Steps, 1, MaxSteps),
		duration("runTime", &p.RunTime),
		rate("stepRate", &p.StepRate),
		size("stepOutputsSize", &p.StepOutputsSize, 1, 1<<40),
		size("outputSize", &p.OutputSize, 1, value.MaxSize),
		size("actionInputSize", &p.ActionInputSize, 1, value.MaxSize),
		size("actionOutputSize", &p.ActionOutputSize, 1, value.MaxSize),
		size("scriptSize", &p.ScriptSize, 0, MaxScriptSize),
		rate("emails", &p.Emails),
		count("iterations", &p.Iterations, 1, 1e9),
	}
}

func bind[T comparable](name, allowed string, to *T, none T, parse func(string) (T, bool), spell func(T) string) field {
	get := func() client.PlanLimit {
		if *to == none {
			return client.NoLimit
		}
		return client.PlanLimit(spell(*to))
	}
	return field{name, allowed, get, func(q client.PlanLimit) (ok bool) {
		if *to, ok = none, true; q != client.NoLimit {
			*to, ok = parse(strings.TrimSpace(string(q)))
		}
		return ok
	}}
}

// rate refuses 0, which could mean "none allowed" as well as "no limit", and a
// bare count, since the periods of quotas run from a minute to a day.
func rate(name string, to *flow.Rate) field {
	return bind(name, "a count of 1 or more for a period of 1s to 365d, such as 200/1m", to, flow.Rate{}, func(text string) (flow.Rate, bool) {
		limit, seconds, err := config.ParseRate(text)
		return flow.Rate{Limit: int64(limit), Period: time.Duration(seconds) * time.Second}, err == nil && limit > 0 && strings.Contains(text, "/")
	}, flow.Rate.String)
}

// duration is spelt like the period of a rate.
func duration(name string, to *time.Duration) field {
	return bind(name, "whole seconds from 1s to 365d with a unit, such as 24h", to, 0, func(text string) (time.Duration, bool) {
		_, seconds, err := config.ParseRate("1/" + text)
		return time.Duration(seconds) * time.Second, err == nil
	}, flow.Spell)
}

func count(name string, to *Count, least, most Count) field {
	return bind(name, fmt.Sprintf("a whole number from %d to %d, without separators", least, most), to, None, func(text string) (Count, bool) {
		n, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64)
		return Count(n), err == nil && least <= Count(n) && Count(n) <= most
	}, func(n Count) string { return strconv.FormatInt(int64(n), 10) })
}

func size(name string, to *Size, least, most Size) field {
	return bind(name, fmt.Sprintf("a size from %v to %v, such as 500KiB", least, most), to, None, func(text string) (Size, bool) {
		number := strings.TrimRightFunc(text, unicode.IsLetter)
		switch unit := strings.ToLower(text[len(number):]); unit {
		case "k", "kb", "m", "mb", "g", "gb", "t", "tb":
			text = number + unit[:1] + "ib"
		}
		n, err := humanize.ParseBytes(text)
		// The library drops commas, which would make 1,5MB fifteen.
		return Size(n), err == nil && uint64(least) <= n && n <= uint64(most) && !strings.Contains(text, ",")
	}, Size.String)
}
