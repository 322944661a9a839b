// Package problem makes the errors that are a caller's to fix or to wait out.
// Any other error is Weir's own, and callers see it as a 500.
package problem

import (
	"fmt"
	"net/http"
	"time"

	"github.com/weir/weir/client"
)

// New makes a problem with an HTTP status. The detail says what to fix.
func New(status int, format string, args ...any) *client.Problem {
	return &client.Problem{Status: status, Title: http.StatusText(status), Detail: fmt.Sprintf(format, args...)}
}

// NotFound is also the answer for what belongs to another org.
func NotFound(format string, args ...any) *client.Problem {
	return New(http.StatusNotFound, format, args...)
}

// Invalid refuses a request that is well formed and wrong.
func Invalid(format string, args ...any) *client.Problem {
	return New(http.StatusUnprocessableEntity, format, args...)
}

// Conflict refuses a request that the present state does not allow.
func Conflict(format string, args ...any) *client.Problem {
	return New(http.StatusConflict, format, args...)
}

// Later refuses a request for a time, which is rounded up to whole seconds.
func Later(status int, wait time.Duration, format string, args ...any) *client.Problem {
	p := New(status, format, args...)
	p.RetryAfter = max(1, int((wait+time.Second-1)/time.Second))
	return p
}
