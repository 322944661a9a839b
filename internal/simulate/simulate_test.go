package simulate

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/inputs"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/workflow"
)

var (
	standard = Limits{Plan: plan.Standard}
	paid     = Limits{Plan: plan.Builtin["paid"]}
	trial    = Limits{Plan: plan.Builtin["trial"]}
)

func read(text string, definitions ...*workflow.Definition) (*Traffic, error) {
	traffic, reader := NewTraffic(definitions), inputs.NewReader(strings.NewReader(text), "arrivals")
	for {
		doc, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return traffic, nil
		}
		if err == nil {
			err = traffic.Add(doc)
		}
		if err != nil {
			return nil, err
		}
	}
}

func replay(t testing.TB, text string, limits Limits, bucket time.Duration) *Report {
	t.Helper()
	traffic, err := read(text)
	if err != nil {
		t.Fatal(err)
	}
	report, err := Run(traffic, limits, bucket)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestWorkedExamplesReadOffMinuteByMinute(t *testing.T) {
	for _, c := range []struct {
		limits     Limits
		runs, peak int64
		wait       string
		byMinute   map[int]int64
	}{
		{paid, 500, 450, "{4m 9m 9m}", map[int]int64{0: 50, 1: 50, 2: 50, 3: 50, 4: 50, 5: 50, 6: 50, 7: 50, 8: 50, 9: 50}},
		{trial, 100, 80, "{2m 22m 22m}", map[int]int64{0: 20, 1: 20, 2: 10, 20: 20, 21: 20, 22: 10}},
	} {
		for _, at := range []string{"0", "2027-03-01T09:00:17Z"} {
			r := replay(t, fmt.Sprintf("at,count\n%s,%d", at, c.runs), c.limits, 0)
			got := map[int]int64{}
			for _, s := range r.Steps {
				got[int(time.Duration(s.At)/time.Minute)] = s.Started
			}
			if !maps.Equal(got, c.byMinute) || r.PeakBacklog != c.peak || r.Refused != 0 || fmt.Sprint(r.Wait) != c.wait {
				t.Errorf("from %s:\n%s", at, r.Text())
			}
		}
	}
}

func TestFullBufferRefusesTheFloodButNotARunThatCanStart(t *testing.T) {
	const want = `Plan trial: runs 50/20m, runsPerSource 20/1m, buffer 100, stepRate 30/1m
Task rate limit: none

TIME     ARRIVED  REFUSED  STARTED                    WAITING
0:00:00      122        1       50  ████████████████       71  ████████████████
...
0:20:00        0        0       50  ████████████████       21  ████▊
...
0:40:00        0        0       21  ██████▊                 0

SOURCE     ARRIVED  REFUSED  STARTED  PEAK BACKLOG  MEDIAN WAIT  P99  LONGEST
loud           121        1      120           100          20m  40m      41m
"\x1b[2J"        1        0        1             0           0s   0s       0s
(all)          122        1      121           100          20m  40m      41m

All is done at 0:41:00.
The full buffer refused 1 of 122 runs (429); they are not tried again here.
`
	unsorted := `[{"at": 1, "source": "\u001b[2J"}, {"at": 0, "source": "loud", "count": 121}]`
	if got := replay(t, unsorted, trial, 10*time.Minute).Text(); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestOnlyTheHeadOfTheLineCompetesWithRunsUnderWay(t *testing.T) {
	// The permits go to a1 a2 b1 c1 b2 d1 c2 d2, 1.01 s apart.
	r := replay(t, `{"at": 0, "count": 4, "tasks": 2}`, Limits{Plan: plan.Standard, TaskRate: flow.Rate{Limit: 1, Period: time.Second}}, 0)
	if got := fmt.Sprint(r.Wait, r.RunTime, r.End, r.PeakBacklog); got != "{2s 5.1s 5.1s} {2s 3s 3s} 7.1s 3" {
		t.Errorf("waits, run times, end and peak are %s", got)
	}
}

func TestUnderATaskRateLimitEveryRunNeedsTheBuffer(t *testing.T) {
	r := replay(t, `{"at": 0, "count": 600}`, Limits{Plan: paid.Plan, TaskRate: flow.Rate{Limit: 100, Period: time.Second}}, 0)
	if r.Started != 501 || r.PeakBacklog != 500 {
		t.Errorf("got\n%s", r.Text())
	}
}

func TestStepRateAndRunTimeBoundARun(t *testing.T) {
	for _, rate := range []flow.Rate{{}, {Limit: 1_000_000, Period: time.Second}} {
		for tasks, want := range map[int]string{30: "0s 0", 31: "1m0s 0", 100: "3m0s 0", 43_200: "23h59m0s 0", 43_201: "24h0m0s 1"} {
			r := replay(t, fmt.Sprintf(`{"at": 0, "tasks": %d}`, tasks), Limits{Plan: paid.Plan, TaskRate: rate}, 0)
			if got := fmt.Sprint(time.Duration(r.RunTime.Longest).Round(time.Second), r.OutOfTime); got != want {
				t.Errorf("%d tasks at %v: run time and faults are %s, want %s", tasks, rate, got, want)
			}
		}
	}
}

func TestEveryArrivalIsAccountedForWithinTheLimits(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		var total int64
		for range 60 {
			count := 1 + r.Int64N(60)
			total += count
			fmt.Fprintf(&text, `{"at": %d, "source": "s%d", "count": %d, "tasks": %d}`+"\n", r.IntN(600), r.IntN(6), count, 1+r.IntN(35))
		}
		report := replay(t, text.String(), Limits{Plan: paid.Plan, TaskRate: flow.Rate{Limit: 30 * r.Int64N(4), Period: time.Second}}, time.Second)
		check := func(o Outcome, limit int64) {
			for i, from := range o.Steps {
				var n int64
				for _, s := range o.Steps[i:] {
					if s.At-from.At < Seconds(time.Minute) {
						n += s.Started
					}
				}
				if n > limit || from.Waiting > o.PeakBacklog || o.PeakBacklog > 500 || o.Arrived != o.Started+o.Refused {
					t.Fatalf("seed %d: %d starts in the minute from %v:\n%s", seed, n, from.At, report.Text())
				}
			}
		}
		check(report.Outcome, 200)
		for _, s := range report.Sources {
			check(s.Outcome, 50)
			total -= s.Arrived
		}
		if total != 0 {
			t.Fatalf("seed %d: %d arrivals are missing", seed, total)
		}
	}
}

func TestWhatCannotBeSimulatedIsRefused(t *testing.T) {
	yearly := Limits{Plan: plan.Standard, TaskRate: flow.Rate{Limit: 1, Period: 365 * 24 * time.Hour}}
	for text, want := range map[string]string{
		"":                         "no arrivals",
		`{"at": 0, "count": 1000}`: "more than a century",
		`{"at": 0, "count": 1000, "tasks": 1000000}`: "at most 100000000",
	} {
		traffic, _ := read(text)
		if _, err := Run(traffic, yearly, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}

// BenchmarkDayOfAMillionArrivals includes reading the file, which is not sorted.
func BenchmarkDayOfAMillionArrivals(b *testing.B) {
	var text strings.Builder
	r, day := rand.New(rand.NewPCG(1, 0)), time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	for range 1_000_000 {
		at := day.Add(time.Duration(r.Int64N(int64(24 * time.Hour))))
		fmt.Fprintf(&text, `{"at":%q,"source":"s%d","workflow":"ops/fix","tasks":5}`+"\n", at.Format(time.RFC3339Nano), r.IntN(1+r.IntN(1000)))
	}
	busy := *paid.Plan
	busy.Runs.Limit, busy.RunsPerSource.Limit, busy.Buffer = 690, 4, plan.None
	for name, limits := range map[string]Limits{
		"standard": standard, "paid": paid, "quotas-and-task-rate": {Plan: &busy, TaskRate: flow.Rate{Limit: 55, Period: time.Second}},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				replay(b, text.String(), limits, 0).Text()
			}
		})
	}
}
