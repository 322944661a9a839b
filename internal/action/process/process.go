// Package process turns the ending of a script or shell command into the
// result of its task.
package process

import (
	"context"
	"errors"
	"strings"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
)

// MaxOutput is the limit on each of stdout, stderr and a returned value.
const MaxOutput = 15 << 20

// maxDetail is how much of stderr a fault repeats.
const maxDetail = 4096

// ErrFull is what a Stream returns instead of going over MaxOutput.
var ErrFull = errors.New("the output is over its limit")

// A Stream collects stdout or stderr.
type Stream struct{ text strings.Builder }

func (s *Stream) Write(p []byte) (int, error) {
	if s.text.Len()+len(p) > MaxOutput {
		return 0, ErrFull
	}
	return s.text.Write(p)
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
}

// Result picks the task's output. A code other than 0 is a fault unless the
// task asked to see the code; failure then says what happened.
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
	case e.Code != 0:
		if last := lastLines(e.Stderr.String()); last != "" {
			failure += ": " + last
		}
		return effect.Result{Fault: fault.Runtime.New("%s", failure)}
	case mode == effect.Stdout:
		return effect.Result{Output: stdout}
	case mode == effect.Stderr:
		output = e.Stderr.String()
	}
	return effect.Result{Output: value.Of(output)}
}

// lastLines keeps only whole lines, since a secret that is cut in two is not masked.
func lastLines(text string) string {
	if len(text) > maxDetail {
		_, text, _ = strings.Cut(text[len(text)-maxDetail:], "\n")
	}
	return text
}

// TooMuch is the fault of a process that wrote more than MaxOutput to stream.
func TooMuch(subject, stream string) *fault.Fault {
	return fault.Runtime.New("%s went over its limit of %d MiB of %s", subject, MaxOutput>>20, stream)
}

// Stopped is the fault of a process whose context ended.
func Stopped(ctx context.Context, subject string) *fault.Fault {
	kind := fault.Runtime
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		kind = fault.Timeout
	}
	return kind.New("%s was stopped: %v", subject, context.Cause(ctx))
}
