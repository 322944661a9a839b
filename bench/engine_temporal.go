package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/trial"
	"github.com/weir/weir/bench/internal/web"
)

const temporalVersion = "1.7.0"

var temporalEngine = engine{
	name: "temporal", title: "Temporal",
	offlineOnly: true, // it has a check for new releases, which only a variable turns off
	prepare:     installTemporal,
	measure:     measureTemporal,
}

func installTemporal(ctx context.Context, b *bench) error {
	prefix := filepath.Join(b.cache, "temporal-"+temporalVersion)
	server := filepath.Join(prefix, "bin/temporal")
	if _, err := os.Stat(server); err != nil {
		log.Print("installing Temporal in ", prefix)
		install := exec.CommandContext(ctx, "micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "--channel", "conda-forge", "temporalio-cli="+temporalVersion)
		install.Stdout, install.Stderr = os.Stderr, os.Stderr
		if err := install.Run(); err != nil {
			return fmt.Errorf("%w; install micromamba, or put Temporal's CLI %s at %s", err, temporalVersion, server)
		}
	}
	if err := os.Symlink(server, b.program("temporal-server")); err != nil {
		return err
	}
	return b.build(ctx, ".", "./peers/temporal")
}

func measureTemporal(ctx context.Context, b *bench, t trial.Trial) (trial.Result, error) {
	var frontend, api, health web.Server
	if err := web.Reserve(&frontend, &api, &health); err != nil {
		return trial.Result{}, err
	}
	port := func(s web.Server) string {
		_, port, _ := net.SplitHostPort(s.Address)
		return port
	}
	cmd := proc.Command(ctx, []string{"TEMPORAL_VERSION_CHECK_DISABLED=1"}, b.program("temporal-server"), "server", "start-dev",
		"--headless", "--log-level", "warn", "--ip", "127.0.0.1", "--port", port(frontend), "--http-port", port(api),
		"--db-filename", filepath.Join(t.Dir, "temporal.db"), "--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL")
	server, err := proc.Start(ctx, cmd, t.Dir, api.Probe("/api/v1/namespaces/default/workflow-count"))
	if err != nil {
		return trial.Result{}, err
	}
	defer server.Kill()
	cmd = proc.Command(ctx, nil, b.program("temporal"), "-server", frontend.Address, "-mock", t.Mock, "-listen", health.Address)
	worker, err := proc.Start(ctx, cmd, t.Dir, health.Probe("/"))
	if err != nil {
		return trial.Result{}, err
	}
	defer worker.Kill()
	return b.delegate(ctx, t, "temporal", "-server", frontend.Address, "-drive", strconv.Itoa(server.PID()), strconv.Itoa(worker.PID()))
}
