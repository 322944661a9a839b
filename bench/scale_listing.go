package main

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/bench/internal/stats"
	"github.com/weir/weir/bench/internal/trial"
	"github.com/weir/weir/client"
)

// The oldest few runs differ from all the others, so a filter for them has the most to pass over.
const rare = 7

var listings = []struct {
	what   string
	filter client.RunFilter
	want   int
}{
	{"the newest", client.RunFilter{}, 100},
	{"a status that none has", client.RunFilter{Status: "faulted"}, 0},
	{"a rare workflow", client.RunFilter{Workflow: "bench/count"}, rare},
	{"a rare source", client.RunFilter{Source: "rare"}, rare},
	{"a common workflow with a rare source", client.RunFilter{Workflow: "bench/steps", Source: "rare"}, 0},
	{"a common workflow with a status that none has", client.RunFilter{Workflow: "bench/steps", Status: "faulted"}, 0},
}

// measureListing grows one store, and reads the first page of each listing at both sizes.
func measureListing(ctx context.Context, b *bench, dir string) (found []finding, err error) {
	const target = 100 * time.Millisecond
	w, err := b.serveWeir(ctx, dir, "", nil, trial.Steps.Name, "count")
	if err != nil {
		return nil, err
	}
	defer w.Kill()
	for range rare {
		if err := w.api.Post(ctx, runsOf("count")+"?source=rare", number(1), nil); err != nil {
			return nil, err
		}
	}
	size, stored := max(100, b.sized(1_000_000)), rare
	for _, size := range []int{size, tenfold * size} {
		for stored < size {
			more := min(size-stored, 10*largestBatch) // well within the buffer
			if _, err := w.submit(ctx, trial.Steps.Name, stored, more); err != nil {
				return found, err
			}
			stored += more
			if err := w.drain(ctx, stored); err != nil {
				return found, err
			}
		}
		for _, through := range ways {
			slowest, took, err := slowestListing(ctx, through.open(b, w, dir), b.rounds)
			if err != nil {
				return found, fmt.Errorf("through %s: %w", through.title, err)
			}
			found = append(found, finding{
				fmt.Sprintf("the slowest of %d listings among %d runs, through %s", len(listings), size, through.title),
				fmt.Sprintf("%s ms, for %s", figure(millis(took)), slowest), fmt.Sprintf("under %g ms", millis(target)), took < target,
			})
		}
	}
	return found, nil
}

func slowestListing(ctx context.Context, through way, rounds int) (slowest string, longest time.Duration, err error) {
	for _, l := range listings {
		l.filter.Limit = 100
		times := make([]time.Duration, rounds)
		for i := range times {
			if times[i], err = timed(func() error {
				got, err := through.list(ctx, l.filter)
				if err == nil && got != l.want {
					return fmt.Errorf("it has %d runs; want %d", got, l.want)
				}
				return err
			}); err != nil {
				return "", 0, fmt.Errorf("listing %s: %w", l.what, err)
			}
		}
		if took := stats.Median(times); took > longest {
			slowest, longest = l.what, took
		}
	}
	return slowest, longest, nil
}
