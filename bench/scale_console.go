package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/stats"
	"github.com/weir/weir/bench/internal/trial"
	"github.com/weir/weir/client"
)

// overviewCalls are what an open overview asks for. The console makes the first
// three every 2 s and the others less often.
var overviewCalls = []string{"/v1/overview", "/v1/limits", "/v1/concurrency", "/v1/status", "/v1/runs?status=faulted&limit=5", "/v1/approvals"}

// consolePages lists the calls behind each page.
func consolePages(run, loop string) []consolePage {
	const runs = "/v1/runs?limit=50"
	runCalls := func(id, workflow string) []string {
		return []string{"/v1/runs/" + id, "/v1/runs/" + id + "/tasks", "/v1/runs?limit=10&parent=" + id, "/v1/workflows/bench/" + workflow + "/graph"}
	}
	return []consolePage{
		{"the overview", append([]string{"/console/", "/console/assets/main.js", "/v1/session", "/v1/orgs"}, overviewCalls...)},
		{"runs", []string{
			runs, runs + "&status=pending", runs + "&status=completed", runs + "&status=faulted", runs + "&workflow=bench/loop",
			runs + "&source=nobody", runs + "&since=15m", runs + "&cursor=" + run,
		}},
		{"a run", runCalls(run, trial.Steps.Name)},
		{"a run of 2,000 iterations", runCalls(loop, "loop")},
		{"workflows", []string{"/v1/workflows", "/v1/triggers", "/v1/workflows/bench/steps", "/v1/runs?limit=8&workflow=bench/steps"}},
		{"approvals", []string{"/v1/approvals", "/v1/approvals?status=closed"}},
		{"limits", []string{"/v1/usage", "/v1/limits", "/v1/concurrency", "/v1/plans"}},
		{"system", []string{"/v1/status", "/v1/config", "/v1/tokens", "/v1/secrets", "/v1/events?limit=50", "/v1/audit?limit=50"}},
	}
}

type consolePage struct {
	name  string
	calls []string
}

// measurePages times the calls of each page among a million runs, of which a tenth wait.
func measurePages(ctx context.Context, b *bench, dir string) (found []finding, err error) {
	const target, iterations = 100 * time.Millisecond, 2000
	service := mock.Start(nil)
	defer service.Close()
	w, err := b.serveWeir(ctx, dir, service.Address(), nil, trial.Steps.Name, "loop")
	if err != nil {
		return nil, err
	}
	defer w.Kill()
	loop, err := w.finish(ctx, "loop", mock.Number{N: iterations})
	if err = errors.Join(err, service.Expect(iterations)); err != nil {
		return nil, err
	}
	ended, waiting := b.sized(900_000), b.sized(100_000)
	ids, err := w.submit(ctx, trial.Steps.Name, 0, ended)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(w.drain(ctx, ended+1), w.api.Post(ctx, "/workflow_engine/deactivate", nil, nil)); err != nil {
		return nil, err
	}
	if _, err := w.submit(ctx, trial.Steps.Name, ended, waiting); err != nil {
		return nil, err
	}
	for _, page := range consolePages(ids[ended/2], loop.ID) {
		call, took, err := w.slowestCall(ctx, page.calls, b.rounds)
		if err != nil {
			return found, err
		}
		found = append(found, finding{
			fmt.Sprintf("the slowest call for %s, among %d runs", page.name, ended+waiting),
			fmt.Sprintf("%s ms, for %s", figure(millis(took)), call), fmt.Sprintf("under %g ms", millis(target)), took < target,
		})
	}
	return found, nil
}

func (w *weir) slowestCall(ctx context.Context, calls []string, rounds int) (slowest string, longest time.Duration, err error) {
	for _, call := range calls {
		times := make([]time.Duration, rounds)
		for i := range times {
			if times[i], err = timed(func() error { return w.api.Send(ctx, http.MethodGet, call, "", nil, new([]byte)) }); err != nil {
				return "", 0, err
			}
		}
		if took := stats.Median(times); took > longest {
			slowest, longest = call, took
		}
	}
	return slowest, longest, nil
}

// measureOverview compares effects on a server whose overview is open with one that nobody looks at.
func measureOverview(ctx context.Context, b *bench, dir string) ([]finding, error) {
	const target = 0.95
	service := mock.Start(nil)
	defer service.Close()
	var servers [2]contender
	for i := range servers {
		w, err := variant{}.serve(ctx, *b, dir, service.Address())
		if err != nil {
			return nil, err
		}
		defer w.Kill()
		servers[i] = persistent{w}
	}
	// Twice in each turn, which is more often than a browser asks, so that no turn goes without.
	turn := trial.Trial{Program: trial.Effects, Clients: b.clients, Warmup: b.warmup / 10, Duration: b.duration / 10}
	watching, stop := context.WithCancel(ctx)
	defer stop()
	var accepted int64
	watched := make(chan error, 1)
	go func() {
		watched <- servers[0].(persistent).watchOverview(watching, min(2*time.Second, turn.Duration/2), &accepted)
	}()
	outcome, err := b.byTurns(ctx, turn, servers)
	if err == nil {
		err = pause(ctx, 3*time.Second) // for the node's next sample
	}
	stop()
	if err = errors.Join(err, <-watched, service.Expect(outcome.runs*trial.Effects.Calls)); err == nil && accepted == 0 {
		err = errors.New("the overview showed no runs")
	}
	return []finding{{"effects with an overview open, against without", outcome.text, fmt.Sprintf("at least %gx", target), outcome.ratio >= target}}, err
}

// watchOverview polls until ctx ends, and counts the runs that the samples show.
func (w *weir) watchOverview(ctx context.Context, every time.Duration, accepted *int64) error {
	for after := int64(0); pause(ctx, every) == nil; {
		var overview client.Overview
		err := w.api.Get(ctx, fmt.Sprint(overviewCalls[0], "?after=", after), &overview)
		for _, call := range overviewCalls[1:] {
			err = errors.Join(err, w.api.Get(ctx, call, nil))
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		for _, sample := range overview.Samples {
			*accepted, after = *accepted+sample.Accepted, sample.At
		}
	}
	return nil
}
