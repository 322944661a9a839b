package telemetry

import (
	"context"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/version"
)

const (
	// maxQueued is how many spans may wait for the collector. Newer ones are dropped.
	maxQueued = 1 << 14
	// flushTime is how long a node that stops waits for the collector.
	flushTime = 3 * time.Second
)

// A Tracer sends spans to a collector. It implements engine.Tracer.
type Tracer struct {
	log      *slog.Logger
	provider *sdk.TracerProvider
	// judge has the sampler that the OTEL_ variables choose, which the SDK lends
	// in no other way. Its spans go nowhere.
	judge trace.Tracer

	queue   chan []engine.Span
	drained chan struct{}
	queued  atomic.Int64

	sent, failed, dropped atomic.Int64
}

// NewTracer returns nil if neither the setting nor the environment names a collector.
func NewTracer(endpoint string, log *slog.Logger) *Tracer {
	url, err := collectorURL(endpoint, os.Getenv)
	var t *Tracer
	if url != "" {
		t, err = connect(url, log)
	}
	if err != nil { // the variables may be meant for other programs, so the node boots
		log.Warn("Tracing is off", "error", err)
	}
	return t
}

func connect(url string, log *slog.Logger) (*Tracer, error) {
	ctx := context.Background()
	otel.SetLogger(logr.FromSlogHandler(log.Handler()))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Debug("OpenTelemetry reports an error", "error", err) }))
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(url))
	if err != nil {
		return nil, err
	}
	service, err := resource.New(ctx, resource.WithHost(), resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "weir"), attribute.String("service.version", version.String())), resource.WithFromEnv())
	if err != nil {
		log.Warn("Spans lack some attributes of the service", "error", err)
	}
	t := &Tracer{log: log, queue: make(chan []engine.Span, maxQueued/4), drained: make(chan struct{})}
	t.judge = sdk.NewTracerProvider(sdk.WithIDGenerator(givenIDs{})).Tracer("weir")
	// The batcher blocks, so that spans are dropped in one place, which counts them.
	t.provider = sdk.NewTracerProvider(sdk.WithIDGenerator(givenIDs{}), sdk.WithSampler(sdk.AlwaysSample()), sdk.WithResource(service),
		sdk.WithBatcher(&watchedExporter{SpanExporter: exporter, tracer: t}, sdk.WithBlocking()))
	go t.drain()
	log.Info("Tracing is on")
	return t, nil
}

// Samples implements engine.Tracer.
func (t *Tracer) Samples(id trace.TraceID, parent trace.SpanContext) bool {
	_, span := t.judge.Start(withIDs(parent, trace.SpanContext{}.WithTraceID(id)), "")
	defer span.End()
	return span.SpanContext().IsSampled()
}

// Record implements engine.Tracer.
func (t *Tracer) Record(spans []engine.Span) {
	n := int64(len(spans))
	if t.queued.Add(n)-n < maxQueued {
		select {
		case t.queue <- spans:
			return
		default:
		}
	}
	t.queued.Add(-n)
	t.dropped.Add(n)
}

func (t *Tracer) drain() {
	defer close(t.drained)
	tracer := t.provider.Tracer("weir")
	for spans := range t.queue {
		for i := range spans {
			emit(tracer, &spans[i])
		}
		t.queued.Add(-int64(len(spans)))
	}
}

// Close sends what is queued, unless the collector is slow. The engine must have closed.
func (t *Tracer) Close() {
	if t == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTime)
	defer cancel()
	close(t.queue)
	select {
	case <-t.drained:
	case <-ctx.Done():
	}
	if err := t.provider.Shutdown(ctx); err != nil {
		t.log.Warn("The collector has not taken the last spans", "error", err)
	}
}

// A watchedExporter counts spans, and logs when the collector stops or starts taking them.
type watchedExporter struct {
	sdk.SpanExporter
	tracer  *Tracer
	failing bool // the SDK exports one batch at a time
}

func (w *watchedExporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	t, err := w.tracer, w.SpanExporter.ExportSpans(ctx, spans)
	if err == nil {
		t.sent.Add(int64(len(spans)))
	} else {
		t.failed.Add(int64(len(spans)))
	}
	switch {
	case err != nil && !w.failing:
		t.log.Warn("The collector is not taking spans", "error", err)
	case err == nil && w.failing:
		t.log.Info("The collector is taking spans again")
	}
	w.failing = err != nil
	return nil
}
