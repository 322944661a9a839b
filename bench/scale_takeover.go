package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/web"
)

func slowest(what string, times []time.Duration, target time.Duration) finding {
	worst := slices.Max(times)
	return finding{fmt.Sprintf("%s, slowest of %d", what, len(times)), figure(millis(worst)) + " ms", fmt.Sprintf("under %g ms", millis(target)), worst < target}
}

func measureTakeover(ctx context.Context, b *bench, dir string) (found []finding, err error) {
	for _, end := range []struct {
		how    string
		signal syscall.Signal
		target time.Duration
	}{{"killed", syscall.SIGKILL, 10 * time.Second}, {"frozen", syscall.SIGSTOP, 10 * time.Second}, {"shut down", syscall.SIGTERM, time.Second}} {
		times := make([]time.Duration, b.rounds)
		for round := range times {
			if times[round], err = b.takeover(ctx, dir, end.signal); err != nil {
				return found, fmt.Errorf("with the steward %s: %w", end.how, err)
			}
		}
		found = append(found, slowest("takeover from a steward that is "+end.how, times, end.target))
	}
	return found, nil
}

// takeover signals a steward that has a call in flight, and times that run and a new one on another node.
func (b *bench) takeover(ctx context.Context, dir string, signal syscall.Signal) (took time.Duration, err error) {
	arrived, signalled := make(chan struct{}), make(chan struct{})
	arrive, release := sync.OnceFunc(func() { close(arrived) }), sync.OnceFunc(func() { close(signalled) })
	service := mock.Start(func() { arrive(); <-signalled })
	defer service.Close()
	defer release()
	err = b.withCluster(ctx, dir, service.Address(), func(c *cluster) error {
		if err := c.grow(ctx, 1, oneCall.Name); err != nil {
			return err
		}
		steward := c.nodes[0]
		ids, err := steward.submit(ctx, oneCall.Name, 0, 1)
		if err != nil {
			return err
		}
		select {
		case <-arrived:
		case <-ctx.Done():
		}
		if err := c.grow(ctx, 3); err != nil {
			return err
		}
		began := time.Now()
		if err := syscall.Kill(steward.PID(), signal); err != nil {
			return err
		}
		if release(); signal == syscall.SIGTERM {
			steward.Ended(time.Minute) // or it might admit the new run itself
		}
		err = errors.Join(oneCall.Run(ctx, c.nodes[1], mock.Number{N: 1}), c.nodes[2].check(ctx, oneCall, 0, ids...))
		took = time.Since(began)
		return err
	})
	return took, err
}

// A sharedSetting is changed to a numbered value on one node. It returns how to tell that another has it.
type sharedSetting struct {
	name   string
	change func(ctx context.Context, c *cluster, w *weir, n int) (reached func(*weir) (bool, error), err error)
}

var sharedSettings = []sharedSetting{
	{"manual pause", func(ctx context.Context, _ *cluster, w *weir, n int) (func(*weir) (bool, error), error) {
		paused := n%2 == 1
		return func(w *weir) (bool, error) {
			s, err := w.status(ctx)
			return err == nil && s.Throttle.Engaged == paused, err
		}, w.api.Put(ctx, "/v1/throttle", map[string]bool{"paused": paused})
	}},
	{"the delivery throttle", func(ctx context.Context, _ *cluster, w *weir, n int) (func(*weir) (bool, error), error) {
		return func(w *weir) (bool, error) {
			var s struct{ Delivery struct{ Throttle int } }
			err := w.api.Get(ctx, "/v1/status", &s)
			return s.Delivery.Throttle == 100+n, err
		}, w.api.Put(ctx, "/v1/delivery", map[string]int{"throttle": 100 + n})
	}},
	{"a change to a plan", func(ctx context.Context, _ *cluster, w *weir, n int) (func(*weir) (bool, error), error) {
		return func(w *weir) (bool, error) {
			var p struct{ Limits struct{ Buffer int } }
			err := w.api.Get(ctx, "/v1/plans/changing", &p)
			return p.Limits.Buffer == n, err
		}, w.api.Put(ctx, "/v1/plans/changing", map[string]int{"buffer": n})
	}},
	{"a token's revocation", func(ctx context.Context, c *cluster, w *weir, _ int) (func(*weir) (bool, error), error) {
		var made struct{ Token string }
		use := func(w *weir) error {
			return web.Server{Address: w.api.Address, Token: made.Token}.Get(ctx, "/v1/usage", nil)
		}
		err := w.api.Post(ctx, "/v1/tokens", map[string]string{"role": "viewer", "name": "leaving"}, &made)
		if err == nil {
			err = c.onEach(ctx, func(w *weir) (bool, error) { return use(w) == nil, nil })
		}
		if err == nil {
			err = w.api.Send(ctx, http.MethodDelete, "/v1/tokens/leaving", "", nil, nil)
		}
		return func(w *weir) (bool, error) {
			err := use(w)
			refusal, ok := errors.AsType[*web.StatusError](err)
			return ok && refusal.Status == http.StatusUnauthorized, err
		}, err
	}},
}

func measureSettings(ctx context.Context, b *bench, dir string) (found []finding, err error) {
	const size = 3
	err = b.withCluster(ctx, dir, "", func(c *cluster) error {
		if err := c.grow(ctx, 1); err != nil {
			return err
		}
		if err := c.nodes[0].api.Put(ctx, "/v1/plans/changing", struct{}{}); err != nil {
			return err
		}
		if err := c.grow(ctx, size); err != nil {
			return err
		}
		for _, setting := range sharedSettings {
			times := make([]time.Duration, 2*size*b.rounds)
			for n := range times {
				reached, err := setting.change(ctx, c, c.nodes[n%size], n+1)
				began := time.Now()
				if err == nil {
					err = c.onEach(ctx, reached)
				}
				if err != nil {
					return fmt.Errorf("%s: %w", setting.name, err)
				}
				times[n] = time.Since(began)
			}
			found = append(found, slowest(fmt.Sprintf("%s reaches %d nodes", setting.name, size), times, time.Second))
		}
		return nil
	})
	return found, err
}
