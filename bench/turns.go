package main

import (
	"context"
	"fmt"

	"github.com/weir/weir/bench/internal/stats"
	"github.com/weir/weir/bench/internal/trial"
)

// A contender is a server that is compared with another.
type contender interface {
	trial.Engine
	PID() int
}

// A contest is the median ratio of the first server's rate to the second's.
type contest struct {
	ratio float64
	text  string
	runs  int // on both
}

// byTurns drives two servers by short turns, so that both meet the same machine.
func (b *bench) byTurns(ctx context.Context, turn trial.Trial, servers [2]contender) (c contest, err error) {
	var rates [2][]float64
	var peak [2]float64
	for pair := range 2 * b.rounds {
		for _, i := range []int{pair % 2, 1 - pair%2} {
			result, err := turn.Measure(ctx, servers[i], servers[i].PID())
			if err != nil {
				return c, err
			}
			rates[i], peak[i], c.runs = append(rates[i], result.PerSecond), result.PeakMiB, c.runs+result.Total
		}
	}
	ratios := stats.Ratios(rates[0], rates[1])
	c.ratio, c.text = stats.Median(ratios), fmt.Sprintf("%s; %s/s and %s/s; peak RSS: %s and %s MiB", spread(ratios),
		figure(stats.Median(rates[0])), figure(stats.Median(rates[1])), figure(peak[0]), figure(peak[1]))
	return c, nil
}
