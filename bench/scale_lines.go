package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/proc"
)

// measureLines shows whether `weir run --inputs` streams.
func measureLines(ctx context.Context, b *bench, dir string) ([]finding, error) {
	if err := copyDefinition("steps", dir); err != nil {
		return nil, err
	}
	count := b.sized(100_000)
	var costs [2]cost
	for i, count := range []int{count, tenfold * count} {
		if err := writeLines(filepath.Join(dir, "inputs.jsonl"), count, func(n int) string { return string(number(n)) }); err != nil {
			return nil, err
		}
		var err error
		if costs[i], err = b.runLines(ctx, dir, count); err != nil {
			return nil, err
		}
	}
	return []finding{grew(fmt.Sprintf("`weir run --inputs`, %d and %d lines", count, tenfold*count), costs)}, nil
}

func (b *bench) runLines(ctx context.Context, dir string, count int) (c cost, err error) {
	var stdout strings.Builder
	cmd := b.command(ctx, dir, nil, "run", "steps.yaml", "--inputs", "inputs.jsonl")
	cmd.Stdout, cmd.Stderr = &stdout, os.Stderr
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return c, err
	}
	// The peak that the kernel reports at the end includes the benchmark's own, from before the exec.
	ended, ticks := make(chan error), time.NewTicker(10*time.Millisecond)
	defer ticks.Stop()
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case <-ticks.C:
			if used, err := proc.Used(cmd.Process.Pid); err == nil { // or it has just ended
				c.peakMiB = used.PeakMiB
			}
		case err := <-ended:
			if c.took = time.Since(began); err != nil {
				return c, err
			}
			lines := strings.Split(strings.TrimSpace(stdout.String()), "\n")
			if len(lines) != count {
				return c, fmt.Errorf("weir run printed %d lines for %d inputs", len(lines), count)
			}
			return c, checkLines(lines)
		}
	}
}
