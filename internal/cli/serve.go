package cli

import (
	"context"
	"errors"
	"net"
	"net/http"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/vitals"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the server", Args: cobra.NoArgs, RunE: serve,
		Example: "  weir serve --rate 100/1s\n  weir serve --config platform.properties --data /var/lib/weir",
	}
	cmd.Flags().String("listen", "127.0.0.1:3000", "the address to listen on")
	cmd.Flags().String("data", "./weir-data", "the data folder")
	cmd.Flags().String("database", "", "the URL of a PostgreSQL database that nodes share; WEIR_DATABASE keeps its password out of the process list")
	cmd.Flags().String("role", "all", "with a database: all, front (takes requests) or worker (runs workflows)")
	addNodeFlags(cmd)
	return cmd
}

func serve(cmd *cobra.Command, _ []string) error {
	settings, err := loadSettings(cmd)
	if err != nil {
		return err
	}
	if settings.Role != "all" && settings.Database == "" {
		return usage("the role %s needs other nodes; give them all the same --database", settings.Role)
	}
	log := newLog(cmd, settings, settings.LogLevel)
	folder, err := node.Lock(settings.Data)
	if err != nil {
		return usage("%w", err)
	}
	defer folder.Unlock()
	listener, err := listenAsConfigured(settings, log)
	if err != nil {
		return err
	}
	defer listener.Close()
	if settings.Database != "" {
		return serveShared(cmd, settings, log, folder, listener)
	}
	n, err := node.Open(settings, log, node.Options{Folder: folder, StoreDir: folder.Path})
	if err != nil {
		return usage("%w", err)
	}
	return operate(cmd.Context(), n, folder, listener, func(ctx context.Context) error {
		welcome(cmd, n, folder, listener)
		<-ctx.Done()
		log.Info("Shutting down", "grace", settings.ShutdownGrace)
		return nil
	})
}

func welcome(cmd *cobra.Command, n *node.Node, folder *node.Folder, listener net.Listener) {
	token := "from the settings"
	if n.Settings.AdminToken == "" {
		token = filepath.Join(folder.Path, node.TokenFile)
	}
	n.Log.Info("Listening on "+localURL(listener), "address", listener.Addr(), "data", folder.Path, "adminToken", token)
	offerConsole(cmd.ErrOrStderr(), n, folder, localURL(listener))
}

// operate keeps a node, and its API if there is a listener, going for as long
// as work lasts, and then shuts both down.
func operate(ctx context.Context, n *node.Node, folder *node.Folder, listener net.Listener, work func(context.Context) error) error {
	vitals.TuneCollector(n.Settings.Throttle.MaxMemory)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	server := new(http.Server)
	var broken error
	served := make(chan struct{})
	err := n.Serve()
	if err == nil && listener != nil {
		server = api.NewServer(n)
		defer advertise(ctx, n.Log, folder, listener)()
		go func() {
			defer close(served)
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				broken = err
				fail(err)
			}
		}()
	} else {
		close(served)
	}
	if err == nil {
		err = work(ctx)
	}
	n.Drain()
	grace, cancel := context.WithTimeout(context.Background(), n.Settings.ShutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		server.Close()
	}
	<-served
	return errors.Join(err, broken, n.Close(grace))
}
