package main

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/trial"
)

// onSchedule makes a request at every interval until during returns. Each is timed from
// when it was due: clients that waited their turn would hide a stall in one sample.
func onSchedule(ctx context.Context, interval time.Duration, request func(ctx context.Context, n int) error, during func(context.Context) error) ([]time.Duration, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2000) // bounds the connections to a server that has stalled
	going, stop := context.WithCancel(ctx)
	defer stop()
	group.Go(func() error {
		defer stop()
		return during(ctx)
	})
	var mu sync.Mutex
	var latencies []time.Duration
	for n, began := 0, time.Now(); n == 0 || going.Err() == nil; n++ {
		due := began.Add(time.Duration(n) * interval)
		time.Sleep(time.Until(due))
		group.Go(func() error {
			err := request(ctx, n)
			mu.Lock()
			defer mu.Unlock()
			latencies = append(latencies, time.Since(due))
			return err
		})
	}
	err := group.Wait()
	return latencies, err
}

// timeOthers starts and awaits 200 runs a second until during returns.
func (w *weir) timeOthers(ctx context.Context, program trial.Program, during func(context.Context) error) ([]time.Duration, error) {
	return onSchedule(ctx, time.Second/200, func(ctx context.Context, n int) error {
		return program.Run(ctx, w, mock.Number{N: n})
	}, during)
}

// inParallel does a job for each number below count, with so many at once.
func inParallel(ctx context.Context, clients, count int, job func(ctx context.Context, n int) error) error {
	group, jobs := errgroup.WithContext(ctx)
	group.SetLimit(clients)
	for n := 0; n < count && jobs.Err() == nil; n++ {
		group.Go(func() error { return job(jobs, n) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
