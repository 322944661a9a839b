package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"
)

// measureSimulate replays a day from 1,000 sources, in no order of time, with five tasks in each run.
func measureSimulate(ctx context.Context, b *bench, dir string) (found []finding, err error) {
	const target, paidPerMinute = 10 * time.Second, 200
	count := b.sized(1_000_000)
	// The day shrinks with the count, so that the limits bind at any size.
	day := 24 * time.Hour / 1_000_000 * time.Duration(count)
	midnight, random := time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC), rand.New(rand.NewPCG(1, 1))
	path := filepath.Join(dir, "arrivals.jsonl")
	err = writeLines(path, count, func(int) string {
		at := midnight.Add(time.Duration(random.Int64N(int64(day))))
		return fmt.Sprintf(`{"at":%q,"source":"source-%d","tasks":5}`, at.Format(time.RFC3339Nano), random.IntN(1000))
	})
	if err != nil {
		return nil, err
	}
	for _, limits := range []struct {
		flags     string
		perMinute int // the most starts, or 0 if no quota binds
	}{{"--plan standard --rate 100/1s", 0}, {"--plan paid", paidPerMinute}} {
		args := append([]string{"simulate", "--arrivals", path, "--bucket", "1m", "--json"}, strings.Fields(limits.flags)...)
		stdout, took, err := b.cli(ctx, dir, nil, args...)
		if err != nil {
			return found, err
		}
		if err := checkSimulation(stdout, count, limits.perMinute); err != nil {
			return found, fmt.Errorf("with %s: %w", limits.flags, err)
		}
		found = append(found, finding{
			fmt.Sprintf("`weir simulate %s`, %d arrivals", limits.flags, count),
			figure(took.Seconds()) + " s", fmt.Sprintf("under %g s", target.Seconds()), took < target,
		})
	}
	return found, nil
}

func checkSimulation(text []byte, count, perMinute int) error {
	var report struct {
		Arrived, Started, Refused int
		Steps                     []struct{ Started int }
	}
	if err := json.Unmarshal(text, &report); err != nil {
		return err
	}
	busiest := 0
	for _, minute := range report.Steps {
		busiest = max(busiest, minute.Started)
	}
	switch {
	case report.Arrived != count || report.Started+report.Refused != count:
		return fmt.Errorf("of %d arrivals, %d arrived, %d started and %d were refused", count, report.Arrived, report.Started, report.Refused)
	case perMinute == 0 && report.Refused > 0:
		return fmt.Errorf("%d runs were refused; want none", report.Refused)
	case perMinute > 0 && busiest != min(perMinute, count):
		return fmt.Errorf("the busiest minute has %d starts; want %d", busiest, min(perMinute, count))
	}
	return nil
}
