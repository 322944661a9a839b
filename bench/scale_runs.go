package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/trial"
	"github.com/weir/weir/bench/internal/web"
)

const largestBatch = 10_000

// refusal reads the system throttle's answer. A 503 without a Retry-After in seconds is not one.
func refusal(err error) (retryAfter time.Duration, ok bool) {
	reply, ok := errors.AsType[*web.StatusError](err)
	if !ok || reply.Status != http.StatusServiceUnavailable {
		return 0, false
	}
	seconds, err := strconv.Atoi(reply.Header.Get("Retry-After"))
	return time.Duration(seconds) * time.Second, err == nil && seconds > 0
}

// submit starts runs on the numbers from first on, and returns their ids in that order.
func (w *weir) submit(ctx context.Context, workflow string, first, count int) ([]string, error) {
	ids := make([]string, 0, count)
	for len(ids) < count {
		inputs := make([]mock.Number, min(largestBatch, count-len(ids)))
		for i := range inputs {
			inputs[i].N = first + len(ids) + i
		}
		more, err := w.submitBatch(ctx, workflow, inputs)
		if err != nil {
			return nil, err
		}
		ids = append(ids, more...)
	}
	return ids, nil
}

func (w *weir) submitBatch(ctx context.Context, workflow string, inputs []mock.Number) ([]string, error) {
	for {
		var reply struct{ IDs []string }
		err := w.api.Post(ctx, runsOf(workflow)+"/batch", map[string][]mock.Number{"inputs": inputs}, &reply)
		// The system throttle may hold off a flood, and a refusal stores nothing.
		if _, ok := refusal(err); ok && pause(ctx, 100*time.Millisecond) == nil {
			continue
		}
		if err == nil && len(reply.IDs) != len(inputs) {
			err = fmt.Errorf("a batch of %d gave %d ids", len(inputs), len(reply.IDs))
		}
		return reply.IDs, err
	}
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

// drain returns once so many of the org's runs have ended since boot, and fails unless just those completed.
func (w *weir) drain(ctx context.Context, want int) error {
	for began := time.Now(); ; {
		s, err := w.status(ctx)
		switch {
		case err != nil:
			return err
		case s.Runs.Faulted+s.Runs.Cancelled > 0 || s.Runs.Completed > want:
			return fmt.Errorf("the runs are %+v; want %d completed and no others", s.Runs, want)
		case s.Runs.Completed == want:
			return nil
		}
		if err := pause(ctx, min(time.Millisecond+time.Since(began)/20, 20*time.Millisecond)); err != nil { // short at first, since some callers time it
			return fmt.Errorf("waiting for %d runs to complete, with %+v: %w", want, s.Runs, err)
		}
	}
}

type page struct {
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
			// The count drops when a run starts, but listings have it as pending until its first commit.
			var unsettled page
			if err := w.api.Get(ctx, "/v1/runs?status=pending,running&limit=1", &unsettled); err != nil || len(unsettled.Items) == 0 {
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
	return w.expectItems(ctx, "/v1/runs", url.Values{"status": {status}, "limit": {"1000"}}, want)
}

// expectItems reads every page of a listing, and fails unless it has so many items.
func (w *weir) expectItems(ctx context.Context, path string, query url.Values, want int) error {
	for got := 0; ; {
		var p page
		if err := w.api.Get(ctx, path+"?"+query.Encode(), &p); err != nil {
			return err
		}
		got += len(p.Items)
		switch {
		case p.Next != "":
			query.Set("cursor", p.Next)
		case got != want:
			return fmt.Errorf("%s?%s lists %d items; want %d", path, query.Encode(), got, want)
		default:
			return nil
		}
	}
}
