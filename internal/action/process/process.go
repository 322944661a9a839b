// Package process turns the ending of a script or shell command into the
// result of its task.
package process

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
)

// maxDetail is the longest stderr that a fault repeats.
const maxDetail = 16 << 10

// CheckInput holds a process's data, with extra bytes that it takes in some
// other way, to the limit.
func CheckInput(subject string, p *effect.Process, extra int, limit outcome.Limit) *fault.Fault {
	size := extra + len(p.Stdin)
	for _, arg := range p.Args {
		size += len(arg)
	}
	for _, text := range p.Env {
		size += len(text)
	}
	if size > limit.Bytes {
		return limit.Exceeded(subject+"'s input", int64(size))
	}
	return nil
}

// A Stream collects stdout or stderr.
type Stream struct {
	subject, name string
	limit         outcome.Limit
	text          strings.Builder
}

// Add appends p, unless that would take the stream over its limit.
func (s *Stream) Add(p []byte) *fault.Fault {
	if size := s.text.Len() + len(p); size > s.limit.Bytes {
		return s.limit.Reached(s.subject+"'s "+s.name, size)
	}
	s.text.Write(p)
	return nil
}

// String drops the final line breaks, as the shell's $(...) does.
func (s *Stream) String() string {
	return strings.ToValidUTF8(strings.TrimRight(s.text.String(), "\r\n"), "\uFFFD")
}

// An Exit is how a process ended by itself.
type Exit struct {
	Code           int
	Stdout, Stderr Stream
	// Returned, if set, takes the place of Stdout.
	Returned *value.Doc
	// Reason, if set, is quoted in place of a Stderr that is too long.
	Reason string
}

// NewExit returns the exit of a process that has yet to run.
func NewExit(subject string, limit outcome.Limit) Exit {
	return Exit{Stdout: Stream{subject: subject, name: "stdout", limit: limit}, Stderr: Stream{subject: subject, name: "stderr", limit: limit}}
}

// Result picks the task's output. A code other than 0 is a fault unless the
// task asked to see the code or stderr; failure then says what happened.
func (e *Exit) Result(mode effect.Return, failure string) effect.Result {
	stdout := e.Returned
	if stdout == nil {
		stdout = value.Of(e.Stdout.String())
	}
	var output any
	switch {
	case mode == effect.Code:
		output = e.Code
	case mode == effect.All:
		output = map[string]any{"code": e.Code, "stdout": stdout.Value(), "stderr": e.Stderr.String()}
	case mode == effect.Stderr:
		output = e.Stderr.String()
	case e.Code != 0:
		return effect.Result{Fault: fault.Runtime.New("%s%s", failure, e.complaint())}
	case mode == effect.Stdout:
		return effect.Result{Output: stdout}
	}
	return effect.Result{Output: value.Of(output)}
}

// complaint quotes a text whole or not at all: a secret may span lines, and one
// that is cut in two is not masked.
func (e *Exit) complaint() string {
	switch stderr := e.Stderr.String(); {
	case stderr == "":
		return ""
	case len(stderr) <= maxDetail:
		return ": " + stderr
	case e.Reason != "" && len(e.Reason) <= maxDetail:
		return ": " + e.Reason
	default:
		return fmt.Sprintf("; its %d bytes of stderr are too many to quote, and return: all gives them as output", len(stderr))
	}
}

// Stopped is the fault of a process whose context ended.
func Stopped(ctx context.Context, subject string) *fault.Fault {
	kind := fault.Runtime
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		kind = fault.Timeout
	}
	return kind.New("%s was stopped: %v", subject, context.Cause(ctx))
}
