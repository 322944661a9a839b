package crashtest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/internal/vault"
)

const (
	adminToken = "the-admin-token"
	// commitTime lets all that does not wait for a commit happen before it.
	commitTime = time.Millisecond
	// patience is far longer than any run goes on after the last step.
	patience = time.Minute
	// shortLog is a size of the log at which no checkpoint is due. One that waited
	// for the store's mutex would keep the virtual clock from ending a commit.
	shortLog = 7 << 20
)

// A node is one life of the engine.
type node struct {
	*engine.Engine
	t            *testing.T
	folder       string
	load         workload
	world        *world
	beforeCommit atomic.Pointer[func()]
}

func open(t *testing.T, folder string, load workload, w *world) *node {
	n := &node{t: t, folder: folder, load: load, world: w}
	commitHooks.Store(folder, func() {
		if log, err := os.Stat(filepath.Join(folder, logFile)); err == nil && log.Size() < shortLog {
			time.Sleep(commitTime)
		}
		if save := n.beforeCommit.Load(); save != nil {
			(*save)()
		}
	})
	environ := []string{"WEIR_SYSTEM_THROTTLE_MAXIMUM_MEMORY=1000MiB", fmt.Sprint("WEIR_TASK_WORKER_RATE_LIMIT=", load.taskRate)}
	parts := engine.Parts{Settings: must(config.Load(nil, environ, nil)), Act: w.act}
	parts.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	parts.Crowded = func() bool { return false }
	parts.Gauge = func() (int64, int64, error) { return 0, 1 << 40, nil }
	parts.Store = must(sqlite.Open(context.Background(), filepath.Join(folder, storeFile)))
	parts.Cluster = must(cluster.Join(parts.Store, cluster.Options{Quiet: true}))
	parts.Vault = must(vault.New(make([]byte, vault.KeySize)))
	parts.Directory = must(directory.Open(parts.Store, parts.Cluster, parts.Vault, adminToken))
	parts.Catalog = must(catalog.Open(parts.Store, parts.Cluster, parts.Directory))
	n.Engine = must(engine.Open(parts))
	return n
}

func (n *node) serve() {
	n.Serve(engine.Hooks{Outbox: func(int64) {}, Emit: func(_ context.Context, org *directory.Org, emission engine.Emission) error {
		_, err := n.Submit(org, engine.Intake{Events: []engine.Event{{Envelope: emission.Event, Taint: emission.Taint}}})
		return err
	}})
}

func (n *node) close() {
	commitHooks.Delete(n.folder)
	noGrace, cancel := context.WithCancel(context.Background())
	cancel()
	if err := errors.Join(n.Close(noGrace), n.Cluster.Leave(), n.Store.Close()); err != nil {
		n.t.Error(err)
	}
}

func (n *node) org(name string) *directory.Org { return must(n.Directory.Org(name)) }

// finish tells what is left of each story, and checks all that follows.
func (n *node) finish() outcomes {
	var callers sync.WaitGroup
	for _, s := range n.load.stories {
		callers.Go(func() { n.tell(s) })
	}
	callers.Wait()
	time.Sleep(patience)
	runs := n.runs()
	n.checkAcknowledged(runs)
	n.checkCalls()
	n.checkLimits(runs)
	n.checkNothingLeft()
	return n.outcomes(runs)
}

// tell repeats a step that was not acknowledged, as a caller would, and no other.
func (n *node) tell(s story) {
	for p := n.world.snapshot().progress[s.name]; p.steps < len(s.steps); {
		step := s.steps[p.steps]
		time.Sleep(time.Until(epoch.Add(s.begins + step.at)))
		runs, err := step.do(caller{n, n.org(s.org), fmt.Sprint(s.name, p.steps), p.runs})
		if err != nil {
			n.t.Errorf("step %d of %s: %v", p.steps, s.name, err)
			return
		}
		p = n.world.acknowledge(s.name, runs)
	}
}
