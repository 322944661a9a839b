package node

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/store"
)

const (
	rejoinEvery   = 250 * time.Millisecond
	complainEvery = 30 * time.Second
)

// Keep has a node serve a shared database until ctx ends. Whenever it loses its
// lease or the database, it is closed without grace and another takes its place.
//
// attend is given each node once it serves. What that returns is called when the
// node has drained, and waits for the node's requests until its context ends.
func Keep(ctx context.Context, settings *config.Settings, log *slog.Logger, options Options, attend func(*Node) (dismiss func(context.Context))) error {
	live := *settings
	for first := true; ; first = false {
		n, err := rejoin(ctx, live, log, options, first)
		if n == nil {
			return err
		}
		if err := n.Serve(); err != nil {
			return errors.Join(err, n.Close(ctx))
		}
		if !first {
			copyRuntime(n.Settings, settings) // which the API shows as those of the boot
			log.Info("Joined the cluster again", "node", n.Cluster.ID())
		}
		n.Cluster.Report(n.report)
		dismiss := attend(n)
		select {
		case <-ctx.Done():
			log.Info("Shutting down", "grace", settings.ShutdownGrace)
		case <-n.Cluster.Lost():
			log.Error("Left the cluster, and will join it again; callers get 503 until then", "node", n.Cluster.ID(), "error", n.Cluster.Err())
		}
		n.remember(&live)
		n.Drain()
		grace, cancel := n.grace(settings.ShutdownGrace)
		dismiss(grace)
		err = n.Close(grace)
		cancel()
		if ctx.Err() != nil {
			return err
		}
	}
}

// rejoin tries until it has a node or ctx ends. Only the first boot gives up on
// what waiting is unlikely to mend, such as a wrong password.
func rejoin(ctx context.Context, settings config.Settings, log *slog.Logger, options Options, first bool) (*Node, error) {
	var complained time.Time
	for ctx.Err() == nil {
		n, err := Open(&settings, log, options)
		if err == nil {
			return n, nil
		}
		if first && !errors.Is(err, store.ErrUnavailable) {
			return nil, err
		}
		if time.Since(complained) > complainEvery {
			complained = time.Now()
			log.Error("Waiting for the database", "error", err)
		}
		select {
		case <-time.After(rejoinEvery):
		case <-ctx.Done():
		}
	}
	return nil, nil
}

// grace ends early with the lease, after which no effect may go on.
func (n *Node) grace(length time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(context.Background(), length)
	go func() {
		select {
		case <-n.Cluster.Lost():
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// remember notes what the API has changed, which lasts as long as the process.
func (n *Node) remember(live *config.Settings) {
	limit, workers := n.RateLimit(), n.Workers()
	live.RateLimit, live.RateLimitPeriod, live.ThreadCount = limit.RateLimit, limit.RateLimitPeriod, limit.ThreadCount
	live.TaskWorkerEnabled, live.JobWorkerEnabled = workers.TaskWorker.Running, workers.JobWorker.Running
	live.Throttle.PausePickups = slices.Contains(n.ThrottleState().Reasons, "startup")
}

func copyRuntime(to, from *config.Settings) {
	to.RateLimit, to.RateLimitPeriod, to.ThreadCount = from.RateLimit, from.RateLimitPeriod, from.ThreadCount
	to.TaskWorkerEnabled, to.JobWorkerEnabled, to.Throttle.PausePickups = from.TaskWorkerEnabled, from.JobWorkerEnabled, from.Throttle.PausePickups
}
