package effect

import (
	"net/http"
	"strings"
)

// A Trace is a place in a distributed trace, as the values of the headers
// traceparent and tracestate. The zero Trace is none. The cbor keys are a stored format.
type Trace struct {
	Parent string `cbor:"1,keyasint,omitempty"`
	State  string `cbor:"2,keyasint,omitempty"`
}

// The names of the headers, and of the attributes of a CloudEvent, that carry a Trace.
const (
	TraceParent = "traceparent"
	TraceState  = "tracestate"
)

// TraceOf returns the trace that a request continues.
func TraceOf(header http.Header) Trace {
	// In their canonical form, the names are looked up without a copy.
	return Trace{Parent: header.Get("Traceparent"), State: strings.Join(header.Values("Tracestate"), ",")}
}

// TraceOfEvent returns the trace that a CloudEvent names, or else that of what carries it.
func TraceOfEvent(envelope map[string]any, carrier Trace) Trace {
	parent, named := envelope[TraceParent].(string)
	if !named {
		return carrier
	}
	state, _ := envelope[TraceState].(string)
	return Trace{Parent: parent, State: state}
}
