// Restate is the service that the Restate server invokes. Its handlers are
// those of a plain service, which needs no key, lock or state.
package main

import (
	"context"
	"flag"
	"log"
	"log/slog"

	restate "github.com/restatedev/sdk-go"
	"github.com/restatedev/sdk-go/server"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/trial"
)

type step func(restate.RunContext, mock.Number) (mock.Number, error)

// chain makes a handler that journals each step before it takes the next.
func chain(program trial.Program, next step) restate.ServiceHandlerFn[mock.Number, mock.Number] {
	return func(ctx restate.Context, n mock.Number) (mock.Number, error) {
		for range program.Steps {
			out, err := restate.Run(ctx, func(ctx restate.RunContext) (mock.Number, error) { return next(ctx, n) })
			if err != nil {
				return n, err
			}
			n = out
		}
		return n, nil
	}
}

func main() {
	listen := flag.String("listen", "", "address to serve on")
	downstream := flag.String("mock", "", "the mock's address")
	flag.Parse()
	slog.SetLogLoggerLevel(slog.LevelWarn) // the default logs every invocation

	call := func(ctx restate.RunContext, n mock.Number) (mock.Number, error) {
		return mock.Call(ctx, *downstream, n)
	}
	add := func(_ restate.RunContext, n mock.Number) (mock.Number, error) {
		return mock.Number{N: n.N + 1}, nil
	}
	service := restate.NewService("bench").
		Handler(trial.Effects.Name, restate.NewServiceHandler(chain(trial.Effects, call))).
		Handler(trial.Steps.Name, restate.NewServiceHandler(chain(trial.Steps, add)))
	log.Fatal(server.NewRestate().Bind(service).Start(context.Background(), *listen))
}
