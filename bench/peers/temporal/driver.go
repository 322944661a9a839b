package main

import (
	"context"
	"sync/atomic"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/weir/weir/bench/internal/mock"
)

type driver struct {
	client   client.Client
	accepted atomic.Int64
}

func (d *driver) Run(ctx context.Context, program string, in mock.Number) (out mock.Number, err error) {
	run, err := d.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: taskQueue}, program, in)
	if err == nil {
		err = run.Get(ctx, &out)
	}
	return out, err
}

func (d *driver) Accept(ctx context.Context, program string, in mock.Number) error {
	_, err := d.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: taskQueue, StartDelay: time.Hour}, program, in)
	if err == nil {
		d.accepted.Add(1)
	}
	return err
}

// Accepted waits for the index that it counts in, which is written after the starts.
func (d *driver) Accepted(ctx context.Context) (int, error) {
	for ; ; time.Sleep(200 * time.Millisecond) {
		reply, err := d.client.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Running'"})
		if err != nil || reply.Count >= d.accepted.Load() {
			return int(reply.GetCount()), err
		}
	}
}
