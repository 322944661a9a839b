package web

import (
	"context"
	"net/http"

	"github.com/weir/weir/internal/effect"
)

type traceKey struct{}

// WithTrace has the calls made under a context carry a trace. Fetches of
// documents and tokens do not, since many calls share them.
func WithTrace(ctx context.Context, trace effect.Trace) context.Context {
	if trace.Parent == "" {
		return ctx
	}
	return context.WithValue(ctx, traceKey{}, trace)
}

// carryTrace leaves a request alone if the workflow has given it a trace of its own.
func carryTrace(ctx context.Context, header http.Header) {
	trace, traced := ctx.Value(traceKey{}).(effect.Trace)
	if !traced || header.Values(effect.TraceParent) != nil {
		return
	}
	header.Set(effect.TraceParent, trace.Parent)
	if trace.State != "" && header.Values(effect.TraceState) == nil {
		header.Set(effect.TraceState, trace.State)
	}
}
