// Package outcome words the faults that every kind of call can end with.
package outcome

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/weir/weir/internal/action/egress"
	"github.com/weir/weir/internal/fault"
)

// MaxSize bounds what one call sends, and what it receives.
const MaxSize = 15 << 20

// A Limit is the name under which users know MaxSize.
type Limit string

// The limits on a call.
const (
	InputSize  Limit = "actionInputSize"
	OutputSize Limit = "actionOutputSize"
)

// Exceeded is the fault for something that is size bytes long.
func (l Limit) Exceeded(what string, size int64) *fault.Fault {
	return l.exceeded(what, strconv.FormatInt(size, 10))
}

// Reached is the fault for something that was abandoned after size bytes.
func (l Limit) Reached(what string, size int) *fault.Fault {
	return l.exceeded(what, "at least "+strconv.Itoa(size))
}

func (l Limit) exceeded(what, size string) *fault.Fault {
	f := fault.Runtime.New("%s is %s bytes, over the %s limit of %d (%d MiB)", what, size, l, MaxSize, MaxSize>>20)
	f.Status = http.StatusRequestEntityTooLarge
	return f
}

// Rejected is a communication fault with the status that the other side gave.
func Rejected(status int, format string, args ...any) *fault.Fault {
	f := fault.Communication.New(format, args...)
	f.Status = status
	return f
}

// Broken is the fault for a call to target that got no complete answer.
func Broken(ctx context.Context, target string, err error) *fault.Fault {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fault.Timeout.New("%s: %v", target, context.Cause(ctx))
	}
	if ctx.Err() != nil {
		return fault.Runtime.New("%s: the call was cancelled", target)
	}
	if refusal, ok := errors.AsType[*egress.Refusal](err); ok {
		return fault.Authorization.New("%s: %v", target, refusal)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.Communication.New("%s: the server closed the connection before it had answered in full", target)
	}
	return fault.Communication.New("%s: %v", target, err)
}
