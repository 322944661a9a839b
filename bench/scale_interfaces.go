package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/stats"
	"github.com/weir/weir/bench/internal/trial"
)

// A tour times each way into Weir, on a small case and a large one.
type tour struct {
	*bench
	folder string
	server *weir
	stored int // runs on the server
	found  []finding
}

func measureInterfaces(ctx context.Context, b *bench, dir string) ([]finding, error) {
	w, err := b.serveWeir(ctx, dir, "", nil, trial.Steps.Name, "carry", "count")
	if err != nil {
		return nil, err
	}
	defer w.Kill()
	if err := copyDefinition("steps", dir); err != nil {
		return nil, err
	}
	t := &tour{bench: b, folder: dir, server: w}
	if err := t.startUp(ctx); err != nil {
		return t.found, err
	}
	lines := []int{min(1000, b.sized(200_000)), b.sized(200_000)}
	for _, stop := range []struct {
		visit func(context.Context, int) error
		sizes []int
	}{
		{t.runInputs, lines},
		{t.startAndList, lines},
		{t.listTasks, []int{10, b.sized(20_000)}},
		{t.carry, []int{1 << 10, 100 << 10, largestInput}},
	} {
		for _, size := range stop.sizes {
			if err := stop.visit(ctx, size); err != nil {
				return t.found, err
			}
		}
	}
	return t.found, nil
}

func (t *tour) note(what string, took time.Duration) {
	t.found = append(t.found, finding{what: what, figure: figure(millis(took)) + " ms"})
}

// repeat notes the median time of a job that it does up to 21 times, for about a second.
func (t *tour) repeat(what string, job func() error) (time.Duration, error) {
	var times []time.Duration
	for first := time.Now(); len(times) < 21 && time.Since(first) < time.Second; {
		began := time.Now()
		if err := job(); err != nil {
			return 0, fmt.Errorf("%s: %w", what, err)
		}
		times = append(times, time.Since(began))
	}
	t.note(what, stats.Median(times))
	return stats.Median(times), nil
}

func (t *tour) startUp(ctx context.Context) error {
	const target = 50 * time.Millisecond
	took, err := t.repeat("start-up: `weir --help`", func() error {
		stdout, _, err := t.cli(ctx, t.folder, nil, "--help")
		if err == nil && !bytes.Contains(stdout, []byte("serve")) {
			return fmt.Errorf("it printed %.200q; want the commands", stdout)
		}
		return err
	})
	if err != nil {
		return err
	}
	last := &t.found[len(t.found)-1]
	last.target, last.met = fmt.Sprintf("under %g ms", millis(target)), took < target

	_, err = t.repeat("start-up: `weir run`, one run on a new store", func() error {
		stdout, _, err := t.cli(ctx, t.folder, nil, "run", "steps.yaml", "--input", `{"n":0}`)
		if err != nil {
			return err
		}
		var out mock.Number
		if err := json.Unmarshal(stdout, &out); err != nil {
			return err
		}
		return trial.Steps.Check(mock.Number{}, out)
	})
	return err
}

// feed times a command on a file of so many inputs, and returns its line for each.
func (t *tour) feed(ctx context.Context, count int, command, workflow string) ([]string, error) {
	path := filepath.Join(t.folder, "inputs.jsonl")
	if err := writeLines(path, count, func(n int) string { return fmt.Sprintf(`{"n":%d}`, n) }); err != nil {
		return nil, err
	}
	stdout, took, err := t.cli(ctx, t.folder, t.server.environment(), command, workflow, "--inputs", path)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(strings.TrimSpace(string(stdout)), "\n")
	if len(lines) != count {
		return nil, fmt.Errorf("weir %s printed %d lines for %d inputs", command, len(lines), count)
	}
	t.note(fmt.Sprintf("`weir %s --inputs`, %d lines", command, count), took)
	return lines, nil
}

func (t *tour) runInputs(ctx context.Context, count int) error {
	lines, err := t.feed(ctx, count, "run", "steps.yaml")
	if err != nil {
		return err
	}
	return checkLines(lines)
}

// checkLines checks what `weir run` printed for steps on the numbers from 0.
func checkLines(lines []string) (err error) {
	for n := 0; n < len(lines) && err == nil; n++ {
		var r run
		if err = json.Unmarshal([]byte(lines[n]), &r); err == nil {
			err = trial.Steps.Check(mock.Number{N: n}, r.Output)
		}
	}
	return err
}

func (t *tour) startAndList(ctx context.Context, count int) error {
	ids, err := t.feed(ctx, count, "start", "bench/steps")
	if err != nil {
		return err
	}
	t.stored += count
	if err := t.server.drain(ctx, t.stored); err != nil {
		return err
	}
	if err := t.server.check(ctx, trial.Steps, count-1, ids[count-1]); err != nil {
		return err
	}
	// The second filter matches nothing, which is when a listing has the most to pass over.
	for _, filter := range []struct {
		status string
		want   int
	}{{"completed", min(100, t.stored)}, {"faulted", 0}} {
		_, err := t.repeat(fmt.Sprintf("the first page of %s runs among %d completed", filter.status, t.stored), func() error {
			var first page
			err := t.server.api.Get(ctx, "/v1/runs?limit=100&status="+filter.status, &first)
			if err == nil && len(first.Items) != filter.want {
				return fmt.Errorf("it has %d runs; want %d", len(first.Items), filter.want)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	_, err = t.repeat(fmt.Sprintf("listing all %d runs", t.stored), func() error { return t.server.expectRuns(ctx, "completed", t.stored) })
	return err
}

func (t *tour) listTasks(ctx context.Context, count int) error {
	r, err := t.server.finish(ctx, "count", mock.Number{N: count})
	if err != nil {
		return err
	}
	if err := t.server.check(ctx, trial.Program{Name: "count", Steps: count}, count, r.ID); err != nil {
		return err
	}
	_, err = t.repeat(fmt.Sprintf("listing the tasks of a loop of %d", count), func() error {
		return t.server.expectItems(ctx, "/v1/runs/"+r.ID+"/tasks", url.Values{}, count+1) // the loop is a task too
	})
	return err
}

// carry times the exchange alone, since decoding a large reply is the client's work.
func (t *tour) carry(ctx context.Context, size int) error {
	input, text := padded(size)
	var replies [][]byte
	_, err := t.repeat(fmt.Sprintf("a payload of %d KiB through 10 steps over HTTP", size>>10), func() error {
		replies = append(replies, nil)
		return t.server.api.Send(ctx, http.MethodPost, runsOf("carry")+"?wait=2m", "application/json", input, &replies[len(replies)-1])
	})
	if err != nil {
		return err
	}
	for _, reply := range replies {
		var r struct {
			Output struct {
				N    int
				Text string
			}
		}
		if err := json.Unmarshal(reply, &r); err != nil {
			return err
		}
		if r.Output.N != trial.Steps.Steps || r.Output.Text != text {
			return fmt.Errorf("a payload of %d bytes did not come back whole: %.300s", size, reply)
		}
	}
	return nil
}
