package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/job"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

func startCommand() *cobra.Command {
	var in inputFlags
	var options client.StartOptions
	var wait bool
	cmd := remoteCommand(&cobra.Command{
		Use: "start WORKFLOW", Short: "Start runs on the server", Args: cobra.ExactArgs(1),
		Long:    "Start runs on the server, and print their ids. With --wait, print what `weir run` would.",
		Example: "  weir start ops/restart --input '{\"host\": \"web-1\"}' --wait\n  weir start ops/restart --inputs hosts.csv",
	}, func(r *remote, args []string) error {
		name, err := r.qualify(args[0])
		if err != nil {
			return err
		}
		if in.many == "" {
			return startOne(r, name, &in, options, wait)
		}
		source, err := in.open()
		if err != nil {
			return err
		}
		defer source.Close()
		if def := r.definition(name, options.Version); def != nil {
			if err := in.checkNames(source, def); err != nil {
				return err
			}
		}
		return (&batchStart{remote: r, workflow: name, options: options, wait: wait}).all(source)
	})
	in.add(cmd)
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the runs to end, and print their outputs")
	cmd.Flags().StringVar(&options.Version, "version", "", "the workflow's version (default: the newest)")
	cmd.Flags().StringVar(&options.Source, "source", "", "where the runs come from, for quotas and listing")
	cmd.Flags().StringVar(&options.IdempotencyKey, "idempotency-key", "", "makes the command safe to repeat: it then starts nothing twice")
	return cmd
}

// definition is nil where it cannot be had, as for a token that may only start runs.
func (r *remote) definition(name, version string) *workflow.Definition {
	w, err := r.Workflow(r.ctx, name, version)
	if err != nil {
		return nil
	}
	def, _ := workflow.CompileFor(workflow.Unlimited, []byte(w.Definition))
	return def
}

func startOne(r *remote, name string, in *inputFlags, options client.StartOptions, wait bool) error {
	input, err := in.single()
	if err != nil {
		return err
	}
	run, err := r.Start(r.ctx, name, json.RawMessage(input.Encoded()), options)
	if err == nil && wait {
		return awaitRun(r, run)
	}
	return show(r, run, err, func(run *client.Run) { fmt.Fprintln(r.out, run.ID) })
}

func awaitRun(r *remote, run *client.Run) (err error) {
	if !run.Ended() {
		if run, err = r.Await(r.ctx, run.ID); err != nil {
			return err
		}
	}
	if !r.json {
		return printOutput(r.out, run)
	}
	if err := writeJSON(r.out, run); err != nil || run.Status == client.Completed {
		return err
	}
	return errReported
}

// A batchStart sends a file of inputs in batches.
type batchStart struct {
	*remote
	workflow string
	options  client.StartOptions
	wait     bool
	sent     int
	ids      []string
}

func (b *batchStart) all(source *job.Inputs) error {
	// With a key, the batches must be the same each time, whatever a pipe's timing.
	for docs, err := range source.Batches(b.ctx, 1000, b.options.IdempotencyKey != "") {
		if err == nil {
			err = b.send(docs)
		}
		if err != nil {
			return fmt.Errorf("after %d inputs were accepted: %w", b.sent, err)
		}
	}
	if b.json && !b.wait {
		return writeJSON(b.out, client.Started{IDs: append([]string{}, b.ids...)})
	}
	results := newResults(b.out)
	for _, id := range b.ids {
		run, err := b.Await(b.ctx, id)
		if err == nil {
			err = results.print([]*client.Run{run})
		}
		if err != nil {
			return err
		}
	}
	return results.verdict()
}

// send halves a batch that the org's buffer could never hold.
func (b *batchStart) send(docs []*value.Doc) error {
	inputs := make([]json.RawMessage, len(docs))
	for i, doc := range docs {
		inputs[i] = doc.Encoded()
	}
	options := b.options
	if options.IdempotencyKey != "" {
		options.IdempotencyKey += "/" + strconv.Itoa(b.sent) + "+" + strconv.Itoa(len(docs))
	}
	started, err := b.StartBatch(b.ctx, b.workflow, inputs, options)
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Status == http.StatusRequestEntityTooLarge && len(docs) > 1 {
		if err := b.send(docs[:len(docs)/2]); err != nil {
			return err
		}
		return b.send(docs[len(docs)/2:])
	} else if err != nil {
		return err
	}
	b.sent += len(docs)
	for _, id := range started.IDs {
		if b.wait || b.json {
			b.ids = append(b.ids, id)
		} else {
			fmt.Fprintln(b.out, id)
		}
	}
	return nil
}
