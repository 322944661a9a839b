package api

import (
	"bytes"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/inputs"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/value"
)

const (
	maxInput     plan.Size = inputs.MaxRecordSize
	maxBatchSize plan.Size = 64 << 20
	maxWait                = 10 * time.Minute
)

// StartParams are common to single and batch starts.
type StartParams struct {
	WorkflowPath
	Source string `query:"source" doc:"Where the run comes from, for quotas and listing."`
	Key    string `header:"Idempotency-Key" doc:"Repeating a request with its key returns the runs of the first."`
}

// WaitParam is how long a caller will wait for a run to end.
type WaitParam struct {
	Wait string `query:"wait" doc:"How long to wait for the run to end, such as 30s. Longer than 10m counts as 10m."`
}

func (p WaitParam) duration() (time.Duration, error) {
	if p.Wait == "" {
		return 0, nil
	}
	wait, err := time.ParseDuration(p.Wait)
	if err != nil || wait < 0 {
		return 0, problem.Invalid("wait is %.40q; it must be a duration with its unit, such as 30s", p.Wait)
	}
	return min(wait, maxWait), nil
}

func (s *server) startRoutes() {
	const runs = "POST /v1/workflows/{namespace}/{name}/runs"
	start := withBody(describe("startRun", runs, "Start a run"), "The run's input. Nothing counts as {}.", "application/json")
	start.DefaultStatus, start.Description = http.StatusAccepted, "The run is on disk. The status is 200 if it has ended."
	route(s.describing(), directory.NeedTrigger, start, s.start)
	s.mux.HandleFunc(runs, s.serveStart)

	batch := withBody(describe("startRuns", runs+"/batch", "Start many runs, all or none"), "Up to 10,000 inputs.", "application/json")
	batch.DefaultStatus = http.StatusAccepted
	batch.RequestBody.Content["application/json"].Schema = s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[client.Batch](), true, "")
	route(s, directory.NeedTrigger, batch, s.startBatch)
}

// startable refuses for the system throttle before the body costs anything.
func (s *server) startable(v *visit, in WorkflowPath) (*catalog.Workflow, error) {
	w, err := s.find(v, in)
	if err == nil {
		err = s.Admits(v.Org)
	}
	return w, err
}

type startRequest struct {
	StartParams
	WaitParam
}

func (s *server) start(v *visit, in *startRequest) (*varied[*client.Run], error) {
	wait, err := in.duration()
	if err != nil {
		return nil, err
	}
	w, err := s.startable(v, in.WorkflowPath)
	if err != nil {
		return nil, err
	}
	input, err := v.json(maxInput, "the input")
	if err != nil {
		return nil, err
	}
	run, err := s.Start(v, v.Org, engine.Start{Workflow: w, Input: input, Source: in.Source, Trace: effect.TraceOf(v.request.Header)}, in.Key, wait)
	if err == nil && run.Ended() {
		return &varied[*client.Run]{http.StatusOK, run}, nil
	}
	return &varied[*client.Run]{http.StatusAccepted, run}, inDoubt(err, in.Key)
}

func (s *server) startBatch(v *visit, in *StartParams) (*reply[client.Started], error) {
	w, err := s.startable(v, in.WorkflowPath)
	if err != nil {
		return nil, err
	}
	body, err := v.json(maxBatchSize, "the batch")
	if err != nil {
		return nil, err
	}
	var batch struct {
		Inputs batchInputs `json:"inputs"`
	}
	err = json.Unmarshal(body.Encoded(), &batch, json.RejectUnknownMembers(true), jsontext.AllowDuplicateNames(true))
	if batch.Inputs.refusal != nil {
		return nil, batch.Inputs.refusal
	} else if err != nil || batch.Inputs.docs == nil {
		return nil, problem.Invalid(`the body must be {"inputs": [...]}, with one input for each run`)
	}
	starts := make([]engine.Start, len(batch.Inputs.docs))
	for i, input := range batch.Inputs.docs {
		starts[i] = engine.Start{Workflow: w, Input: input, Source: in.Source, Trace: effect.TraceOf(v.request.Header)}
	}
	ids, err := s.StartBatch(v.Org, starts, in.Key)
	return ok(client.Started{IDs: ids}, inDoubt(err, in.Key))
}

// batchInputs stops at the first input too many, where a slice would take them all first.
type batchInputs struct {
	docs    []*value.Doc
	refusal error
}

func (b *batchInputs) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if token, err := d.ReadToken(); err != nil || token.Kind() != '[' {
		return fmt.Errorf("not an array: %w", err)
	}
	for b.docs = []*value.Doc{}; d.PeekKind() != ']'; {
		input, err := d.ReadValue()
		switch {
		case err != nil:
			return err
		case len(b.docs) == client.MaxBatch:
			b.refusal = problem.New(http.StatusRequestEntityTooLarge, "the batch has more than %d inputs; send several batches", client.MaxBatch)
		case maxInput.Exceeded(len(input)):
			b.refusal = problem.New(http.StatusRequestEntityTooLarge, "inputs[%d] is %d bytes, over the limit of %v", len(b.docs), len(input), maxInput)
		}
		if b.refusal != nil {
			return b.refusal
		}
		b.docs = append(b.docs, value.Trusted(input.Clone()))
	}
	_, err := d.ReadToken()
	return err
}

// json reads a body that is one JSON value, or nothing, which counts as {}.
func (v *visit) json(limit plan.Size, what string) (*value.Doc, error) {
	data, err := v.body(limit, what)
	if err != nil {
		return nil, err
	}
	if data = syntax.Decode(data); len(bytes.TrimSpace(data)) == 0 {
		data = []byte("{}")
	}
	doc, err := value.Parse(data)
	if err != nil {
		return nil, problem.New(http.StatusBadRequest, "%s: %v", what, err)
	}
	return doc, nil
}
