package simulate

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/workflow"
)

func governed(t *testing.T, settings, uses, arrivals string, limits Limits) *Report {
	t.Helper()
	d, err := workflow.Compile(fmt.Appendf(nil, `
document: {dsl: 1.0.3, namespace: a, name: b, version: 1.0.0, metadata: {weir: {%s}}}
use: {functions: {f: {wait: PT1S, metadata: {weir: {limits: [%s]}}}}}
do: [{first: {call: f}}, {second: {call: f}}]`, settings, uses))
	if err != nil {
		t.Fatal(err)
	}
	traffic, err := read(arrivals, d)
	if err != nil {
		t.Fatal(err)
	}
	report, err := Run(traffic, limits, 0)
	if err != nil {
		t.Fatalf("%v, under %s and %s", err, settings, uses)
	}
	return report
}

func TestWhatDecidesWhenARunStarts(t *testing.T) {
	const three = "at,host,duration\n0,a,10\n1,a,10\n2,b,10\n3,a,10"
	for _, c := range []struct {
		settings, arrivals string
		started            int64
		longest, end       string
		cancelled          map[string]int64
	}{
		{"concurrency: {key: .host, limit: 1}", three, 4, "17s", "30s", nil},
		{"concurrency: {limit: 2}", three, 4, "8s", "21s", nil},
		{"concurrency: {key: .host, limit: 1, whenFull: skip}", three, 2, "0s", "12s", map[string]int64{"skipped": 2}},
		{"concurrency: {key: .host, limit: 1, whenFull: replace}", three, 4, "0s", "13s", map[string]int64{"replaced": 2}},
		{"concurrency: {key: .host, limit: 1}, expire: PT12S", three, 3, "9s", "20s", map[string]int64{"expired": 1}},
		{"debounce: {key: .host, period: PT5S}", three, 2, "5s", "18s", map[string]int64{"debounced": 2}},
		{"debounce: {period: PT3S, maxWait: PT5S}", "at\n0\n2\n4\n6", 2, "3s", "9s", map[string]int64{"debounced": 2}},
	} {
		r := governed(t, c.settings, "", c.arrivals, standard)
		if r.Started != c.started || r.Wait.Longest.String() != c.longest || r.End.String() != c.end || !maps.Equal(r.Cancelled, c.cancelled) {
			t.Errorf("%s:\n%s", c.settings, r.Text())
		}
	}
}

func TestPriorityGoesFirstUntilWaitingHasMadeUpForIt(t *testing.T) {
	const arrivals = "at,p,duration\n0,5,1h\n1m,5,1m\n2m,6,1m\n10m,6,1m"
	r := governed(t, "priority: .p, concurrency: {limit: 1}", "", arrivals, Limits{Plan: plan.Standard, Ageing: 5 * time.Minute})
	if got := fmt.Sprint(r.Priorities); got != "[{6 2 {52m 58m 58m}} {5 2 {0s 1h 1h}}]" {
		t.Error(got)
	}
}

func TestNamedLimitsHoldEachCallOfAFunction(t *testing.T) {
	limits := Limits{Plan: plan.Standard, Named: map[string]flow.Limit{"api": {Rate: flow.Rate{Limit: 10, Period: time.Second}}, "site": {Concurrency: 2}}}
	r := governed(t, "", "api", "at,count\n0,100", limits)
	if end := time.Duration(r.End); r.Limits[0].Tasks != 200 || end < 19900*time.Millisecond || end > 20400*time.Millisecond {
		t.Error(r.Text())
	}
	if r := governed(t, "", "{name: site, key: .site}", "AT,COUNT,SITE,DURATION\n0,10,a,4\n0,10,b,4", limits); r.End.String() != "20s" || r.Notes != nil {
		t.Error(r.Text())
	}
	if r := governed(t, "", "{name: site, key: .site}", "at,count,duration\n0,20,4", limits); r.End.String() != "40s" || !strings.Contains(r.Text(), "share one key") {
		t.Error(r.Text())
	}
}

func TestEveryRunIsAccountedForUnderAnyMix(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 6))
		oneOf := func(options ...string) string { return options[r.IntN(len(options))] }
		settings := fmt.Sprintf("priority: .p, concurrency: [{key: .k, limit: %d, whenFull: %s}, {limit: 3}]%s%s", 1+r.IntN(2),
			oneOf("queue", "skip", "replace"), oneOf("", ", expire: PT5S"), oneOf("", ", debounce: {key: .k, period: PT1S, maxWait: PT2S}"))
		limits := []Limits{standard, trial}[r.IntN(2)]
		limits.TaskRate = flow.Rate{Limit: r.Int64N(3), Period: time.Second}
		limits.Named = map[string]flow.Limit{"api": {Rate: flow.Rate{Limit: 3, Period: time.Second}}, "site": {Concurrency: 1}}
		arrivals := "at,p,k,duration,source,count"
		for range 60 {
			arrivals += fmt.Sprintf("\n%d,%d,%d,%d,%s,%d", r.IntN(40), 1+r.IntN(9), r.IntN(4), r.IntN(4), oneOf("a", "b"), 1+r.IntN(2))
		}
		report := governed(t, settings, oneOf("", "api", "{name: api, cost: '${ (.k | tonumber) % 3 + 1 }'}, {name: site, key: .k}"), arrivals, limits)
		if report.Arrived != report.Started+report.Refused+report.Dropped || report.Steps[len(report.Steps)-1].Waiting != 0 {
			t.Fatalf("seed %d:\n%s", seed, report.Text())
		}
	}
}
