package main

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/stats"
	"github.com/weir/weir/bench/internal/trial"
)

// measureNodes sends the whole backlog to one node, so the others get only what it lends them.
func measureNodes(ctx context.Context, b *bench, dir string) (found []finding, err error) {
	const each = 100
	for _, size := range []int{1, 2, 4} {
		want := float64(size * each)
		rate, err := b.rateOfNodes(ctx, dir, size, each)
		if err != nil {
			return found, fmt.Errorf("with %d nodes: %w", size, err)
		}
		found = append(found, finding{fmt.Sprintf("tasks a second at the mock, at %d/s on each node of %d", each, size),
			fmt.Sprintf("%.1f/s", rate), fmt.Sprintf("%g/s within 5%%", want), rate >= 0.95*want && rate <= 1.05*want})
	}
	return found, nil
}

func (b *bench) rateOfNodes(ctx context.Context, dir string, size, each int) (rate float64, err error) {
	count := size * max(2*each, b.sized(20*each))
	var mu sync.Mutex
	var arrivals []time.Time
	service := mock.Start(func() {
		mu.Lock()
		defer mu.Unlock()
		arrivals = append(arrivals, time.Now())
	})
	defer service.Close()
	err = b.withCluster(ctx, dir, service.Address(), func(c *cluster) error {
		c.env = append(c.env, "WEIR_TASK_WORKER_RATE_LIMIT="+strconv.Itoa(each))
		if err := c.grow(ctx, size, oneCall.Name); err != nil {
			return err
		}
		w := c.nodes[size-1]
		ids, err := w.submit(ctx, oneCall.Name, 0, count)
		if err == nil {
			_, err = w.await(ctx, run{ID: ids[count-1]}) // reading the others meanwhile would disturb the timing
		}
		if err != nil {
			return err
		}
		return w.check(ctx, oneCall, 0, ids...)
	})
	if err == nil {
		err = service.Expect(count)
	}
	if err != nil {
		return 0, err
	}
	mu.Lock()
	defer mu.Unlock()
	return stats.SustainedRate(arrivals, size*each), nil
}

func measureAdmission(ctx context.Context, b *bench, dir string) ([]finding, error) {
	const quota, leastRate, size, batch = 2000, 1960, 3, 500
	batches := max(2*quota, b.sized(20*quota)) / batch
	var starts []time.Time
	err := b.withCluster(ctx, dir, "", func(c *cluster) (err error) {
		if err := c.grow(ctx, 1); err != nil {
			return err
		}
		if err := c.nodes[0].api.Put(ctx, "/v1/plans/metered", map[string]string{"runs": fmt.Sprint(quota, "/1s")}); err != nil {
			return err
		}
		if err := c.nodes[0].addOrg(ctx, "acme", "metered"); err != nil {
			return err
		}
		if err := c.grow(ctx, size); err != nil {
			return err
		}
		err = inParallel(ctx, size, batches, func(ctx context.Context, n int) error {
			_, err := c.nodes[n%size].in("acme").submit(ctx, trial.Steps.Name, n*batch, batch)
			return err
		})
		if err == nil {
			err = c.nodes[0].in("acme").settle(ctx)
		}
		if err == nil {
			starts, err = c.nodes[0].in("acme").runStarts(ctx, trial.Steps, batches*batch)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	what := fmt.Sprintf("%d runs under one org's quota of %d/s on %d nodes: ", len(starts), quota, size)
	most, rate := stats.MostInWindow(starts, time.Second), stats.SustainedRate(starts, quota)
	return []finding{
		{what + "most in any second", strconv.Itoa(most), strconv.Itoa(quota), most <= quota},
		{what + "starts a second", figure(rate) + "/s", fmt.Sprintf("%d/s or more", leastRate), rate >= leastRate},
	}, nil
}

// runStarts checks each of the org's runs, of which there must be so many, and returns when they started.
func (w *weir) runStarts(ctx context.Context, program trial.Program, want int) (starts []time.Time, err error) {
	for query := (url.Values{"limit": {"1000"}, "status": {"completed"}}); ; {
		var p struct {
			Items []struct {
				Input, Output mock.Number
				StartedAt     time.Time
			}
			Next string
		}
		if err := w.api.Get(ctx, "/v1/runs?"+query.Encode(), &p); err != nil {
			return nil, err
		}
		for _, r := range p.Items {
			if err := program.Check(r.Input, r.Output); err != nil {
				return nil, err
			}
			starts = append(starts, r.StartedAt)
		}
		if query.Set("cursor", p.Next); p.Next == "" {
			break
		}
	}
	if len(starts) != want {
		return nil, fmt.Errorf("%d runs completed; want %d", len(starts), want)
	}
	return starts, nil
}

// measureAgeing fills the store by running the same workflow, so that it has the dead rows of real use too.
func measureAgeing(ctx context.Context, b *bench, dir string) (found []finding, err error) {
	const target = 0.8
	service := mock.Start(nil)
	defer service.Close()
	minute := trial.Trial{Program: trial.Effects, Clients: b.clients, Warmup: b.warmup, Duration: time.Duration(b.sized(int(time.Minute)))}
	err = b.withCluster(ctx, dir, service.Address(), func(c *cluster) error {
		if err := c.grow(ctx, 1, trial.Effects.Name); err != nil {
			return err
		}
		w := c.nodes[0]
		first, err := minute.Measure(ctx, w, w.PID())
		if err != nil {
			return err
		}
		runs := first.Total
		for all := b.sized(1_000_000); runs < all; {
			more := min(largestBatch, all-runs)
			if _, err := w.submit(ctx, trial.Effects.Name, runs, more); err != nil {
				return err
			}
			runs += more
			if err := w.drain(ctx, runs); err != nil {
				return err
			}
		}
		last, err := minute.Measure(ctx, w, w.PID())
		if err != nil {
			return err
		}
		ratio := last.PerSecond / first.PerSecond
		found = []finding{{fmt.Sprintf("runs a second on PostgreSQL after %d runs, against the first %s", runs, minute.Duration),
			fmt.Sprintf("%sx (%s against %s)", figure(ratio), figure(last.PerSecond), figure(first.PerSecond)), fmt.Sprintf("%gx or more", target), ratio >= target}}
		return service.Expect((runs + last.Total) * trial.Effects.Calls)
	})
	return found, err
}
