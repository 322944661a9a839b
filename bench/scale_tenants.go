package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/trial"
)

// looseQuotas sets every limit that a run of steps is counted against, far above what any machine reaches.
var looseQuotas = map[string]string{
	"runs": "100000000/1h", "runsPerSource": "100000000/1h", "stepRate": "1000/1m", "runTime": "24h", "stepOutputsSize": "150MiB",
}

// A tenancy is how a server's runs are divided.
type tenancy struct {
	orgs, sources int
	quotas        bool
}

// tenants is a server whose runs come from each org and source in turn.
type tenants struct {
	*weir
	tenancy
	runs atomic.Int64
}

func measureOrgs(ctx context.Context, b *bench, dir string) ([]finding, error) {
	count := b.sized(10_000)
	return b.manyAgainstOne(ctx, dir, fmt.Sprintf("%d orgs", count), tenancy{orgs: count, sources: 1})
}

func measureSources(ctx context.Context, b *bench, dir string) ([]finding, error) {
	count := b.sized(100_000)
	return b.manyAgainstOne(ctx, dir, fmt.Sprintf("%d sources", count), tenancy{orgs: 1, sources: count})
}

func measureQuotas(ctx context.Context, b *bench, dir string) ([]finding, error) {
	const target = 0.8
	ratio, text, err := b.race(ctx, dir, tenancy{1, 1, true}, tenancy{1, 1, false})
	if err != nil {
		return nil, err
	}
	return []finding{{"runs a second with quotas that do not bind, against none", text, fmt.Sprintf("over %gx", target), ratio > target}}, nil
}

func (b *bench) manyAgainstOne(ctx context.Context, dir, what string, many tenancy) (found []finding, err error) {
	const target = 0.5
	for i, plan := range []string{"no quotas", "quotas that do not bind"} {
		many.quotas = i == 1
		ratio, text, err := b.race(ctx, dir, many, tenancy{1, 1, many.quotas})
		if err != nil {
			return found, fmt.Errorf("with %s: %w", plan, err)
		}
		found = append(found, finding{fmt.Sprintf("runs a second from %s, against one, with %s", what, plan), text, fmt.Sprintf("%gx or more", target), ratio >= target})
	}
	return found, nil
}

// race gives the median ratio of two servers' rates.
func (b *bench) race(ctx context.Context, dir string, subject, baseline tenancy) (ratio float64, text string, err error) {
	// The same number of runs warms both, and reaches every org and source.
	warmup := max(subject.orgs, subject.sources, b.sized(10_000))
	var servers [2]*tenants
	for i, t := range []tenancy{subject, baseline} {
		folder, err := os.MkdirTemp(dir, "tenants-")
		if err != nil {
			return 0, "", err
		}
		servers[i] = &tenants{tenancy: t}
		if servers[i].weir, err = b.serveWeir(ctx, folder, "", nil); err != nil {
			return 0, "", err
		}
		defer servers[i].Kill()
		if err := servers[i].populate(ctx, b.clients, warmup); err != nil {
			return 0, "", err
		}
	}
	outcome, err := b.byTurns(ctx, trial.Trial{Program: trial.Steps, Clients: b.clients, Duration: b.duration / 10}, [2]contender{servers[0], servers[1]})
	if err != nil {
		return 0, "", err
	}
	for _, s := range servers {
		if err := s.expectCharged(ctx); err != nil {
			return 0, "", err
		}
	}
	return outcome.ratio, outcome.text, nil
}

func orgName(n int) string { return "org-" + strconv.Itoa(n) }

// populate makes the orgs and their plan, and finishes so many runs.
func (t *tenants) populate(ctx context.Context, clients, runs int) error {
	plan := "standard"
	if t.quotas {
		plan = "loose"
		if err := t.api.Put(ctx, "/v1/plans/"+plan, looseQuotas); err != nil {
			return err
		}
	}
	if err := inParallel(ctx, clients, t.orgs, func(ctx context.Context, n int) error { return t.addOrg(ctx, orgName(n), plan) }); err != nil {
		return err
	}
	return inParallel(ctx, clients, runs, func(ctx context.Context, n int) error { return trial.Steps.Run(ctx, t, mock.Number{N: n}) })
}

func (t *tenants) Run(ctx context.Context, program string, in mock.Number) (mock.Number, error) {
	turn := int(t.runs.Add(1) - 1)
	w := t.in(orgName(turn % t.orgs))
	w.source = "source-" + strconv.Itoa(turn%t.sources)
	r, err := w.finish(ctx, program, in)
	if err != nil {
		return r.Output, err
	}
	if r.Source != w.source {
		return r.Output, fmt.Errorf("run %s has the source %q; want %q", r.ID, r.Source, w.source)
	}
	return r.Output, r.expect("completed")
}

// expectCharged fails unless the last org has just its share of the runs, and its quota has counted them.
func (t *tenants) expectCharged(ctx context.Context) error {
	last, share := t.in(orgName(t.orgs-1)), int(t.runs.Load())/t.orgs
	if err := last.drain(ctx, share); err != nil || !t.quotas {
		return err
	}
	var usage struct {
		Quotas []struct {
			Name string
			Used int
		}
	}
	if err := last.api.Get(ctx, "/v1/usage", &usage); err != nil {
		return err
	}
	for _, quota := range usage.Quotas {
		if quota.Name == "runs" && quota.Used == share {
			return nil
		}
	}
	return fmt.Errorf("the usage is %.300s; want %d runs", fmt.Sprint(usage.Quotas), share)
}
