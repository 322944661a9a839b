package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/postgres"
	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/trial"
)

// An engine is one of the systems compared.
type engine struct {
	name, title string
	offlineOnly bool // it would call out if it could
	postgres    bool // it can keep its state there
	// prepare builds or installs its programs, while there is still a network.
	prepare func(context.Context, *bench) error
	// measure starts it on an empty store, runs the trial and ends it.
	measure func(context.Context, *bench, trial.Trial) (trial.Result, error)
}

func (e engine) String() string { return e.name }

var engines = []engine{weirEngine, restateEngine, dbosEngine, temporalEngine, ceilingEngine}

// find is the position of the named engine, or -1.
func find(among []engine, name string) int {
	return slices.IndexFunc(among, func(e engine) bool { return e.name == name })
}

// A workload is something that every engine does, and what Weir aims for in it.
type workload struct {
	name     string
	program  trial.Program
	intake   bool
	latency  bool // one client, and the figure is its median latency
	postgres bool // only for the engines that can

	rival   string  // the best peer
	lead    float64 // how many times better than that Weir should be
	peakMiB float64 // the memory that Weir should stay under, if there is a target
}

func (w workload) String() string { return w.name }

var workloads = []workload{
	{name: "effects", program: trial.Effects, rival: "restate", lead: 3, peakMiB: 100},
	{name: "steps", program: trial.Steps, rival: "restate", lead: 15},
	{name: "latency", program: trial.Steps, latency: true, rival: "dbos", lead: 4},
	{name: "intake", program: trial.Effects, intake: true, rival: "restate", lead: 2},
	{name: "postgres", program: trial.Effects, postgres: true, rival: "dbos", lead: 3},
}

// A comparison has each engine's results on one workload, by name and then by round.
type comparison struct {
	workload
	results map[string][]trial.Result
}

// compare has all trials on PostgreSQL share one server, each with an empty database.
func (b *bench) compare(ctx context.Context, w workload) (c comparison, err error) {
	if !w.postgres {
		return b.interleave(ctx, w, b.engines, nil)
	}
	err = b.withPostgres(ctx, func(server *postgres.Server) (err error) {
		c, err = b.interleave(ctx, w, slices.DeleteFunc(slices.Clone(b.engines), func(e engine) bool { return !e.postgres }), server)
		return err
	})
	return c, err
}

// interleave gives every engine one trial in each round, and each round begins with the next engine.
func (b *bench) interleave(ctx context.Context, w workload, among []engine, database *postgres.Server) (comparison, error) {
	c := comparison{w, map[string][]trial.Result{}}
	for round := range b.rounds {
		for turn := range among {
			e := among[(round+turn)%len(among)]
			result, err := b.try(ctx, e, w, database)
			if err != nil {
				return c, fmt.Errorf("%s: %w", e, err)
			}
			log.Printf("%s, round %d, %s: %s %s, %s µs of CPU each", w, round+1, e, figure(w.figure(result)), w.unit(), figure(cpuMicros(result)))
			c.results[e.name] = append(c.results[e.name], result)
		}
	}
	return c, nil
}

// try is one trial, with a store, processes and a mock of its own.
func (b *bench) try(ctx context.Context, e engine, w workload, database *postgres.Server) (result trial.Result, err error) {
	service := mock.Start(nil)
	defer service.Close()
	t := trial.Trial{Program: w.program, Intake: w.intake, Clients: b.clients, Warmup: b.warmup, Duration: b.duration, Mock: service.Address()}
	if w.latency {
		t.Clients = 1
	}
	if database != nil {
		if t.Database, err = database.Fresh(ctx); err != nil {
			return result, err
		}
	}
	err = b.inFreshFolder(ctx, func(dir string) error {
		t.Dir = dir
		if result, err = e.measure(ctx, b, t); err != nil {
			return err
		}
		if w.intake {
			return service.Expect(0)
		}
		return service.Expect(result.Total * w.program.Calls)
	})
	return result, err
}

// delegate has a peer's own program run the trial, where driving it takes its library.
func (b *bench) delegate(ctx context.Context, t trial.Trial, program string, args ...string) (result trial.Result, err error) {
	order, err := json.Marshal(t)
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithTimeout(ctx, t.Warmup+t.Duration+3*time.Minute)
	defer cancel()
	cmd := proc.Command(ctx, nil, b.program(program), args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(order), os.Stderr
	report, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(report, &result)
	}
	return result, err
}
