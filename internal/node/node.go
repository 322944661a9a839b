// Package node puts the parts of Weir together on one data folder. `weir serve`
// and `weir run` are the same node.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/weir/weir/internal/action"
	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/telemetry"
	"github.com/weir/weir/internal/trigger"
	"github.com/weir/weir/internal/trigger/sink"
	"github.com/weir/weir/internal/vault"
	"github.com/weir/weir/internal/vitals"
)

// A Node is an engine with all that it stands on.
type Node struct {
	*engine.Engine
	Triggers *trigger.Triggers
	Sinks    *sink.Couriers
	Metrics  *telemetry.Metrics
	tracer   *telemetry.Tracer
	actions  *action.Actions

	options      Options
	stopSweeping func()
	backingUp    sync.Mutex
}

// Options say where a node's files are and what it is for.
type Options struct {
	// Folder holds the credentials. The caller has it locked.
	Folder *Folder
	// StoreDir holds the database.
	StoreDir string
	// Database is the URL of a shared one, which is then used instead.
	Database string
	// Name tells the node from others. It is the host's unless set.
	Name string
	// Quiet is cluster.Options.Quiet.
	Quiet bool
	// Unscheduled leaves out what starts runs by the clock or from folders, for `weir run`.
	Unscheduled bool
}

// Open recovers a node. Nothing runs until Serve.
func Open(settings *config.Settings, log *slog.Logger, options Options) (_ *Node, err error) {
	parts := engine.Parts{Settings: settings, Log: log, Crowded: vitals.Crowded, Gauge: vitals.Gauge{Folder: options.StoreDir}.Read}
	if settings.Throttle.MaxMemory == 0 {
		limit, err := vitals.MemoryLimit()
		if err != nil {
			return nil, fmt.Errorf("%w; set systemThrottle.maximumMemory", err)
		}
		settings.Throttle.MaxMemory = limit / 100 * 85 &^ (1<<20 - 1) // whole MiB, which read well
	}
	if options.Name == "" {
		options.Name, _ = os.Hostname() // only a label
	}
	if err := refuseMoved(options.StoreDir); err != nil && options.Database == "" {
		return nil, err
	}
	var key []byte
	var token string
	if options.Database == "" {
		if key, token, err = options.Folder.credentials(settings); err != nil {
			return nil, err
		}
	}
	if err = join(&parts, options); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = cmp.Or(parts.Cluster.Err(), err)
			_ = parts.Cluster.Leave() // or else the lease runs out
			parts.Store.Close()
		}
	}()
	if parts.Store.Shared() {
		if key, err = options.Folder.sharedKey(parts); err != nil {
			return nil, err
		}
	}
	if parts.Vault, err = vault.New(key); err != nil {
		return nil, err
	}
	if parts.Directory, err = directory.Open(parts.Store, parts.Cluster, parts.Vault, token); err != nil {
		return nil, err
	}
	if parts.Store.Shared() {
		if err := shareAdminToken(parts, options.Folder); err != nil {
			return nil, err
		}
	}
	if parts.Catalog, err = catalog.Open(parts.Store, parts.Cluster, parts.Directory); err != nil {
		return nil, err
	}
	n := &Node{options: options, stopSweeping: func() {}, actions: newActions(parts)}
	parts.Act = n.actions.Do
	if n.tracer = telemetry.NewTracer(settings.TracingEndpoint, log); n.tracer != nil {
		parts.Tracer = n.tracer
	}
	if n.Engine, err = engine.Open(parts); err != nil {
		return nil, err
	}
	n.Metrics = telemetry.NewMetrics(n.Engine, n.tracer)
	n.Sinks = sink.New(n.Engine, sink.DefaultBound)
	n.Triggers, err = trigger.Open(n.Engine, trigger.Options{Unscheduled: options.Unscheduled, Private: []string{options.Folder.Path, options.StoreDir}})
	return n, err
}

// Serve starts the work.
func (n *Node) Serve() error {
	n.Engine.Serve(engine.Hooks{Emit: n.Triggers.Emit, Outbox: n.Sinks.Wake})
	n.Sinks.Serve()
	n.Triggers.Serve()
	n.stopSweeping = n.sweep()
	return nil
}

// Drain stops the triggers, refuses new runs and starts no more tasks.
func (n *Node) Drain() {
	n.Triggers.Stop()
	n.Engine.Drain()
}

// Close gives calls in flight until ctx ends, stores everything and closes the store.
func (n *Node) Close(ctx context.Context) error {
	n.stopSweeping()
	n.Triggers.Close()
	err := n.Engine.Close(ctx)
	n.Sinks.Close()
	n.actions.Close()
	err = errors.Join(err, n.Cluster.Leave())
	n.tracer.Close()
	return errors.Join(err, n.Store.Close())
}
