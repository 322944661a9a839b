package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"time"

	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/trial"
)

var dbosEngine = engine{
	name: "dbos", title: "DBOS",
	prepare: func(ctx context.Context, b *bench) error { return b.build(ctx, ".", "./peers/dbos") },
	// DBOS is a library, so the trial goes to it.
	measure: func(ctx context.Context, b *bench, t trial.Trial) (result trial.Result, err error) {
		order, err := json.Marshal(t)
		if err != nil {
			return result, err
		}
		ctx, cancel := context.WithTimeout(ctx, t.Warmup+t.Duration+3*time.Minute)
		defer cancel()
		cmd := proc.Command(ctx, nil, b.program("dbos"))
		cmd.Stdin, cmd.Stderr = bytes.NewReader(order), os.Stderr
		report, err := cmd.Output()
		if err == nil {
			err = json.Unmarshal(report, &result)
		}
		return result, err
	},
}
