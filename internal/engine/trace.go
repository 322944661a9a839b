package engine

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/interp"
)

// A Tracer takes the spans of runs and attempts. No span is ever open: its id
// follows from the run and the visit, and it is made whole when it ends. So a
// trace holds together whichever process does the next step.
type Tracer interface {
	// Samples decides whether a run is recorded. The parent is not valid if the run begins its trace.
	Samples(id trace.TraceID, parent trace.SpanContext) bool
	// Record is given spans once they are stored, under the engine's mutex. It must not block.
	Record([]Span)
}

// A Span is a run or an attempt that has ended. It holds none of the run's data, but for its Fault.
type Span struct {
	Context, Parent trace.SpanContext
	Org, Run        string
	Workflow        *catalog.Workflow
	// Path is the task's, or empty for the run itself.
	Path       string
	Attempt    int
	Status     string
	Fault      *fault.Fault
	Start, End time.Time
	// Begun is when a run left the backlog, if it did so in this span.
	Begun time.Time
	// HeldBy is the limit that it waited for, and Held for how long.
	HeldBy    string
	Held      time.Duration
	Dismissal string
}

// lineage is what a run stores about its trace. A run that begins one needs
// none. The cbor keys are a stored format.
type lineage struct {
	Parent effect.Trace `cbor:"1,keyasint"`
	// Each retry by an operator is a span of its own, from RetriedAt.
	Retries   int   `cbor:"2,keyasint,omitempty"`
	RetriedAt int64 `cbor:"3,keyasint,omitempty"`
}

// A tracing is a run's span, worked out once while it is in memory.
type tracing struct {
	lineage
	own, parent trace.SpanContext
}

// descent returns the lineage of a new run. A parent that is not valid is ignored, as the standard asks.
func (e *Engine) descent(from effect.Trace) *lineage {
	if e.Tracer == nil || from.Parent == "" {
		return nil
	}
	if parent := readTrace(from); parent.IsValid() {
		return &lineage{Parent: writeTrace(parent)}
	}
	return nil
}

func readTrace(t effect.Trace) trace.SpanContext {
	carrier := propagation.MapCarrier{effect.TraceParent: t.Parent, effect.TraceState: t.State}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

func writeTrace(span trace.SpanContext) effect.Trace {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(trace.ContextWithSpanContext(context.Background(), span), carrier)
	return effect.Trace{Parent: carrier[effect.TraceParent], State: carrier[effect.TraceState]}
}

// derive makes ids that are the same in every process. Traces outlive upgrades, so it must stay as it is.
func (r *run) derive(kind byte, n uint64) []byte {
	sum := sha256.Sum256(binary.AppendUvarint(append(append(make([]byte, 0, 48), r.ID()...), 0, kind), n))
	return sum[:]
}

// traced returns nil while tracing is off.
func (r *run) traced() *tracing {
	if r.engine.Tracer == nil || r.tracing != nil {
		return r.tracing
	}
	t := new(tracing)
	if stored := r.shelf.notes.Lineage; stored != nil {
		t.lineage, t.parent = *stored, readTrace(stored.Parent)
	}
	id := t.parent.TraceID()
	if !id.IsValid() {
		id = trace.TraceID(r.derive('t', 0))
	}
	t.own = trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: id, SpanID: trace.SpanID(r.derive('r', uint64(t.Retries))), TraceState: t.parent.TraceState(),
		TraceFlags: t.parent.TraceFlags().WithSampled(r.engine.Tracer.Samples(id, t.parent)),
	})
	r.tracing = t
	return t
}

// spanOf returns the span of an attempt or, for 0, of the run.
func (r *run) spanOf(visit uint64) trace.SpanContext {
	if visit == 0 {
		return r.tracing.own
	}
	return r.tracing.own.WithSpanID(trace.SpanID(r.derive('v', visit)))
}

// traceOf returns what an attempt passes on to its call, its child or its event.
func (r *run) traceOf(visit uint64) effect.Trace {
	if r.traced() == nil {
		return effect.Trace{}
	}
	return writeTrace(r.spanOf(visit))
}

// witness notes an attempt that has ended, for the commit that stores it.
func (r *run) witness(entry *interp.Entry) {
	r.change().testimony.attempts[entry.Status]++
	if t := r.traced(); t != nil && t.own.IsSampled() {
		r.testify(Span{
			Context: r.spanOf(entry.Visit), Parent: r.spanOf(entry.Within), Path: entry.Path, Attempt: entry.Retried + 1,
			Status: entry.Status.String(), Fault: entry.Fault, Start: entry.StartedAt(), End: entry.EndedAt(),
			HeldBy: entry.HeldBy, Held: entry.StartedAt().Sub(entry.ReadyAt()),
		})
	}
}

// witnessEnd does the same for the run.
func (r *run) witnessEnd(cause *fault.Fault, reason string) {
	testimony := &r.change().testimony
	if slices.Contains(Dismissals[:], reason) {
		testimony.dismissal = reason
	}
	t := r.traced()
	if t == nil || !t.own.IsSampled() || r.workflow == nil {
		return
	}
	span := Span{
		Context: t.own, Parent: t.parent, Attempt: t.Retries + 1, Status: r.row.Status.String(), Fault: cause, Dismissal: testimony.dismissal,
		Start: fromMicros(r.row.CreatedAt), Begun: fromMicros(r.row.StartedAt), End: fromMicros(r.row.EndedAt),
	}
	if t.Retries > 0 {
		span.Start, span.Begun = fromMicros(t.RetriedAt), time.Time{}
	} else if !span.Begun.IsZero() {
		span.HeldBy, span.Held = r.shelf.notes.WaitedFor, span.Begun.Sub(span.Start)
	}
	r.testify(span)
}

func (r *run) testify(span Span) {
	span.Org, span.Run, span.Workflow = r.tenant.org.Load().Name, r.ID(), r.workflow
	testimony := &r.change().testimony
	testimony.spans = append(testimony.spans, span)
}

// retrace opens the span of a retry, under that of the go which faulted.
func (r *run) retrace(now time.Time) {
	if t := r.traced(); t != nil {
		r.shelf.notes.Lineage, r.tracing = &lineage{Parent: writeTrace(t.own), Retries: t.Retries + 1, RetriedAt: now.UnixMicro()}, nil
	}
}
