package telemetry

import (
	"cmp"
	"context"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/fault"
)

// givenIDs has the SDK use the ids that the engine has derived.
type givenIDs struct{}

func withIDs(parent, own trace.SpanContext) context.Context {
	return context.WithValue(trace.ContextWithSpanContext(context.Background(), parent), givenIDs{}, own)
}

func (givenIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	own := ctx.Value(givenIDs{}).(trace.SpanContext)
	return own.TraceID(), own.SpanID()
}

func (g givenIDs) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, id := g.NewIDs(ctx)
	return id
}

// emit says only what a definition names and what the engine numbers. A run's
// source and keys are left out with the rest of its data, which they are made of.
func emit(tracer trace.Tracer, s *engine.Span) {
	name, kind := s.Workflow.Name, trace.SpanKindConsumer
	attributes := append(make([]attribute.KeyValue, 0, 10),
		attribute.String("weir.org", s.Org), attribute.String("weir.workflow", s.Workflow.Name), attribute.String("weir.workflow.version", s.Workflow.Version),
		attribute.String("weir.run", s.Run), attribute.String("weir.status", s.Status), attribute.Int("weir.attempt", s.Attempt))
	if s.Path != "" {
		task := s.Workflow.Def.Tasks[s.Path]
		name, kind = cmp.Or(task.Name, task.Kind), kindOf(task.Kind)
		attributes = append(attributes, attribute.String("weir.task.path", s.Path), attribute.String("weir.task.kind", task.Kind))
	}
	if s.HeldBy != "" {
		attributes = append(attributes, attribute.String("weir.held_by", s.HeldBy), attribute.Float64("weir.held_seconds", s.Held.Seconds()))
	}
	if s.Dismissal != "" {
		attributes = append(attributes, attribute.String("weir.reason", s.Dismissal))
	}
	if s.Fault != nil {
		attributes = append(attributes, attribute.String("error.type", errorType(s.Fault)), attribute.Int("weir.error.status", s.Fault.Status))
	}
	_, span := tracer.Start(withIDs(s.Parent, s.Context), name, trace.WithTimestamp(s.Start), trace.WithSpanKind(kind), trace.WithAttributes(attributes...))
	if !s.Begun.IsZero() {
		span.AddEvent("started", trace.WithTimestamp(s.Begun))
	}
	if s.Fault != nil {
		span.SetStatus(codes.Error, errorType(s.Fault))
	}
	span.End(trace.WithTimestamp(s.End))
}

func kindOf(task string) trace.SpanKind {
	switch task {
	case "call.http", "call.openapi", "call.email":
		return trace.SpanKindClient
	case "emit", "run.workflow":
		return trace.SpanKindProducer
	}
	return trace.SpanKindInternal
}

// errorType names only the standard's types. Any other can be computed from a run's data.
func errorType(f *fault.Fault) string {
	for _, kind := range []fault.Kind{
		fault.Configuration, fault.Validation, fault.Expression, fault.Authentication, fault.Authorization, fault.Timeout, fault.Communication, fault.Runtime,
	} {
		if uri := kind.Type(); fault.SameType(f.Type, uri) {
			return uri[strings.LastIndex(uri, "/")+1:]
		}
	}
	return "_OTHER"
}
