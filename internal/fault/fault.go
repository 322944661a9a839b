// Package fault is the error that a workflow raises and catches: an RFC 9457
// problem whose instance points at a task.
package fault

import (
	"fmt"
	"strings"
)

// A Fault is immutable once raised. The cbor keys are a stored format.
type Fault struct {
	Type     string `json:"type" cbor:"1,keyasint"`
	Status   int    `json:"status" cbor:"2,keyasint"`
	Title    string `json:"title,omitempty" cbor:"3,keyasint,omitempty"`
	Detail   string `json:"detail,omitempty" cbor:"4,keyasint,omitempty"`
	Instance string `json:"instance,omitempty" cbor:"5,keyasint,omitempty"`
}

// A Kind is one of the standard's error types with its default status.
type Kind struct {
	name, title string
	status      int
}

// The standard error types.
var (
	Configuration  = Kind{"configuration", "Configuration Error", 400}
	Validation     = Kind{"validation", "Validation Error", 400}
	Expression     = Kind{"expression", "Expression Error", 400}
	Authentication = Kind{"authentication", "Authentication Error", 401}
	Authorization  = Kind{"authorization", "Authorization Error", 403}
	Timeout        = Kind{"timeout", "Timeout", 408}
	Communication  = Kind{"communication", "Communication Error", 500}
	Runtime        = Kind{"runtime", "Runtime Error", 500}
)

const standardPrefix = "https://open-workflow-specification.org/spec/1.0.0/errors/"

// Type is the kind's URI.
func (k Kind) Type() string { return standardPrefix + k.name }

// New makes a fault of this kind. The interpreter fills in the instance.
func (k Kind) New(format string, args ...any) *Fault {
	return &Fault{Type: k.Type(), Status: k.status, Title: k.title, Detail: fmt.Sprintf(format, args...)}
}

func (f *Fault) Error() string {
	var parts []string
	for _, part := range []string{f.Instance, f.Title, f.Detail} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	if f.Title == "" && f.Detail == "" {
		parts = append(parts, f.Type)
	}
	return strings.Join(parts, ": ")
}

// Value is the fault as expressions see it.
func (f *Fault) Value() map[string]any {
	v := map[string]any{"type": f.Type, "status": f.Status, "instance": f.Instance}
	if f.Title != "" {
		v["title"] = f.Title
	}
	if f.Detail != "" {
		v["detail"] = f.Detail
	}
	return v
}

// SameType reports whether two type URIs name one error. The standard types
// have been published under two hosts and two paths, and authors also write
// just the name.
func SameType(a, b string) bool { return canonical(a) == canonical(b) }

func canonical(uri string) string {
	if !strings.ContainsAny(uri, ":/") {
		return standardPrefix + uri
	}
	for _, host := range []string{"https://open-workflow-specification.org", "https://serverlessworkflow.io"} {
		path, ok := strings.CutPrefix(uri, host)
		if !ok {
			continue
		}
		for _, folder := range []string{"/spec/1.0.0/errors/", "/dsl/errors/types/"} {
			if name, ok := strings.CutPrefix(path, folder); ok {
				return standardPrefix + name
			}
		}
	}
	return uri
}
