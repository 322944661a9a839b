package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/weir/weir/bench/internal/mock"
)

// A backlog is a million runs that wait, and a way to see the first task after a boot.
type backlog struct {
	status   string // of the runs
	workflow string
	env      []string // of the first boot only
	// park returns once the submitted runs have that status.
	park func(w *weir, ctx context.Context) error
	// first returns, after the second boot, the id of a run of oneCall on the number 0.
	first func(ctx context.Context, w *weir, submitted []string) (string, error)
}

func measurePending(ctx context.Context, b *bench, dir string) ([]finding, error) {
	return backlog{
		status: "pending", workflow: oneCall.Name, env: []string{workerOff},
		park:  func(*weir, context.Context) error { return nil },
		first: func(_ context.Context, _ *weir, submitted []string) (string, error) { return submitted[0], nil },
	}.measure(ctx, b, dir)
}

func measureSleeping(ctx context.Context, b *bench, dir string) ([]finding, error) {
	return backlog{
		status: "waiting", workflow: "sleep",
		park: (*weir).settle,
		first: func(ctx context.Context, w *weir, _ []string) (string, error) {
			ids, err := w.submit(ctx, oneCall.Name, 0, 1)
			if err != nil {
				return "", err
			}
			return ids[0], nil
		},
	}.measure(ctx, b, dir)
}

func (l backlog) measure(ctx context.Context, b *bench, dir string) (found []finding, err error) {
	count := b.sized(1_000_000)
	what := fmt.Sprintf("%d runs %s", count, l.status)
	firstCall := sync.OnceValue(time.Now)
	service := mock.Start(func() { firstCall() })
	defer service.Close()

	w, err := b.serveWeir(ctx, dir, service.Address(), l.env, oneCall.Name, l.workflow)
	if err != nil {
		return nil, err
	}
	defer w.Kill()
	began := time.Now()
	ids, err := w.submit(ctx, l.workflow, 0, count)
	if err != nil {
		return nil, err
	}
	if err := l.park(w, ctx); err != nil {
		return nil, err
	}
	filling := finding{what: what + ": time to get there", figure: figure(time.Since(began).Seconds()) + " s"}
	memory, err := w.memory(what)
	if err != nil {
		return nil, err
	}
	if err := w.expectRuns(ctx, l.status, count); err != nil {
		return nil, err
	}
	if err := service.Expect(0); err != nil {
		return nil, err
	}
	found = []finding{filling, memory}

	w.Kill()
	what += ", after kill -9"
	booted := time.Now()
	rebooted, err := b.serveWeir(ctx, dir, service.Address(), nil)
	if err != nil {
		return found, err
	}
	defer rebooted.Kill()
	id, err := l.first(ctx, rebooted, ids)
	if err != nil {
		return found, err
	}
	if err := rebooted.check(ctx, oneCall, 0, id); err != nil {
		return found, err
	}
	const target = 2 * time.Second
	boot := firstCall().Sub(booted)
	found = append(found, finding{what + ": boot to first task", figure(millis(boot)) + " ms", fmt.Sprint("under ", target), boot < target})
	// Recovery that loads too much may do so after the first task.
	if err := pause(ctx, b.duration); err != nil {
		return found, err
	}
	if memory, err = rebooted.memory(what); err != nil {
		return found, err
	}
	return append(found, memory), nil
}
