package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/trial"
	"github.com/weir/weir/bench/internal/web"
)

//go:embed workflows
var definitions embed.FS

const workerOff = "WEIR_TASK_WORKER_ENABLED=false"

var weirEngine = engine{
	name: "weir", title: "Weir", postgres: true,
	prepare: func(ctx context.Context, b *bench) error {
		if b.weir == "" {
			return b.build(ctx, "..", "./cmd/weir")
		}
		// A copy, so that every round measures the same build.
		binary, err := os.ReadFile(b.weir)
		if err != nil {
			return err
		}
		return os.WriteFile(b.program("weir"), binary, 0o755)
	},
	measure: func(ctx context.Context, b *bench, t trial.Trial) (trial.Result, error) {
		var env []string
		if t.Intake {
			env = []string{workerOff}
		}
		on := *b
		if t.Database != "" {
			on.serveFlags = []string{"--database", t.Database}
			env = append(env, newSecretsKey())
		}
		w, err := on.serveWeir(ctx, t.Dir, t.Mock, env, t.Program.Name)
		if err != nil {
			return trial.Result{}, err
		}
		defer w.Kill()
		return t.Measure(ctx, w, w.PID())
	},
}

// A weir is a running `weir serve`.
type weir struct {
	*proc.Process
	api    web.Server
	source string // of the runs that finish starts, if set
}

// A run is what the benchmark reads of Weir's replies.
type run struct {
	ID, Status, Source string
	Output             mock.Number
	Error              json.RawMessage
}

// serveWeir boots on the store in dir, new or not, and defines the named workflows.
func (b *bench) serveWeir(ctx context.Context, dir, mockAddress string, env []string, workflows ...string) (*weir, error) {
	w := &weir{api: web.Server{Token: cmp.Or(b.token, rand.Text()+rand.Text())}}
	err := web.Reserve(&w.api)
	if err != nil {
		return nil, err
	}
	line := slices.Concat(b.wrapper, []string{b.program("weir"), "serve", "--listen", w.api.Address, "--data", filepath.Join(dir, "data")}, b.serveFlags)
	cmd := proc.Command(ctx, append(env, "WEIR_ADMIN_TOKEN="+w.api.Token), line[0], line[1:]...)
	if b.cgroup != nil {
		b.cgroup.Confine(cmd)
	}
	// On PostgreSQL, /healthz answers before the API does.
	if w.Process, err = proc.Start(ctx, cmd, dir, w.api.Probe("/v1/plans")); err != nil {
		return nil, err
	}
	for _, name := range workflows {
		if err := w.define(ctx, name, mockAddress); err != nil {
			w.Kill()
			return nil, fmt.Errorf("defining %s: %w", name, err)
		}
	}
	return w, nil
}

func (w *weir) define(ctx context.Context, name, mockAddress string) error {
	text, err := definitions.ReadFile("workflows/" + name + ".yaml")
	if err != nil {
		return err
	}
	text = bytes.ReplaceAll(text, []byte("mock.invalid"), []byte(mockAddress))
	return w.api.Send(ctx, http.MethodPost, "/v1/workflows", "application/yaml", text, nil)
}

func runsOf(workflow string) string { return "/v1/workflows/bench/" + workflow + "/runs" }

// finish starts a run and returns it once it has ended, in whatever way.
func (w *weir) finish(ctx context.Context, workflow string, in mock.Number) (r run, err error) {
	path := runsOf(workflow) + "?wait=30s"
	if w.source != "" {
		path += "&source=" + w.source
	}
	if err := w.api.Post(ctx, path, in, &r); err != nil {
		return r, err
	}
	return w.await(ctx, r)
}

// await returns the run once it has ended. It needs only the id.
func (w *weir) await(ctx context.Context, r run) (_ run, err error) {
	for err == nil && r.Status != "completed" && r.Status != "faulted" && r.Status != "cancelled" {
		err = w.api.Get(ctx, "/v1/runs/"+r.ID+"?wait=30s", &r)
	}
	return r, err
}

func (r run) expect(status string) error {
	if r.Status != status {
		return fmt.Errorf("run %s is %q with the error %s; want %q", r.ID, r.Status, r.Error, status)
	}
	return nil
}

func (w *weir) Run(ctx context.Context, program string, in mock.Number) (mock.Number, error) {
	r, err := w.finish(ctx, program, in)
	if err != nil {
		return r.Output, err
	}
	return r.Output, r.expect("completed")
}

func (w *weir) Accept(ctx context.Context, program string, in mock.Number) error {
	var r run
	if err := w.api.Post(ctx, runsOf(program), in, &r); err != nil {
		return err
	}
	return r.expect("pending")
}

func (w *weir) Accepted(ctx context.Context) (int, error) {
	s, err := w.status(ctx)
	return s.Runs.Pending, err
}

// A status is what the benchmark reads of the node's state and the org's counts.
type status struct {
	Runs     struct{ Pending, Completed, Faulted, Cancelled int }
	Throttle struct{ Engaged bool }
}

func (w *weir) status(ctx context.Context) (s status, err error) {
	err = w.api.Get(ctx, "/v1/status", &s)
	return s, err
}

// in is the same server, as the named org sees it.
func (w *weir) in(org string) *weir {
	view := *w
	view.api.Org = org
	return &view
}

// addOrg makes an org on a plan, with the workflow of trial.Steps.
func (w *weir) addOrg(ctx context.Context, name, plan string) error {
	if err := w.api.Put(ctx, "/v1/orgs/"+name, map[string]string{"plan": plan}); err != nil {
		return err
	}
	return w.in(name).define(ctx, trial.Steps.Name, "")
}
