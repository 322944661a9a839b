// Package telemetry tells monitoring systems what a node is doing: logs,
// Prometheus metrics and OpenTelemetry traces.
package telemetry

import (
	"fmt"
	"io"
	"log/slog"
)

// NewLog returns a log in the format "text" or "json".
func NewLog(w io.Writer, format string, level slog.Level) *slog.Logger {
	if format == "json" {
		return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level, ReplaceAttr: spellOut}))
	}
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level}))
}

// spellOut gives a value the spelling that it has in text, so that one search
// finds it in both formats. JSON would make a number of a reason or a duration.
func spellOut(_ []string, a slog.Attr) slog.Attr {
	if v, ok := a.Value.Any().(fmt.Stringer); ok && a.Value.Kind() != slog.KindTime {
		a.Value = slog.StringValue(v.String())
	}
	return a
}
