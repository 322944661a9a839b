package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/trial"
	"github.com/weir/weir/bench/internal/web"
)

const restateVersion = "1.8.1"

var restateEngine = engine{
	name: "restate", title: "Restate",
	offlineOnly: true, // it looks for a new release at start, even with telemetry off
	prepare:     installRestate,
	measure:     measureRestate,
}

func installRestate(ctx context.Context, b *bench) error {
	prefix := filepath.Join(b.cache, "restate-"+restateVersion)
	platform := "linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	server := filepath.Join(prefix, "node_modules/@restatedev/restate-server-"+platform, "bin/restate-server")
	// npm writes the lock file last, so an interrupted install is done again.
	if _, err := os.Stat(filepath.Join(prefix, "package-lock.json")); err != nil {
		log.Print("installing Restate in ", prefix)
		npm := exec.CommandContext(ctx, "npm", "install", "--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund",
			"--package-lock", "--save-exact", "@restatedev/restate-server@"+restateVersion)
		npm.Stdout, npm.Stderr = os.Stderr, os.Stderr
		if err := npm.Run(); err != nil {
			return err
		}
	}
	if err := os.Symlink(server, b.program("restate-server")); err != nil {
		return err
	}
	return b.build(ctx, ".", "./peers/restate")
}

// restateSettings are a file so that RESTATE_ variables can override them.
// The log's fsync is on by default.
const restateSettings = `
listen-mode = "tcp"
bind-ip = "127.0.0.1"
advertised-host = "127.0.0.1"
bind-address = %q
disable-telemetry = true
log-filter = "warn"
default-num-partitions = %d

[admin]
bind-address = %q

[ingress]
bind-address = %q
`

func measureRestate(ctx context.Context, b *bench, t trial.Trial) (trial.Result, error) {
	var r restate
	var node, endpoint web.Server
	if err := web.Reserve(&r.ingress, &r.admin, &node, &endpoint); err != nil {
		return trial.Result{}, err
	}
	settings := filepath.Join(t.Dir, "restate.toml")
	if err := os.WriteFile(settings, fmt.Appendf(nil, restateSettings, node.Address, runtime.NumCPU(), r.admin.Address, r.ingress.Address), 0o644); err != nil {
		return trial.Result{}, err
	}
	server, err := proc.Start(ctx, proc.Command(ctx, nil, b.program("restate-server"), "--no-logo", "--config-file", settings), t.Dir, r.admin.Probe("/health"))
	if err != nil {
		return trial.Result{}, err
	}
	defer server.Kill()

	register := func(ctx context.Context) error {
		if err := r.admin.Post(ctx, "/deployments", map[string]string{"uri": "http://" + endpoint.Address}, nil); err != nil {
			return err
		}
		return r.ingress.Get(ctx, "/restate/health", nil)
	}
	service, err := proc.Start(ctx, proc.Command(ctx, nil, b.program("restate"), "-listen", endpoint.Address, "-mock", t.Mock), t.Dir, register)
	if err != nil {
		return trial.Result{}, err
	}
	defer service.Kill()
	return t.Measure(ctx, r, server.PID(), service.PID())
}

type restate struct{ ingress, admin web.Server }

func (r restate) Run(ctx context.Context, program string, in mock.Number) (out mock.Number, err error) {
	err = r.ingress.Post(ctx, "/bench/"+program, in, &out)
	return out, err
}

func (r restate) Accept(ctx context.Context, program string, in mock.Number) error {
	var reply struct{ Status string }
	err := r.ingress.Post(ctx, "/bench/"+program+"/send?delay=1h", in, &reply)
	if err == nil && reply.Status != "Accepted" {
		return fmt.Errorf("a start is %q; want Accepted", reply.Status)
	}
	return err
}

func (r restate) Accepted(ctx context.Context) (int, error) {
	var reply struct{ Rows [1]struct{ Count int } }
	query := "SELECT count(*) AS count FROM sys_invocation_status WHERE status = 'scheduled'"
	err := r.admin.Post(ctx, "/query", map[string]string{"query": query}, &reply)
	return reply.Rows[0].Count, err
}
