package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/stats"
)

// A job of ten times the size may take up to linear times as long.
const (
	tenfold = 10
	linear  = 12
)

// A growth is one job, timed at a usual size and at ten times that through each interface.
type growth struct {
	what      string // with two %d, for the sizes
	size      int
	workflows []string
	env       []string
	// alone says that the interface plays no part in the time.
	alone bool
	// job sets up, times its own middle, and checks the outcome. It is called once for each round.
	job func(ctx context.Context, s *sitting) (time.Duration, error)
}

// A sitting is a new server, for one job at one size through one interface.
type sitting struct {
	way
	server      *weir
	mock        *mock.Service
	size, round int
}

// A cost is a job's median time, and the server's peak memory.
type cost struct {
	took    time.Duration
	peakMiB float64
}

func growing(growths ...growth) func(context.Context, *bench, string) ([]finding, error) {
	return func(ctx context.Context, b *bench, dir string) (found []finding, err error) {
		for _, g := range growths {
			size := b.sized(g.size)
			for _, through := range ways {
				what := fmt.Sprintf(g.what, size, tenfold*size)
				if !g.alone {
					what += ", through " + through.title
				}
				var costs [2]cost
				for i, size := range []int{size, tenfold * size} {
					if costs[i], err = g.sit(ctx, b, dir, size, through.open); err != nil {
						return found, fmt.Errorf("%s, at %d: %w", what, size, err)
					}
				}
				if found = append(found, grew(what, costs)); g.alone {
					break
				}
			}
		}
		return found, nil
	}
}

func grew(what string, costs [2]cost) finding {
	small, large := costs[0], costs[1]
	ratio := large.took.Seconds() / small.took.Seconds()
	return finding{
		what, fmt.Sprintf("%s and %s ms (%sx); peak RSS %s and %s MiB", figure(millis(small.took)), figure(millis(large.took)), figure(ratio), figure(small.peakMiB), figure(large.peakMiB)),
		fmt.Sprintf("up to %dx", linear), ratio <= linear && large.peakMiB <= linear*small.peakMiB,
	}
}

func (g growth) sit(ctx context.Context, b *bench, parent string, size int, open func(*bench, *weir, string) way) (cost, error) {
	dir, err := os.MkdirTemp(parent, "growth-")
	if err != nil {
		return cost{}, err
	}
	s := &sitting{mock: mock.Start(nil), size: size}
	defer s.mock.Close()
	if s.server, err = b.serveWeir(ctx, dir, s.mock.Address(), g.env, g.workflows...); err != nil {
		return cost{}, err
	}
	defer s.server.Kill()
	s.way = open(b, s.server, dir)
	times := make([]time.Duration, b.rounds)
	for s.round = range times {
		if times[s.round], err = g.job(ctx, s); err != nil {
			return cost{}, err
		}
	}
	used, err := proc.Used(s.server.PID())
	return cost{stats.Median(times), used.PeakMiB}, err
}

func timed(do func() error) (time.Duration, error) {
	began := time.Now()
	err := do()
	return time.Since(began), err
}
