package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/stats"
	"github.com/weir/weir/bench/internal/trial"
)

// measureLoop shows whether an iteration costs more in a longer loop.
func measureLoop(ctx context.Context, b *bench, dir string) ([]finding, error) {
	const times, tolerance = 10, 12
	calls := b.sized(2000)
	var short, long []float64
	for range b.rounds {
		first, err := b.timeLoop(ctx, dir, calls)
		if err != nil {
			return nil, err
		}
		second, err := b.timeLoop(ctx, dir, times*calls)
		if err != nil {
			return nil, err
		}
		short, long = append(short, first.Seconds()), append(long, second.Seconds())
	}
	ratio := stats.Median(stats.Ratios(long, short))
	return []finding{{
		fmt.Sprintf("a loop of %d calls, against one of %d", times*calls, calls),
		fmt.Sprintf("%sx (%s s and %s s)", figure(ratio), figure(stats.Median(long)), figure(stats.Median(short))),
		fmt.Sprintf("%dx, up to %dx", times, tolerance), ratio <= tolerance,
	}}, nil
}

// timeLoop runs one loop on a new store, after a short one to warm up.
func (b *bench) timeLoop(ctx context.Context, parent string, calls int) (took time.Duration, err error) {
	dir, err := os.MkdirTemp(parent, "loop-")
	if err != nil {
		return 0, err
	}
	service := mock.Start(nil)
	defer service.Close()
	w, err := b.serveWeir(ctx, dir, service.Address(), nil, "loop")
	if err != nil {
		return 0, err
	}
	defer w.Kill()
	warmup := b.sized(500)
	for _, length := range []int{warmup, calls} {
		loop, in := trial.Program{Name: "loop", Steps: length}, mock.Number{N: length}
		began := time.Now()
		if err := loop.Run(ctx, w, in); err != nil {
			return 0, err
		}
		took = time.Since(began)
	}
	return took, service.Expect(warmup + calls)
}
