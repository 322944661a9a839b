package cli

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/weir/weir/internal/node"
)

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
	scheme := "http://"
	if _, secure := listener.(*secureListener); secure {
		scheme = "https://"
	}
	if address.IP.IsUnspecified() {
		return scheme + "127.0.0.1:" + strconv.Itoa(address.Port)
	}
	return scheme + address.String()
}

// leaveAddress tells local commands where a listener is, and how to know it.
func leaveAddress(folder *node.Folder, listener net.Listener) error {
	if secure, ok := listener.(*secureListener); ok {
		if err := os.WriteFile(filepath.Join(folder.Path, localCertificateFile), secure.localCertificate, 0o600); err != nil {
			return err
		}
	}
	return folder.Advertise(localURL(listener))
}

// advertise keeps trying until stop is called, since a full disk must not keep
// a node from booting: it serves reads, and carries on when space returns.
func advertise(ctx context.Context, log *slog.Logger, folder *node.Folder, listener net.Listener) (stop func()) {
	err := leaveAddress(folder, listener)
	if err == nil {
		return func() {}
	}
	log.Warn("Commands need WEIR_URL and WEIR_TOKEN to find this server until its data folder can be written", "error", err, "url", localURL(listener))
	ctx, cancel := context.WithCancel(ctx)
	var trying sync.WaitGroup
	trying.Go(func() {
		for err != nil {
			select {
			case <-time.After(100 * time.Millisecond):
				err = leaveAddress(folder, listener)
			case <-ctx.Done():
				return
			}
		}
	})
	return func() { cancel(); trying.Wait() }
}
