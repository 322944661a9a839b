package main

import (
	"context"

	"github.com/weir/weir/bench/internal/trial"
)

var dbosEngine = engine{
	name: "dbos", title: "DBOS", postgres: true,
	prepare: func(ctx context.Context, b *bench) error { return b.build(ctx, ".", "./peers/dbos") },
	// DBOS is a library, so the trial goes to it.
	measure: func(ctx context.Context, b *bench, t trial.Trial) (trial.Result, error) {
		return b.delegate(ctx, t, "dbos")
	},
}
