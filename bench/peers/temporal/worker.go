package main

import (
	"context"
	"net/http"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/trial"
)

// pollers replaces the default of 2, which would leave most of the clients waiting.
const pollers = 16

// work makes each step an activity. Local activities are quicker, but are not recorded one by one.
func work(c client.Client, mockAddress, health string) error {
	w := worker.New(c, taskQueue, worker.Options{MaxConcurrentWorkflowTaskPollers: pollers, MaxConcurrentActivityTaskPollers: pollers})
	for program, step := range map[trial.Program]func(context.Context, mock.Number) (mock.Number, error){
		trial.Effects: func(ctx context.Context, n mock.Number) (mock.Number, error) { return mock.Call(ctx, mockAddress, n) },
		trial.Steps:   func(_ context.Context, n mock.Number) (mock.Number, error) { return mock.Number{N: n.N + 1}, nil },
	} {
		w.RegisterActivityWithOptions(step, activity.RegisterOptions{Name: program.Name})
		w.RegisterWorkflowWithOptions(func(ctx workflow.Context, n mock.Number) (_ mock.Number, err error) {
			ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
			for step := 0; step < program.Steps && err == nil; step++ {
				err = workflow.ExecuteActivity(ctx, program.Name, n).Get(ctx, &n)
			}
			return n, err
		}, workflow.RegisterOptions{Name: program.Name})
	}
	if err := w.Start(); err != nil {
		return err
	}
	return http.ListenAndServe(health, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
}
