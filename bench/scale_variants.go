package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/trial"
	"github.com/weir/weir/client"
)

// A variant is the workload effects with something changed, against the same on default settings.
type variant struct {
	what    string
	env     []string
	wrapper []string
	// setUp may be nil. confirm fails unless the change was in force.
	setUp   func(ctx context.Context, w *weir, mockAddress string) error
	confirm func(ctx context.Context, w *weir) error
}

const slowFsync = 5 * time.Millisecond

var (
	fourThreads = variant{what: "4 threads", env: []string{"WEIR_TASK_WORKER_THREAD_COUNT=4"}, confirm: func(ctx context.Context, w *weir) error {
		return w.expectMetric(ctx, "weir_task_threads", func(threads float64) bool { return threads == 4 })
	}}
	allGates = variant{what: "every gate on and none binding", env: []string{"WEIR_TASK_WORKER_RATE_LIMIT=1000000000"}, setUp: looseGates, confirm: func(ctx context.Context, w *weir) error {
		var limit struct{ Used int }
		if err := w.api.Get(ctx, "/v1/limits/loose", &limit); err != nil {
			return err
		} else if limit.Used == 0 {
			return errors.New("the named limit has counted no call")
		}
		return w.expectMetric(ctx, "weir_task_starts_limit_per_second", func(limit float64) bool { return limit > 0 })
	}}
	// strace holds each fsync's return, and its filter lets all other system calls pass at full speed.
	// With --daemonize the process that the benchmark starts and measures is Weir itself.
	slowDisk = variant{
		what: fmt.Sprintf("%v added to each fsync", slowFsync),
		wrapper: []string{
			"strace", "--daemonize", "--follow-forks", "--seccomp-bpf", "--output=/dev/null", "--signal=none", "--trace=fsync,fdatasync",
			fmt.Sprintf("--inject=fsync,fdatasync:delay_exit=%d", slowFsync.Microseconds()),
		},
		confirm: func(ctx context.Context, w *weir) error {
			quick := fmt.Sprintf(`weir_commit_duration_seconds_bucket{le="%g"}`, slowFsync.Seconds())
			commits, err := w.metric(ctx, "weir_commit_duration_seconds_count")
			if err != nil {
				return err
			}
			return w.expectMetric(ctx, quick, func(n float64) bool { return n < commits/10 }) // one that changes nothing needs no fsync
		},
	}
)

func looseGates(ctx context.Context, w *weir, mockAddress string) error {
	if err := w.api.Put(ctx, "/v1/plans/loose", looseQuotas); err != nil {
		return err
	}
	if err := w.api.Put(ctx, "/v1/orgs/default", client.OrgSpec{Plan: "loose"}); err != nil {
		return err
	}
	if err := w.api.Put(ctx, "/v1/limits/loose", client.LimitSpec{Rate: "10000000/1m", Concurrency: 100_000, Adaptive: true}); err != nil {
		return err
	}
	return w.define(ctx, "gated", mockAddress)
}

func (v variant) measure(ctx context.Context, b *bench, dir string) (found []finding, err error) {
	service := mock.Start(nil)
	defer service.Close()
	var servers [2]contender
	for i, v := range []variant{v, {}} {
		w, err := v.serve(ctx, *b, dir, service.Address())
		if err != nil {
			return nil, err
		}
		defer w.Kill()
		servers[i] = persistent{w}
	}
	runs := 0
	for _, clients := range []int{b.clients, tenfold * b.clients} {
		outcome, err := b.byTurns(ctx, trial.Trial{Program: trial.Effects, Clients: clients, Warmup: b.warmup / 10, Duration: b.duration / 10}, servers)
		if err != nil {
			return found, err
		}
		runs += outcome.runs
		found = append(found, finding{what: fmt.Sprintf("effects with %s, against the defaults, with %d clients", v.what, clients), figure: outcome.text})
	}
	if err := service.Expect(runs * trial.Effects.Calls); err != nil {
		return found, err
	}
	return found, v.confirm(ctx, servers[0].(persistent).weir)
}

func (v variant) serve(ctx context.Context, b bench, parent, mockAddress string) (*weir, error) {
	dir, err := os.MkdirTemp(parent, "variant-")
	if err != nil {
		return nil, err
	}
	b.wrapper = v.wrapper
	w, err := b.serveWeir(ctx, dir, mockAddress, v.env, trial.Effects.Name)
	if err == nil && v.setUp != nil {
		if err = v.setUp(ctx, w, mockAddress); err != nil {
			w.Kill()
		}
	}
	return w, err
}

// persistent clients try again when the system throttle refuses them, as so many at once may make it.
type persistent struct{ *weir }

func (p persistent) Run(ctx context.Context, program string, in mock.Number) (mock.Number, error) {
	for {
		out, err := p.weir.Run(ctx, program, in)
		if _, refused := refusal(err); !refused || pause(ctx, 100*time.Millisecond) != nil {
			return out, err
		}
	}
}

func (w *weir) metric(ctx context.Context, series string) (value float64, err error) {
	var text []byte
	if err := w.api.Send(ctx, http.MethodGet, "/metrics", "", nil, &text); err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\n"+series+" ")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		return 0, fmt.Errorf("reading %s: %w", series, err)
	}
	return value, nil
}

func (w *weir) expectMetric(ctx context.Context, series string, good func(float64) bool) error {
	value, err := w.metric(ctx, series)
	if err == nil && !good(value) {
		return fmt.Errorf("%s is %g, so the change was not in force", series, value)
	}
	return err
}
