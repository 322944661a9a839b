package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/stats"
	"github.com/weir/weir/bench/internal/trial"
)

// hogs are the workflows that must fault without delaying others.
var hogs = []struct{ workflow, what string }{
	{"script-spin", "a script spins"},
	{"script-hog", "a script hogs memory"},
	{"jq-spin", "an expression spins"},
	{"jq-hog", "an expression hogs memory"},
}

func measureIsolation(ctx context.Context, b *bench, dir string) (found []finding, err error) {
	for _, hog := range hogs {
		f, err := b.besideHog(ctx, dir, hog.workflow)
		if err != nil {
			return found, fmt.Errorf("while %s: %w", hog.what, err)
		}
		f.what = "other runs' p99 while " + hog.what
		found = append(found, f)
	}
	return found, nil
}

// besideHog times runs of effects on a new server, first alone and then while
// one hog after another runs until it faults.
func (b *bench) besideHog(ctx context.Context, parent, hog string) (finding, error) {
	const target = 50 * time.Millisecond
	dir, err := os.MkdirTemp(parent, hog+"-")
	if err != nil {
		return finding{}, err
	}
	service := mock.Start(nil)
	defer service.Close()
	w, err := b.serveWeir(ctx, dir, service.Address(), nil, trial.Effects.Name, hog)
	if err != nil {
		return finding{}, err
	}
	defer w.Kill()

	alone, err := w.timeOthers(ctx, func(ctx context.Context) error { return pause(ctx, b.warmup) })
	if err != nil {
		return finding{}, err
	}
	var last run
	faults := 0
	beside, err := w.timeOthers(ctx, func(ctx context.Context) (err error) {
		ctx, cancel := context.WithTimeout(ctx, b.duration+2*time.Minute)
		defer cancel()
		for began := time.Now(); err == nil && time.Since(began) < b.duration; faults++ {
			if last, err = w.finish(ctx, hog, mock.Number{}); err == nil {
				err = last.expect("faulted")
			}
		}
		return err
	})
	if err != nil {
		return finding{}, err
	}
	log.Printf("%s faulted with %s", hog, last.Error)
	used, err := proc.Used(w.PID())
	if err != nil {
		return finding{}, err
	}
	p99 := stats.Percentile(beside, 99)
	return finding{
		figure: fmt.Sprintf("%s ms (alone: %s ms; faults: %d; peak RSS: %s MiB)",
			figure(millis(p99)), figure(millis(stats.Percentile(alone, 99))), faults, figure(used.PeakMiB)),
		target: fmt.Sprintf("under %g ms", millis(target)), met: p99 < target,
	}, service.Expect((len(alone) + len(beside)) * trial.Effects.Calls)
}

// timeOthers starts 200 runs a second until during returns. Each is timed from
// when it was due: clients that waited their turn would hide a stall in one sample.
func (w *weir) timeOthers(ctx context.Context, during func(context.Context) error) ([]time.Duration, error) {
	const interval = time.Second / 200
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
			err := trial.Effects.Run(ctx, w, mock.Number{N: n})
			mu.Lock()
			defer mu.Unlock()
			latencies = append(latencies, time.Since(due))
			return err
		})
	}
	err := group.Wait()
	return latencies, err
}
