package main

import (
	"context"

	"github.com/weir/weir/bench/internal/stats"
	"github.com/weir/weir/bench/internal/trial"
)

// measureScripts is an ordinary trial of runs that are one small script each.
func measureScripts(ctx context.Context, b *bench, _ string) ([]finding, error) {
	const target = 2000
	alone := *b
	alone.engines = []engine{weirEngine}
	c, err := alone.compare(ctx, workload{name: "scripts", program: trial.Program{Name: "script", Steps: 1}})
	if err != nil {
		return nil, err
	}
	rates := c.rounds(weirEngine.name, c.figure)
	return []finding{{"small scripts a second", spread(rates), figure(target), stats.Median(rates) >= target}}, nil
}
