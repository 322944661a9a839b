package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/bench/internal/stats"
	"github.com/weir/weir/bench/internal/trial"
)

// measureNeighbour times a quiet org's runs, first alone and then from a flood's first batch to its last run's end.
func measureNeighbour(ctx context.Context, b *bench, dir string) ([]finding, error) {
	const target, checked = 25 * time.Millisecond, 1000
	count := b.sized(1_000_000)
	w, err := b.serveWeir(ctx, dir, "", nil)
	if err != nil {
		return nil, err
	}
	defer w.Kill()
	if err := errors.Join(w.addOrg(ctx, "quiet", "standard"), w.addOrg(ctx, "loud", "standard")); err != nil {
		return nil, err
	}
	quiet, loud := w.in("quiet"), w.in("loud")

	alone, err := quiet.timeOthers(ctx, trial.Steps, func(ctx context.Context) error { return pause(ctx, b.warmup) })
	if err != nil {
		return nil, err
	}
	var ids []string
	began := time.Now()
	beside, err := quiet.timeOthers(ctx, trial.Steps, func(ctx context.Context) (err error) {
		if ids, err = loud.submit(ctx, trial.Steps.Name, 0, count); err != nil {
			return err
		}
		return loud.drain(ctx, count)
	})
	if err != nil {
		return nil, err
	}
	f := p99Under(fmt.Sprintf("a quiet org's p99 while another floods %d runs", count), beside, target)
	f.figure += fmt.Sprintf(" (p50: %s ms; p99 alone: %s ms; the flood took %s s)",
		figure(millis(stats.Median(beside))), figure(millis(stats.Percentile(alone, 99))), figure(time.Since(began).Seconds()))
	for n := 0; n < count && err == nil; n += max(1, count/checked) {
		err = loud.check(ctx, trial.Steps, n, ids[n])
	}
	return []finding{f}, err
}
