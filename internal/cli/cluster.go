package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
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

// answererRows leaves out what a front node has no use for.
func answererRows(s *client.Status) [][]string {
	rows := workerRows(s.Workers, s.RateLimit)
	if slices.ContainsFunc(s.Nodes, func(n client.Node) bool { return n.Answering && n.Role == "front" }) {
		return [][]string{{"Task worker", "none on a front node"}, rows[len(rows)-1]}
	}
	return rows
}

// listNodes shows a cluster's nodes. A server on its own has nothing to add.
func listNodes(r *remote, nodes []client.Node) {
	if len(nodes) == 0 || nodes[0].ID == 0 {
		return
	}
	fmt.Fprintln(r.out)
	list(r, nodes, "", []string{"NODE", "ROLE", "VERSION", "UP FOR", "TASK RATE", "STATE"}, func(n client.Node) []string {
		rate := "no limit"
		if limit := n.RateLimit; limit.RateLimit > 0 {
			rate = fmt.Sprintf("%d/%ds", limit.RateLimit, limit.RateLimitPeriod)
		}
		return []string{n.Name, n.Role, n.Version, span(time.Since(n.StartedAt.Time)), rate, nodeState(n)}
	})
}

func nodeState(n client.Node) string {
	words := []string{"serving"}
	switch {
	case n.Version == "":
		words[0] = "booting"
	case n.Throttle.Engaged:
		words[0] = "throttled (" + strings.Join(n.Throttle.Reasons, ", ") + ")"
	case !n.Workers.TaskWorker.Running && n.Role != "front":
		words[0] = "starting no tasks"
	}
	if n.Steward {
		words = append(words, "steward")
	}
	if n.Answering {
		words = append(words, "answered this")
	}
	return strings.Join(words, ", ")
}
