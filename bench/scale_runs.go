package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/trial"
	"github.com/weir/weir/bench/internal/web"
)

const largestBatch = 10_000

// submit starts runs on the numbers from first on, and returns their ids in that order.
func (w *weir) submit(ctx context.Context, workflow string, first, count int) ([]string, error) {
	ids := make([]string, 0, count)
	for len(ids) < count {
		inputs := make([]mock.Number, min(largestBatch, count-len(ids)))
		for i := range inputs {
			inputs[i].N = first + len(ids) + i
		}
		var reply struct{ IDs []string }
		err := w.api.Post(ctx, runsOf(workflow)+"/batch", map[string][]mock.Number{"inputs": inputs}, &reply)
		if refusal, ok := errors.AsType[*web.StatusError](err); ok && refusal.Status == http.StatusServiceUnavailable {
			// The system throttle may hold off a flood, and a refusal stores nothing.
			if pause(ctx, 100*time.Millisecond) == nil {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		if len(reply.IDs) != len(inputs) {
			return nil, fmt.Errorf("a batch of %d gave %d ids", len(inputs), len(reply.IDs))
		}
		ids = append(ids, reply.IDs...)
	}
	return ids, nil
}

// check awaits runs that were submitted on the numbers from first on, and checks each output.
func (w *weir) check(ctx context.Context, program trial.Program, first int, ids ...string) error {
	for i, id := range ids {
		r, err := w.await(ctx, run{ID: id})
		if err != nil {
			return err
		}
		if err := r.expect("completed"); err != nil {
			return err
		}
		if err := program.Check(mock.Number{N: first + i}, r.Output); err != nil {
			return err
		}
	}
	return nil
}

type runPage struct {
	Items []struct{}
	Next  string
}

// settle returns once every run has parked or ended.
func (w *weir) settle(ctx context.Context) error {
	for delay := time.Millisecond; ; delay = min(2*delay, time.Second) {
		pending, err := w.Accepted(ctx)
		if err != nil {
			return err
		}
		if pending == 0 {
			var running runPage
			if err := w.api.Get(ctx, "/v1/runs?status=running&limit=1", &running); err != nil || len(running.Items) == 0 {
				return err
			}
		}
		if err := pause(ctx, delay); err != nil {
			return fmt.Errorf("waiting for runs to park, with %d pending: %w", pending, err)
		}
	}
}

// expectRuns lists every run in a status, and fails unless there are so many.
func (w *weir) expectRuns(ctx context.Context, status string, want int) error {
	query := url.Values{"status": {status}, "limit": {"1000"}}
	for got := 0; ; {
		var page runPage
		if err := w.api.Get(ctx, "/v1/runs?"+query.Encode(), &page); err != nil {
			return err
		}
		got += len(page.Items)
		switch {
		case page.Next != "":
			query.Set("cursor", page.Next)
		case got != want:
			return fmt.Errorf("%d runs are %s; want %d", got, status, want)
		default:
			return nil
		}
	}
}
