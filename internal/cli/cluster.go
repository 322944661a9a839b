package cli

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/vitals"
)

// serveShared is `weir serve` as one node of a cluster. Its listener answers from the start to the end.
func serveShared(cmd *cobra.Command, settings *config.Settings, log *slog.Logger, folder *node.Folder, listener net.Listener) error {
	ctx, fail := context.WithCancel(cmd.Context())
	defer fail()
	lobby := api.NewLobby(log)
	served := make(chan error, 1)
	go func() {
		served <- lobby.Serve(listener)
		fail()
	}()
	host, _ := os.Hostname() // only a label
	options := node.Options{
		Folder: folder, StoreDir: folder.Path, Database: settings.Database,
		Name: net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)),
	}
	var first sync.Once
	stopAdvertising := func() {}
	err := node.Keep(ctx, settings, log, options, func(n *node.Node) func(context.Context) {
		dismiss := lobby.Attend(n)
		first.Do(func() {
			vitals.TuneCollector(n.Settings.Throttle.MaxMemory)
			stopAdvertising = advertise(ctx, log, folder, listener)
			log.Info("Joined the cluster", "node", n.Cluster.ID(), "role", n.Cluster.Role().String(), "nodes", len(n.Cluster.Nodes()))
			welcome(cmd, n, folder, listener)
		})
		return func(grace context.Context) {
			if ctx.Err() != nil {
				_ = lobby.Shutdown(grace) // Close follows
			}
			dismiss()
		}
	})
	lobby.Close()
	stopAdvertising()
	if broken := <-served; !errors.Is(broken, http.ErrServerClosed) {
		return errors.Join(err, broken)
	}
	if err != nil && cmd.Context().Err() == nil {
		return usage("%w", err)
	}
	return err
}
