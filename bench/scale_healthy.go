package main

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/trial"
)

// A patient client counts each refusal, and comes back when it is told to.
type patient struct {
	*weir
	refused atomic.Int64
}

func (p *patient) Run(ctx context.Context, program string, in mock.Number) (mock.Number, error) {
	for {
		out, err := p.weir.Run(ctx, program, in)
		wait, ok := refusal(err)
		if !ok {
			return out, err
		}
		p.refused.Add(1)
		if err := pause(ctx, wait); err != nil {
			return out, err
		}
	}
}

// measureHealthy has no warm-up: a node that has just booted must refuse nothing either.
func measureHealthy(ctx context.Context, b *bench, dir string) (found []finding, err error) {
	const clients = 256
	service := mock.Start(nil)
	defer service.Close()
	w, err := b.serveWeir(ctx, dir, service.Address(), nil, trial.Effects.Name, trial.Steps.Name)
	if err != nil {
		return nil, err
	}
	defer w.Kill()
	calls := 0
	for _, program := range []trial.Program{trial.Effects, trial.Steps} {
		p := &patient{weir: w}
		result, err := trial.Trial{Program: program, Clients: clients, Duration: b.duration / 2}.Measure(ctx, p, w.PID())
		if err != nil {
			return found, err
		}
		calls += result.Total * program.Calls
		found = append(found, finding{
			fmt.Sprintf("%d closed-loop clients of %s: refusals", clients, program.Name),
			fmt.Sprintf("%d (%d runs, %s/s)", p.refused.Load(), result.Total, figure(result.PerSecond)), "0", p.refused.Load() == 0,
		})
	}
	return found, service.Expect(calls)
}
