package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/trial"
)

var heavy = trial.Program{Name: "heavy", Steps: 10}

const probeInterval = 50 * time.Millisecond

// A surge is one open-loop load on a new server, and what came of it.
type surge struct {
	multiple int
	offered  float64 // starts a second
	length   time.Duration

	mu       sync.Mutex
	accepted map[int]string // ids, by input
	refused  int

	completions   []float64 // a second, in each sixth of the length
	health, admin []time.Duration
	engaged       bool          // at any time
	release       time.Duration // after the backlog cleared
	peakMiB       float64
}

func measureOverload(ctx context.Context, b *bench, _ string) ([]finding, error) {
	// Few clients, so that the throttle has no cause to engage.
	gauge := *b
	gauge.clients, gauge.warmup, gauge.duration = 16, b.warmup/3, b.duration/2
	closed, err := gauge.try(ctx, weirEngine, workload{program: heavy}, nil)
	if err != nil {
		return nil, fmt.Errorf("measuring capacity: %w", err)
	}
	capacity := closed.PerSecond
	peak := capacity
	var surges []*surge
	for _, multiple := range b.multiples {
		log.Printf("overload, %dx of %s runs/s", multiple, figure(capacity))
		s := &surge{multiple: multiple, offered: float64(multiple) * capacity, length: time.Duration(b.size * float64(time.Minute)), accepted: map[int]string{}}
		if err = b.inFreshFolder(ctx, func(dir string) error { return s.measure(ctx, b, dir) }); err != nil {
			err = fmt.Errorf("at %dx: %w", multiple, err)
			break
		}
		surges, peak = append(surges, s), max(peak, s.meanRate())
	}
	found := []finding{{what: "overload: capacity for heavy runs", figure: figure(capacity) + "/s"}}
	for _, s := range surges {
		found = append(found, s.findings(peak)...)
	}
	return found, err
}

func (s *surge) measure(ctx context.Context, b *bench, dir string) error {
	w, err := b.serveWeir(ctx, dir, "", nil, heavy.Name)
	if err != nil {
		return err
	}
	defer w.Kill()
	// A node that accepts everything could take many minutes to catch up.
	ctx, cancel := context.WithTimeout(ctx, s.length+time.Minute)
	defer cancel()
	if err := s.load(ctx, w); err != nil {
		return err
	}
	if err := s.awaitRelease(ctx, w); err != nil {
		return err
	}
	// The count also shows that no refusal left a run behind.
	if err := w.drain(ctx, len(s.accepted)); err != nil {
		return err
	}
	used, err := proc.Used(w.PID())
	if err != nil {
		return err
	}
	s.peakMiB = used.PeakMiB
	for n, id := range s.accepted {
		if err := w.check(ctx, heavy, n, id); err != nil {
			return err
		}
	}
	return nil
}

// load sends the starts and both probes, each on a schedule of its own.
func (s *surge) load(ctx context.Context, w *weir) error {
	group, ctx := errgroup.WithContext(ctx)
	meanwhile := func(ctx context.Context) error { return pause(ctx, s.length) }
	group.Go(func() (err error) {
		s.health, err = onSchedule(ctx, probeInterval, func(ctx context.Context, _ int) error { return w.api.Get(ctx, "/healthz", nil) }, meanwhile)
		return err
	})
	group.Go(func() (err error) {
		// The weight changes each time, so the call needs a commit.
		s.admin, err = onSchedule(ctx, probeInterval, func(ctx context.Context, n int) error {
			return w.api.Put(ctx, "/v1/orgs/probe", map[string]int{"weight": 1 + n%1000})
		}, meanwhile)
		return err
	})
	group.Go(func() error {
		_, err := onSchedule(ctx, time.Duration(float64(time.Second)/s.offered),
			func(ctx context.Context, n int) error { return s.start(ctx, w, n) },
			func(ctx context.Context) error { return s.watch(ctx, w) })
		return err
	})
	return group.Wait()
}

func (s *surge) start(ctx context.Context, w *weir, n int) error {
	var r run
	err := w.api.Post(ctx, runsOf(heavy.Name), mock.Number{N: n}, &r)
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := refusal(err); ok {
		s.refused++
		return nil
	} else if err != nil {
		return fmt.Errorf("a start must be accepted, or get 503 with Retry-After: %w", err)
	}
	s.accepted[n] = r.ID
	return nil
}

// watch reads the status for the length of the load.
func (s *surge) watch(ctx context.Context, w *weir) error {
	const parts = 6
	for since, before := time.Now(), 0; len(s.completions) < parts; {
		if err := pause(ctx, probeInterval); err != nil {
			return err
		}
		now, err := w.status(ctx)
		if err != nil {
			return err
		}
		s.engaged = s.engaged || now.Throttle.Engaged
		if elapsed := time.Since(since); elapsed >= s.length/parts {
			s.completions = append(s.completions, float64(now.Runs.Completed-before)/elapsed.Seconds())
			since, before = time.Now(), now.Runs.Completed
		}
	}
	return nil
}

// awaitRelease returns once nothing is pending and the throttle has released.
func (s *surge) awaitRelease(ctx context.Context, w *weir) error {
	cleared := time.Now()
	for {
		now, err := w.status(ctx)
		switch {
		case err != nil:
			return err
		case now.Runs.Pending > 0:
			cleared = time.Now()
		case now.Throttle.Engaged:
			s.release = time.Since(cleared)
		default:
			return nil
		}
		if err := pause(ctx, probeInterval); err != nil {
			return fmt.Errorf("a minute after the load, the status is %+v: %w", now, err)
		}
	}
}

func (s *surge) meanRate() (rate float64) {
	for _, part := range s.completions {
		rate += part / float64(len(s.completions))
	}
	return rate
}

func (s *surge) findings(peak float64) []finding {
	const leastShare, mostMiB, answer, release = 90, 300, 100 * time.Millisecond, 5 * time.Second
	what := fmt.Sprintf("%dx of capacity for %s s: ", s.multiple, figure(s.length.Seconds()))
	// No more can complete than was offered.
	peak = min(peak, s.offered)
	share := 100 * slices.Min(s.completions) / peak
	sent := float64(len(s.accepted)+s.refused) / s.length.Seconds()
	released := finding{what + "the throttle's release after the backlog cleared", figure(s.release.Seconds()) + " s", fmt.Sprintf("within %g s", release.Seconds()), s.release <= release}
	if !s.engaged {
		released.figure, released.met = "it never engaged", s.multiple == 1
	}
	return []finding{
		{
			what + "starts sent", fmt.Sprintf("%s/s (%d accepted and all completed; %d got 503 with Retry-After)", figure(sent), len(s.accepted), s.refused),
			figure(s.offered) + "/s, less up to 5%", sent >= 0.95*s.offered,
		},
		{
			what + "completions in the slowest sixth", fmt.Sprintf("%s%% of %s/s (over the whole: %s%%)", figure(share), figure(peak), figure(100*s.meanRate()/peak)),
			fmt.Sprintf("%d%% or more", leastShare), share >= leastShare,
		},
		{what + "peak RSS", figure(s.peakMiB) + " MiB", fmt.Sprintf("under %d MiB", mostMiB), s.peakMiB < mostMiB},
		p99Under(what+"p99 of /healthz", s.health, answer),
		p99Under(what+"p99 of a change to an org", s.admin, answer),
		released,
	}
}
