package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir/weir/client"
)

// A way is one of Weir's interfaces, as its users would drive it. Workflows are named without their namespace.
type way interface {
	apply(ctx context.Context, definition []byte) error
	// run starts a run and returns its output.
	run(ctx context.Context, workflow string, input json.RawMessage) (json.RawMessage, error)
	// batch returns the ids of accepted runs.
	batch(ctx context.Context, workflow string, inputs []json.RawMessage) ([]string, error)
	publish(ctx context.Context, event json.RawMessage) error
	// list counts the first page of runs. Empty fields are left out.
	list(ctx context.Context, filter client.RunFilter) (int, error)
}

var ways = []struct {
	title string
	open  func(b *bench, w *weir, dir string) way
}{
	{"the CLI", func(b *bench, w *weir, dir string) way { return byCLI{b, w, dir} }},
	{"HTTP", func(_ *bench, w *weir, _ string) way { return byHTTP{w} }},
	{"the Go client", func(_ *bench, w *weir, _ string) way {
		return byClient{client.New("http://"+w.api.Address, w.api.Token)}
	}},
}

const longWait = 10 * time.Minute

func outputOf(r *client.Run, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	} else if r.Status != client.Completed {
		return nil, fmt.Errorf("run %s is %s with the error %+v", r.ID, r.Status, r.Error)
	}
	return r.Output, nil
}

type byClient struct{ *client.Client }

func (c byClient) apply(ctx context.Context, definition []byte) error {
	_, err := c.Apply(ctx, definition)
	return err
}

func (c byClient) run(ctx context.Context, workflow string, input json.RawMessage) (json.RawMessage, error) {
	return outputOf(c.Start(ctx, "bench/"+workflow, input, client.StartOptions{Wait: longWait}))
}

func (c byClient) batch(ctx context.Context, workflow string, inputs []json.RawMessage) ([]string, error) {
	started, err := c.StartBatch(ctx, "bench/"+workflow, inputs, client.StartOptions{})
	if err != nil {
		return nil, err
	}
	return started.IDs, nil
}

func (c byClient) publish(ctx context.Context, event json.RawMessage) error {
	_, err := c.Publish(ctx, event)
	return err
}

func (c byClient) list(ctx context.Context, filter client.RunFilter) (int, error) {
	page, err := c.Runs(ctx, filter)
	if err != nil {
		return 0, err
	}
	return len(page.Items), nil
}

type byHTTP struct{ *weir }

func (h byHTTP) apply(ctx context.Context, definition []byte) error {
	return h.api.Send(ctx, http.MethodPost, "/v1/workflows", "application/yaml", definition, nil)
}

func (h byHTTP) run(ctx context.Context, workflow string, input json.RawMessage) (json.RawMessage, error) {
	r := new(client.Run)
	return outputOf(r, h.api.Send(ctx, http.MethodPost, runsOf(workflow)+"?wait="+longWait.String(), "application/json", input, r))
}

func (h byHTTP) batch(ctx context.Context, workflow string, inputs []json.RawMessage) ([]string, error) {
	var started client.Started
	err := h.api.Post(ctx, runsOf(workflow)+"/batch", client.Batch{Inputs: inputs}, &started)
	return started.IDs, err
}

func (h byHTTP) publish(ctx context.Context, event json.RawMessage) error {
	return h.api.Send(ctx, http.MethodPost, "/v1/events", client.EventType, event, nil)
}

func (h byHTTP) list(ctx context.Context, filter client.RunFilter) (int, error) {
	var first page
	err := h.api.Get(ctx, "/v1/runs?"+strings.Join(terms(filter, ""), "&"), &first)
	return len(first.Items), err
}

// terms spells a filter whose values need no escaping.
func terms(filter client.RunFilter, prefix string) []string {
	all := []string{fmt.Sprintf("%slimit=%d", prefix, filter.Limit)}
	for name, value := range map[string]string{"status": filter.Status, "workflow": filter.Workflow, "source": filter.Source} {
		if value != "" {
			all = append(all, prefix+name+"="+value)
		}
	}
	return all
}

// byCLI's times include writing the file that it gives to the command.
type byCLI struct {
	bench  *bench
	server *weir
	dir    string
}

func (c byCLI) weir(ctx context.Context, args ...string) ([]byte, error) {
	stdout, _, err := c.bench.cli(ctx, c.dir, c.server.environment(), args...)
	return stdout, err
}

func (c byCLI) withFile(ctx context.Context, name string, text []byte, args ...string) ([]byte, error) {
	if err := os.WriteFile(filepath.Join(c.dir, name), text, 0o644); err != nil {
		return nil, err
	}
	return c.weir(ctx, args...)
}

func (c byCLI) apply(ctx context.Context, definition []byte) error {
	_, err := c.withFile(ctx, "workflow.yaml", definition, "apply", "workflow.yaml")
	return err
}

func (c byCLI) run(ctx context.Context, workflow string, input json.RawMessage) (json.RawMessage, error) {
	return c.withFile(ctx, "input.json", input, "start", "bench/"+workflow, "--input", "@input.json", "--wait")
}

func (c byCLI) batch(ctx context.Context, workflow string, inputs []json.RawMessage) ([]string, error) {
	var lines bytes.Buffer
	for _, input := range inputs {
		fmt.Fprintf(&lines, "%s\n", input)
	}
	stdout, err := c.withFile(ctx, "inputs.jsonl", lines.Bytes(), "start", "bench/"+workflow, "--inputs", "inputs.jsonl")
	return strings.Fields(string(stdout)), err
}

func (c byCLI) publish(ctx context.Context, event json.RawMessage) error {
	_, err := c.withFile(ctx, "event.jsonl", event, "events", "send", "--file", "event.jsonl")
	return err
}

func (c byCLI) list(ctx context.Context, filter client.RunFilter) (int, error) {
	var first page
	stdout, err := c.weir(ctx, append([]string{"runs", "--json"}, terms(filter, "--")...)...)
	if err == nil {
		err = json.Unmarshal(stdout, &first)
	}
	return len(first.Items), err
}

// environment points a command at the server.
func (w *weir) environment() []string {
	return []string{"WEIR_URL=http://" + w.api.Address, "WEIR_TOKEN=" + w.api.Token}
}
