package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/stats"
	"github.com/weir/weir/bench/internal/trial"
)

// The soak's load is steady, so that a level that rises is Weir's doing.
const (
	soakClients = 50
	soakPace    = 100 * time.Millisecond
	soakSamples = 120
)

// soakProgram makes one call, and has a child with the steps of trial.Steps.
var soakProgram = trial.Program{Name: "soak", Steps: 1 + trial.Steps.Steps, Calls: 1}

// A level is something that must stop growing.
type level struct {
	what, metric, file string
	unit               float64
	// slack is how much it may rise besides a tenth, in its unit.
	slack   float64
	samples []float64
}

func measureSoak(ctx context.Context, b *bench, dir string) ([]finding, error) {
	service := mock.Start(nil)
	defer service.Close()
	w, err := b.serveWeir(ctx, dir, service.Address(), nil, trial.Steps.Name, soakProgram.Name)
	if err != nil {
		return nil, err
	}
	defer w.Kill()
	keep := max(b.soak/20, time.Second).Round(time.Second).String()
	if err := w.api.Put(ctx, "/v1/orgs/default", map[string]string{"retention": keep, "faultedRetention": keep}); err != nil {
		return nil, err
	}
	levels := []*level{
		{what: "resident memory, MiB", metric: "weir_process_resident_memory_bytes", unit: 1 << 20, slack: 4},
		{what: "goroutines", metric: "weir_go_goroutines", unit: 1, slack: 20},
		{what: "open files", metric: "weir_process_open_fds", unit: 1, slack: 10},
		{what: "database, MiB", file: "weir.db", unit: 1 << 20, slack: 1},
		{what: "write-ahead log, MiB", file: "weir.db-wal", unit: 1 << 20, slack: 16},
	}

	loading, stop := context.WithCancel(ctx)
	var clients sync.WaitGroup
	var runs atomic.Int64
	failures := make([]error, soakClients)
	for i := range failures {
		clients.Go(func() {
			for pace := time.Tick(soakPace); loading.Err() == nil; <-pace {
				if failures[i] = w.soakOnce(ctx, int(runs.Add(1))); failures[i] != nil {
					stop()
				}
			}
		})
	}
	for n := 0; n < soakSamples && err == nil && pause(loading, b.soak/soakSamples) == nil; n++ {
		err = w.sample(ctx, filepath.Join(dir, "data"), levels)
	}
	stop()
	clients.Wait()
	if err := errors.Join(err, errors.Join(failures...), ctx.Err(), service.Expect(int(runs.Load()))); err != nil {
		return nil, err
	}
	return judgeLevels(fmt.Sprintf("%d runs and their children in %v, kept for %s", runs.Load(), b.soak, keep), levels)
}

func (w *weir) soakOnce(ctx context.Context, n int) error {
	in := mock.Number{N: n}
	r, err := w.finish(ctx, soakProgram.Name, in)
	switch {
	case err != nil:
		return err
	case n%10 == 0:
		return r.expect("faulted")
	}
	return errors.Join(r.expect("completed"), soakProgram.Check(in, r.Output))
}

func (w *weir) sample(ctx context.Context, data string, levels []*level) error {
	var metrics []byte
	if err := w.api.Get(ctx, "/metrics", &metrics); err != nil {
		return err
	}
	for _, l := range levels {
		var value float64
		if l.file != "" {
			info, err := os.Stat(filepath.Join(data, l.file))
			if err != nil {
				return err
			}
			value = float64(info.Size())
		} else {
			_, rest, _ := strings.Cut(string(metrics), "\n"+l.metric+" ")
			if _, err := fmt.Sscan(rest, &value); err != nil {
				return fmt.Errorf("reading %s from /metrics: %w", l.metric, err)
			}
		}
		l.samples = append(l.samples, value/l.unit)
	}
	return nil
}

// judgeLevels holds the median of the last quarter against that of the second. The first is for filling up.
func judgeLevels(load string, levels []*level) (found []finding, err error) {
	for _, l := range levels {
		quarter := len(l.samples) / 4
		early, late := stats.Median(l.samples[quarter:2*quarter]), stats.Median(l.samples[3*quarter:])
		most := early*1.1 + l.slack
		found = append(found, finding{load + ": " + l.what, figure(early) + ", then " + figure(late), "at most " + figure(most), late <= most})
		if late > most {
			err = errors.Join(err, fmt.Errorf("%s did not level off: %s, then %s", l.what, figure(early), figure(late)))
		}
	}
	return found, err
}
