// Package outcome words the faults that every kind of call can end with.
package outcome

import (
	"context"
	"errors"
	"io"

	"github.com/weir/weir/internal/action/egress"
	"github.com/weir/weir/internal/fault"
)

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
