package effect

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
