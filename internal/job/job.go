// Package job is one `weir run`: some definitions and their inputs on a node of
// their own, in a folder that the same command finds again if it is interrupted.
package job

import (
	"context"
	"encoding/binary"
	"hash"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/value"
)

// A Spec says what to run.
type Spec struct {
	// Sources are the definitions. The first is the one to start.
	Sources [][]byte
	Inputs  *Inputs
	Secrets map[string]*value.Doc
	// Limits are no part of what makes a job the same, so one can resume under others.
	Limits map[string]flow.Limit
	// Data is where to keep the state. Empty is the user's cache, until the job ends.
	Data     string
	Settings *config.Settings
	Log      *slog.Logger
}

// A Job is ready for its node to Serve.
type Job struct {
	Node *node.Node
	// Folder is where clients find the node.
	Folder *node.Folder
	// Resumed says that an interrupted command left state, with so many runs.
	Resumed                     bool
	AcceptedBefore, EndedBefore int64

	spec     Spec
	state    *node.Folder
	org      *directory.Org
	workflow *catalog.Workflow
	// accepted and sum are the count and the hash of the inputs that are on disk.
	accepted int64
	sum      hash.Hash
}

// acceptedFact holds accepted and sum. It is written in the commit that accepts the runs.
const acceptedFact = "job-accepted"

// Run starts a run for each input that has none, and passes on all the runs as
// they end, in the order of the inputs. It returns once nothing is left under way.
func (j *Job) Run(ctx context.Context, each func([]*client.Run) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	fed := make(chan struct{}, 1)
	var badInput error
	group.Go(func() error {
		defer close(fed)
		for docs, err := range j.spec.Inputs.Batches(groupCtx, 256, false) {
			// A pipe's bad line ends the input. What was accepted before it still finishes.
			if badInput = err; err != nil {
				break
			}
			if err := j.submit(groupCtx, docs); err != nil {
				return err
			}
			select {
			case fed <- struct{}{}:
			default:
			}
		}
		return groupCtx.Err()
	})
	group.Go(func() (err error) {
		var last int64
		for more := true; ; _, more = <-fed {
			if last, err = j.Node.Outcomes(groupCtx, j.org, last, each); err != nil || !more {
				return err
			}
		}
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if err := j.awaitStragglers(ctx); err != nil {
		return err
	}
	return badInput
}

func (j *Job) submit(ctx context.Context, docs []*value.Doc) error {
	intake := engine.Intake{Starts: make([]engine.Start, len(docs))}
	for i, doc := range docs {
		intake.Starts[i] = engine.Start{Workflow: j.workflow, Input: doc, Source: "run"}
		digest(j.sum, doc)
	}
	j.accepted += int64(len(docs))
	intake.Also = func(_ engine.Receipt, ops *store.Ops) {
		ops.SetFact(acceptedFact, j.sum.Sum(binary.BigEndian.AppendUint64(nil, uint64(j.accepted))))
	}
	for {
		if _, err := j.Node.Submit(j.org, intake); !engine.Refused(err) {
			return err
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// awaitStragglers waits for the children and processes that no run awaited.
func (j *Job) awaitStragglers(ctx context.Context) error {
	for ctx.Err() == nil {
		page, err := j.Node.Runs(j.org, client.RunFilter{Status: "pending,running,waiting,suspended", Limit: 1})
		if err != nil || len(page.Items) == 0 {
			return err
		}
		if _, err := j.Node.Run(ctx, j.org, page.Items[0].ID, time.Minute); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Progress counts top-level runs, and the tasks that this process has started.
type Progress struct{ Total, Ended, Failed, Tasks int64 }

// Progress says how far the job has got.
func (j *Job) Progress() Progress {
	ended, failed, tasks := j.Node.Progress(j.org)
	p := Progress{Total: j.spec.Inputs.Total, Ended: j.EndedBefore + ended, Failed: failed, Tasks: tasks}
	if p.Total > 0 {
		p.Ended = min(p.Ended, p.Total) // a run that an operator retries ends twice
	}
	return p
}
