package main

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/stats"
	"github.com/weir/weir/bench/internal/trial"
)

// A scale is a workload for Weir alone. It gets an empty folder, and returns
// what it found even if a later check fails.
type scale struct {
	name    string
	measure func(ctx context.Context, b *bench, dir string) ([]finding, error)
}

func (s scale) String() string { return s.name }

var scales = []scale{
	{"strictness", measureStrictness},
	{"inflight", measureInFlight},
	{"pending", measurePending},
	{"sleeping", measureSleeping},
	{"events", measureEvents},
	{"loop", measureLoop},
	{"scripts", measureScripts},
	{"isolation", measureIsolation},
	{"neighbour", measureNeighbour},
	{"orgs", measureOrgs},
	{"sources", measureSources},
	{"quotas", measureQuotas},
	{"simulate", measureSimulate},
	{"serial", measureSerial},
	{"release", measureRelease},
	{"keys", measureKeys},
	{"blocked", measureBlocked},
	{"adaptive", measureAdaptive},
	{"overload", measureOverload},
	{"bodies", measureBodies},
	{"healthy", measureHealthy},
	{"interfaces", measureInterfaces},
	{"soak", measureSoak},
	{"payloads", measurePayloads},
	{"shapes", measureShapes},
	{"trickle", measureTrickle},
	{"fanout", measureFanOut},
	{"timers", measureTimers},
	{"batches", measureBatches},
	{"compile", measureCompile},
	{"lines", measureLines},
	{"listing", measureListing},
	{"pages", measurePages},
	{"overview", measureOverview},
	{"threads", fourThreads.measure},
	{"gates", allGates.measure},
	{"fsync", slowDisk.measure},
	{"nodes", measureNodes},
	{"admission", measureAdmission},
	{"ageing", measureAgeing},
	{"takeover", measureTakeover},
	{"settings", measureSettings},
}

// A finding is a figure, with its target if it has one.
type finding struct {
	what, figure, target string
	met                  bool
}

// p99Under holds latencies against a target for their 99th percentile.
func p99Under(what string, latencies []time.Duration, target time.Duration) finding {
	p99 := stats.Percentile(latencies, 99)
	return finding{what, figure(millis(p99)) + " ms", fmt.Sprintf("under %g ms", millis(target)), p99 < target}
}

// oneCall is the smallest workflow that the mock sees.
var oneCall = trial.Program{Name: "call", Steps: 1, Calls: 1}

func (b *bench) measureScale(ctx context.Context, s scale) (found []finding, err error) {
	err = b.inFreshFolder(ctx, func(dir string) error {
		// Whatever hangs becomes a failure.
		ctx, cancel := context.WithTimeout(ctx, 30*time.Minute+time.Duration(b.rounds+len(hogs))*(b.warmup+b.duration)+b.soak)
		defer cancel()
		found, err = s.measure(ctx, b, dir)
		return err
	})
	return found, err
}

// sized applies -size to a count.
func (b *bench) sized(count int) int { return max(1, int(float64(count)*b.size)) }

// memory holds the server's peak RSS since boot against the target for waiting runs.
func (w *weir) memory(what string) (finding, error) {
	const targetMiB = 150
	used, err := proc.Used(w.PID())
	return finding{what + ": peak RSS", figure(used.PeakMiB) + " MiB", figure(targetMiB) + " MiB", used.PeakMiB <= targetMiB}, err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
