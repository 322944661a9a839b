// Package trial is the load generator: closed-loop clients that drive one
// engine on one store and check every answer.
package trial

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/stats"
)

// A Program is a workflow that each engine has under the same name. Each of
// its steps adds one to the number that the step before it gave.
type Program struct {
	Name  string
	Steps int
	Calls int // how many of the steps are calls to the mock
}

// The programs that engines are compared on.
var (
	Effects = Program{Name: "effects", Steps: 3, Calls: 3}
	Steps   = Program{Name: "steps", Steps: 10}
)

// Check fails unless out is what the program makes of in.
func (p Program) Check(in, out mock.Number) error {
	if want := in.N + p.Steps; out.N != want {
		return fmt.Errorf("%s of %d gave %d; want %d", p.Name, in.N, out.N, want)
	}
	return nil
}

// Run runs the program once and checks its output.
func (p Program) Run(ctx context.Context, engine Engine, in mock.Number) error {
	out, err := engine.Run(ctx, p.Name, in)
	if err != nil {
		return err
	}
	return p.Check(in, out)
}

// An Engine is a running engine as its clients see it.
type Engine interface {
	// Run starts a program and awaits its output.
	Run(ctx context.Context, program string, in mock.Number) (mock.Number, error)
	// Accept stores a start that will not execute.
	Accept(ctx context.Context, program string, in mock.Number) error
	// Accepted counts the stored starts that have not executed.
	Accepted(ctx context.Context) (int, error)
}

// A Trial is one workload on one fresh store.
type Trial struct {
	Program          Program
	Intake           bool // accept starts instead of awaiting runs
	Clients          int
	Warmup, Duration time.Duration
	Mock             string // the mock's address
	Dir              string // an empty folder for the store and logs
	Database         string // the URL of an empty PostgreSQL database, if that is the store
}

// A Result leaves out the warm-up, except in Total and PeakMiB.
type Result struct {
	Total     int // requests made
	PerSecond float64
	P50, P99  time.Duration
	CPUPerRun time.Duration
	PeakMiB   float64
}

// Measure drives the engine, which consists of the given processes.
func (t Trial) Measure(ctx context.Context, engine Engine, pids ...int) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, t.Warmup+t.Duration+2*time.Minute)
	defer cancel()
	var total atomic.Int64
	request := func(ctx context.Context) error {
		return t.request(ctx, engine, mock.Number{N: int(total.Add(1))})
	}
	if _, err := t.drive(ctx, t.Warmup, request); err != nil {
		return Result{}, err
	}
	before, err := proc.Used(pids...)
	if err != nil {
		return Result{}, err
	}
	began := time.Now()
	latencies, err := t.drive(ctx, t.Duration, request)
	elapsed := time.Since(began)
	if err != nil {
		return Result{}, err
	}
	after, err := proc.Used(pids...)
	if err != nil {
		return Result{}, err
	}
	result := Result{
		Total:     int(total.Load()),
		PerSecond: float64(len(latencies)) / elapsed.Seconds(),
		P50:       stats.Percentile(latencies, 50),
		P99:       stats.Percentile(latencies, 99),
		CPUPerRun: (after.CPU - before.CPU) / time.Duration(len(latencies)),
		PeakMiB:   after.PeakMiB,
	}
	if t.Intake {
		err = expectAccepted(ctx, engine, result.Total)
	}
	return result, err
}

func (t Trial) request(ctx context.Context, engine Engine, in mock.Number) error {
	if t.Intake {
		return engine.Accept(ctx, t.Program.Name, in)
	}
	return t.Program.Run(ctx, engine, in)
}

// drive has each client make one request after another, at least one, and
// returns their latencies once the last is answered.
func (t Trial) drive(ctx context.Context, duration time.Duration, request func(context.Context) error) ([]time.Duration, error) {
	clients, ctx := errgroup.WithContext(ctx)
	latencies := make([][]time.Duration, t.Clients)
	end := time.Now().Add(duration)
	for i := range latencies {
		clients.Go(func() error {
			for {
				sent := time.Now()
				if err := request(ctx); err != nil {
					return err
				}
				answered := time.Now()
				latencies[i] = append(latencies[i], answered.Sub(sent))
				if answered.After(end) {
					return nil
				}
			}
		})
	}
	err := clients.Wait()
	return slices.Concat(latencies...), err
}

func expectAccepted(ctx context.Context, engine Engine, want int) error {
	got, err := engine.Accepted(ctx)
	if err == nil && got != want {
		return fmt.Errorf("%d starts were acknowledged, but %d are waiting", want, got)
	}
	return err
}
