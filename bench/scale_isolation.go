package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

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

	alone, err := w.timeOthers(ctx, trial.Effects, func(ctx context.Context) error { return pause(ctx, b.warmup) })
	if err != nil {
		return finding{}, err
	}
	var last run
	faults := 0
	beside, err := w.timeOthers(ctx, trial.Effects, func(ctx context.Context) (err error) {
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
	f := p99Under("", beside, target)
	f.figure += fmt.Sprintf(" (alone: %s ms; faults: %d; peak RSS: %s MiB)", figure(millis(stats.Percentile(alone, 99))), faults, figure(used.PeakMiB))
	return f, service.Expect((len(alone) + len(beside)) * trial.Effects.Calls)
}
