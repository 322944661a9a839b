package main

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/stats"
)

// measureStrictness floods an idle rate limit, which is when a token bucket lets twice its rate through.
func measureStrictness(ctx context.Context, b *bench, dir string) ([]finding, error) {
	const limit, leastRate = 100, 98
	count := max(2*limit, b.sized(1000))

	var mu sync.Mutex
	var arrivals []time.Time
	all := make(chan struct{})
	service := mock.Start(func() {
		now := time.Now()
		mu.Lock()
		defer mu.Unlock()
		if arrivals = append(arrivals, now); len(arrivals) == count {
			close(all)
		}
	})
	defer service.Close()

	env := []string{"WEIR_TASK_WORKER_RATE_LIMIT=" + strconv.Itoa(limit), "WEIR_TASK_WORKER_RATE_LIMIT_PERIOD=1"}
	w, err := b.serveWeir(ctx, dir, service.Address(), env, oneCall.Name)
	if err != nil {
		return nil, err
	}
	defer w.Kill()
	if err := pause(ctx, 3*time.Second); err != nil {
		return nil, err
	}
	ids, err := w.submit(ctx, oneCall.Name, 0, count)
	if err != nil {
		return nil, err
	}
	// Asking for results any sooner would disturb the timing. If calls are missing, the results say why.
	select {
	case <-all:
	case <-ctx.Done():
	case <-time.After(2 * time.Duration(count) * time.Second / limit):
	}
	if err := w.check(ctx, oneCall, 0, ids...); err != nil {
		return nil, err
	}
	if err := service.Expect(count); err != nil {
		return nil, err
	}
	starts, err := w.taskStarts(ctx, ids)
	if err != nil {
		return nil, err
	}

	what := fmt.Sprintf("%d tasks at %d/s after idling: ", count, limit)
	busiest := func(witness string, moments []time.Time) finding {
		most := stats.MostInWindow(moments, time.Second)
		return finding{what + "most in any second, " + witness, strconv.Itoa(most), strconv.Itoa(limit), most <= limit}
	}
	mu.Lock()
	defer mu.Unlock()
	rate := stats.SustainedRate(arrivals, limit)
	return []finding{
		busiest("at the mock", arrivals),
		busiest("in Weir's history", starts),
		{what + "rate at the mock", fmt.Sprintf("%.1f/s", rate), fmt.Sprintf("%d/s or more", leastRate), rate >= leastRate},
	}, nil
}

// taskStarts reads when each run's only task began.
func (w *weir) taskStarts(ctx context.Context, ids []string) (starts []time.Time, err error) {
	for _, id := range ids {
		var tasks struct {
			Items []struct{ StartedAt time.Time }
		}
		if err := w.api.Get(ctx, "/v1/runs/"+id+"/tasks", &tasks); err != nil {
			return nil, err
		}
		if len(tasks.Items) != 1 {
			return nil, fmt.Errorf("run %s has %d tasks in its history; want 1", id, len(tasks.Items))
		}
		starts = append(starts, tasks.Items[0].StartedAt)
	}
	return starts, nil
}
