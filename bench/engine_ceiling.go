package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/trial"
	"github.com/weir/weir/bench/internal/web"
)

var ceilingEngine = engine{
	name: "ceiling", title: "Ceiling",
	prepare: func(ctx context.Context, b *bench) error { return b.build(ctx, ".", "./peers/ceiling") },
	measure: func(ctx context.Context, b *bench, t trial.Trial) (trial.Result, error) {
		c := ceiling{journal: filepath.Join(t.Dir, "journal")}
		if err := web.Reserve(&c.api); err != nil {
			return trial.Result{}, err
		}
		cmd := proc.Command(ctx, nil, b.program("ceiling"), "-listen", c.api.Address, "-mock", t.Mock, "-journal", c.journal)
		process, err := proc.Start(ctx, cmd, t.Dir, c.api.Probe("/health"))
		if err != nil {
			return trial.Result{}, err
		}
		defer process.Kill()
		return t.Measure(ctx, c, process.PID())
	},
}

type ceiling struct {
	api     web.Server
	journal string
}

func (c ceiling) Run(ctx context.Context, program string, in mock.Number) (out mock.Number, err error) {
	err = c.api.Post(ctx, "/"+program, in, &out)
	return out, err
}

func (c ceiling) Accept(ctx context.Context, _ string, in mock.Number) error {
	_, err := c.Run(ctx, "accept", in)
	return err
}

func (c ceiling) Accepted(context.Context) (int, error) {
	lines, err := os.ReadFile(c.journal)
	return bytes.Count(lines, []byte("\n")), err
}
