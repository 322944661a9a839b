package engine

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/problem"
)

// repeated answers a start whose Idempotency-Key has started a run before. The key may have outlasted it.
func (e *Engine) repeated(ctx context.Context, org *directory.Org, first int64, wait time.Duration) (*client.Run, error) {
	run, err := e.Run(ctx, org, e.Name(first), wait)
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Status == http.StatusNotFound {
		return nil, problem.New(http.StatusGone, "this Idempotency-Key started the run %s, which has ended and been removed by retention; "+
			"use a new key to run it again", e.Name(first))
	}
	return run, err
}
