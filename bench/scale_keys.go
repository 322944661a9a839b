package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/stats"
	"github.com/weir/weir/bench/internal/trial"
)

// A timedRun is when a run held its keys.
type timedRun struct{ StartedAt, EndedAt time.Time }

func measureSerial(ctx context.Context, b *bench, dir string) (found []finding, err error) {
	const target = 1000
	count := max(2, b.sized(5000))
	service := mock.Start(nil)
	defer service.Close()
	w, err := b.serveWeir(ctx, dir, service.Address(), nil, "serial", "serial-call")
	if err != nil {
		return nil, err
	}
	defer w.Kill()
	for i, program := range []trial.Program{{Name: "serial", Steps: 1}, {Name: "serial-call", Steps: 1, Calls: 1}} {
		began := time.Now()
		ids, err := w.submit(ctx, program.Name, 0, count)
		if err == nil {
			err = w.drain(ctx, (i+1)*count)
		}
		if err != nil {
			return found, err
		}
		rate := float64(count) / time.Since(began).Seconds()
		if err := w.check(ctx, program, 0, ids...); err != nil {
			return found, err
		}
		if err := w.checkOneByOne(ctx, ids); err != nil {
			return found, err
		}
		what := fmt.Sprintf("%d runs at limit 1, in order, of %s", count, []string{"one step", "one call"}[i])
		found = append(found, finding{what, figure(rate) + "/s", figure(target) + "/s or more", rate >= target})
	}
	return found, service.Expect(count)
}

func (w *weir) checkOneByOne(ctx context.Context, ids []string) error {
	var last timedRun
	for _, id := range ids {
		var r timedRun
		if err := w.api.Get(ctx, "/v1/runs/"+id, &r); err != nil {
			return err
		}
		if r.StartedAt.Before(last.EndedAt) {
			return fmt.Errorf("run %s started at %v, and the one before it ended at %v", id, r.StartedAt, last.EndedAt)
		}
		last = r
	}
	return nil
}

// awaitSlots returns once the only concurrency rule has so many holders and waiters.
func (w *weir) awaitSlots(ctx context.Context, holding, waiting int) error {
	type use struct{ Holding, Waiting int }
	for {
		var rules struct{ Items []use }
		if err := w.api.Get(ctx, "/v1/concurrency", &rules); err != nil || slices.Equal(rules.Items, []use{{holding, waiting}}) {
			return err
		}
		if err := pause(ctx, 500*time.Millisecond); err != nil {
			return fmt.Errorf("waiting for %d holders and %d waiters, with %+v: %w", holding, waiting, rules.Items, err)
		}
	}
}

// A queue is a server on which one run holds a key and the others wait for it.
type queue struct {
	*weir
	ids      []string
	releases []time.Duration
}

// release cancels the holder, times the next run's start, and refills the queue.
func (q *queue) release(ctx context.Context) error {
	began := time.Now()
	if err := q.api.Post(ctx, "/v1/runs/"+q.ids[0]+"/cancel", struct{}{}, nil); err != nil {
		return err
	}
	for next := (timedRun{}); next.StartedAt.IsZero(); {
		if err := q.api.Get(ctx, "/v1/runs/"+q.ids[1], &next); err != nil {
			return err
		}
	}
	q.releases = append(q.releases, time.Since(began))
	more, err := q.submit(ctx, "queued", 0, 1)
	q.ids = append(q.ids[1:], more...)
	return err
}

func measureRelease(ctx context.Context, b *bench, dir string) ([]finding, error) {
	const releases, target = 500, 1.25
	sizes, queues := []int{100, max(100, b.sized(1_000_000))}, [2]queue{}
	for i, waiters := range sizes {
		own := filepath.Join(dir, strconv.Itoa(i))
		if err := os.Mkdir(own, 0o700); err != nil {
			return nil, err
		}
		w, err := b.serveWeir(ctx, own, "", nil, "queued")
		if err != nil {
			return nil, err
		}
		defer w.Kill()
		queues[i].weir = w
		if queues[i].ids, err = w.submit(ctx, "queued", 0, waiters+1); err != nil {
			return nil, err
		}
		if err := w.awaitSlots(ctx, 1, waiters); err != nil {
			return nil, err
		}
	}
	for i := range 2 * releases {
		if err := queues[i%2].release(ctx); err != nil {
			return nil, err
		}
	}
	few, many := millis(stats.Median(queues[0].releases)), millis(stats.Median(queues[1].releases))
	return []finding{{
		fmt.Sprintf("a release with %d waiters, against %d", sizes[1], sizes[0]),
		fmt.Sprintf("%.2fx (%s and %s ms)", many/few, figure(many), figure(few)), fmt.Sprintf("%gx or less", target), many/few <= target,
	}}, queues[1].awaitSlots(ctx, 1, sizes[1])
}

func measureKeys(ctx context.Context, b *bench, dir string) (found []finding, err error) {
	const targetMiB = 200
	count := b.sized(1_000_000)
	for boot, when := range []string{"", ", after kill -9"} {
		w, err := b.serveWeir(ctx, dir, "", nil, "keyed")
		if err != nil {
			return found, err
		}
		defer w.Kill()
		// The first boot takes every key. After the second, one of them must still hold a run back.
		if _, err = w.submit(ctx, "keyed", 0, []int{count, 1}[boot]); err == nil && boot == 0 {
			err = w.settle(ctx)
		}
		if err == nil {
			err = w.awaitSlots(ctx, count, boot)
		}
		if err != nil {
			return found, err
		}
		used, err := proc.Used(w.PID())
		if err != nil {
			return found, err
		}
		found = append(found, finding{fmt.Sprintf("%d keys held%s: peak RSS", count, when), figure(used.PeakMiB) + " MiB", figure(targetMiB) + " MiB", used.PeakMiB <= targetMiB})
		w.Kill()
	}
	return found, nil
}

func measureBlocked(ctx context.Context, b *bench, dir string) ([]finding, error) {
	const keys, samples = 1000, 1000
	blocked, program := b.sized(100_000), trial.Program{Name: "blocked", Steps: 1}
	w, err := b.serveWeir(ctx, dir, "", nil, program.Name)
	if err != nil {
		return nil, err
	}
	defer w.Kill()
	if _, err := w.submit(ctx, program.Name, 0, keys+blocked); err != nil {
		return nil, err
	}
	if err := w.awaitSlots(ctx, keys, blocked); err != nil {
		return nil, err
	}
	var latencies []time.Duration
	for i := range samples {
		in, began := mock.Number{N: -1 - i}, time.Now()
		out, err := w.Run(ctx, program.Name, in)
		if latencies = append(latencies, time.Since(began)); err == nil {
			err = program.Check(in, out)
		}
		if err != nil {
			return nil, err
		}
	}
	return []finding{p99Under(fmt.Sprintf("a whole run on a free key beside %d blocked: p99", blocked), latencies, 10*time.Millisecond)}, nil
}
