package cli

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/node"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the server", Args: cobra.NoArgs, RunE: serve,
		Example: "  weir serve --rate 100/1s\n  weir serve --config platform.properties --data /var/lib/weir",
	}
	cmd.Flags().String("listen", "127.0.0.1:3000", "the address to listen on")
	cmd.Flags().String("data", "./weir-data", "the data folder")
	addNodeFlags(cmd)
	return cmd
}

func serve(cmd *cobra.Command, _ []string) error {
	settings, err := loadSettings(cmd)
	if err != nil {
		return err
	}
	log := newLog(cmd, settings, settings.LogLevel)
	folder, err := node.Lock(settings.Data)
	if err != nil {
		return usage("%w", err)
	}
	defer folder.Unlock()
	listener, err := listen(settings.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	n, err := node.Open(settings, log, node.Options{Folder: folder, StoreDir: folder.Path})
	if err != nil {
		return usage("%w", err)
	}
	return operate(cmd.Context(), n, folder, listener, func(ctx context.Context) error {
		token := "from the settings"
		if settings.AdminToken == "" {
			token = filepath.Join(folder.Path, node.TokenFile)
		}
		log.Info("Listening on "+localURL(listener), "address", listener.Addr(), "data", folder.Path, "adminToken", token)
		<-ctx.Done()
		log.Info("Shutting down", "grace", settings.ShutdownGrace)
		return nil
	})
}

// ballast is never touched, so it takes no memory. It stops the collector from
// running a hundred times a second over a heap that is nearly empty.
var ballast []byte

// tuneCollector has garbage collected before it can engage the system throttle,
// unless the operator has chosen otherwise.
func tuneCollector(maxMemory int64) {
	ballast = make([]byte, min(12<<20, maxMemory/32))
	runtime.KeepAlive(ballast)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(maxMemory / 10 * 7)
	}
}

func listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, usage("%w; choose another address with --listen", err)
	}
	return listener, nil
}

// localURL is how a client on this machine reaches a listener.
func localURL(listener net.Listener) string {
	address := listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return "http://127.0.0.1:" + strconv.Itoa(address.Port)
	}
	return "http://" + address.String()
}

// advertise keeps trying until stop is called, since a full disk must not keep
// a node from booting: it serves reads, and carries on when space returns.
func advertise(ctx context.Context, log *slog.Logger, folder *node.Folder, url string) (stop func()) {
	err := folder.Advertise(url)
	if err == nil {
		return func() {}
	}
	log.Warn("Commands need WEIR_URL and WEIR_TOKEN to find this server until its data folder can be written", "error", err, "url", url)
	ctx, cancel := context.WithCancel(ctx)
	var trying sync.WaitGroup
	trying.Go(func() {
		for err != nil {
			select {
			case <-time.After(100 * time.Millisecond):
				err = folder.Advertise(url)
			case <-ctx.Done():
				return
			}
		}
	})
	return func() { cancel(); trying.Wait() }
}

// operate keeps a node, and its API if there is a listener, going for as long
// as work lasts, and then shuts both down.
func operate(ctx context.Context, n *node.Node, folder *node.Folder, listener net.Listener, work func(context.Context) error) error {
	tuneCollector(n.Settings.Throttle.MaxMemory)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	server := new(http.Server)
	var broken error
	served := make(chan struct{})
	err := n.Serve()
	if err == nil && listener != nil {
		server = api.NewServer(n)
		defer advertise(ctx, n.Log, folder, localURL(listener))()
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
