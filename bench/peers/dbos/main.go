// Dbos runs one trial on DBOS. DBOS is a library, so the load generator runs
// here with it: the trial comes as JSON on stdin and its result goes to stdout.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"github.com/weir/weir/bench/internal/trial"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	var t trial.Trial
	if err := json.NewDecoder(os.Stdin).Decode(&t); err != nil {
		return err
	}
	app, err := launch(ctx, t)
	if err != nil {
		return err
	}
	result, err := t.Measure(ctx, app, os.Getpid())
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}
