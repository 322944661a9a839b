package main

import (
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/bench/internal/trial"
)

func TestSummary(t *testing.T) {
	effects, latency := workloads[0], workloads[2]
	for _, c := range []struct {
		name       string
		comparison comparison
		want       string
	}{
		{
			"the lead is the median of ratios, though the medians' ratio would pass",
			comparison{effects, map[string][]trial.Result{
				"weir":    {{PerSecond: 200}, {PerSecond: 600}, {PerSecond: 800}},
				"restate": {{PerSecond: 100}, {PerSecond: 150}, {PerSecond: 400}},
			}},
			"| effects, runs/s | 600 | 150 | 2.00x | 3x Restate | **no** |",
		},
		{
			"less latency is a lead",
			comparison{latency, map[string][]trial.Result{"weir": {{P50: time.Millisecond}}, "dbos": {{P50: 5 * time.Millisecond}}}},
			"| latency, ms at p50 | 1.00 | 5.00 | 5.00x | 4x DBOS | yes |",
		},
		{
			"without the rival, only memory is judged",
			comparison{effects, map[string][]trial.Result{"weir": {{PerSecond: 500, PeakMiB: 120}}}},
			"| effects, runs/s | 500 |  | 3x Restate |  |\n| effects, peak RSS in MiB | 120 |  | under 100 | **no** |",
		},
	} {
		var compared []engine
		for _, e := range engines {
			if c.comparison.results[e.name] != nil {
				compared = append(compared, e)
			}
		}
		if got := comparisonTables(compared, []comparison{c.comparison}); !strings.Contains(got, c.want) {
			t.Errorf("%s: want %s in %s", c.name, c.want, got)
		}
	}
}
