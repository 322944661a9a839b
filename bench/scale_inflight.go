package main

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/proc"
)

// measureInFlight has the mock answer no call until it holds them all, or has waited 30 s.
func measureInFlight(ctx context.Context, b *bench, dir string) ([]finding, error) {
	count := b.sized(5000)
	hold, release := context.WithTimeout(ctx, 30*time.Second)
	var held atomic.Int64
	service := mock.Start(func() {
		if hold.Err() == nil && held.Add(1) == int64(count) {
			release()
		}
		<-hold.Done()
	})
	defer service.Close()
	defer release()

	w, err := b.serveWeir(ctx, dir, service.Address(), []string{"WEIR_TASK_WORKER_THREAD_COUNT=1"}, oneCall.Name)
	if err != nil {
		return nil, err
	}
	defer w.Kill()
	ids, err := w.submit(ctx, oneCall.Name, 0, count)
	if err != nil {
		return nil, err
	}
	if err := w.check(ctx, oneCall, 0, ids...); err != nil {
		return nil, err
	}
	used, err := proc.Used(w.PID())
	if err != nil {
		return nil, err
	}
	most := int(held.Load())
	return []finding{
		{"slow calls on one thread: in flight at once", strconv.Itoa(most), strconv.Itoa(count), most >= count},
		{what: "slow calls on one thread: peak RSS", figure: figure(used.PeakMiB) + " MiB"},
	}, service.Expect(count)
}
