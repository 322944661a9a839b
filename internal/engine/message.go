package engine

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/problem"
)

// handle has each message of a kind passed to a function, under the mutex.
func handle[T any](e *Engine, kind string, f func(from int64, message T, now time.Time)) {
	e.Cluster.Handle(kind, func(from int64, data []byte) []byte {
		var message T
		if json.Unmarshal(data, &message) == nil {
			e.locked(func(now time.Time) { f(from, message, now) })()
		}
		return nil
	})
}

// An addressed message is about one org.
type addressed[T any] struct {
	Org  int64
	Body T
}

// handleFor is handle for a message about an org, which may be so new that the directory has to read it.
func handleFor[T any](e *Engine, kind string, f func(t *tenant, body T, now time.Time)) {
	e.Cluster.Handle(kind, func(_ int64, data []byte) []byte {
		var message addressed[T]
		if json.Unmarshal(data, &message) != nil {
			return nil
		}
		if org := e.Directory.OrgByID(message.Org); org != nil {
			e.locked(func(now time.Time) { f(e.tenant(org, now), message.Body, now) })()
		}
		return nil
	})
}

func encodeMessage[T any](message T) []byte {
	data, _ := json.Marshal(message) // these types always encode
	return data
}

func (e *Engine) broadcast(kind string, data []byte) {
	for _, node := range e.others {
		e.Cluster.Send(node, kind, data)
	}
}

// A response is how a node answers another.
type response[T any] struct {
	Body      T
	Problem   *client.Problem `json:",omitempty"`
	Elsewhere *elsewhere      `json:",omitempty"`
}

// ask returns an elsewhere if the node is not the right one, or does not answer.
func ask[Out, In any](ctx context.Context, e *Engine, node int64, kind string, org *directory.Org, in In) (Out, error) {
	var r response[Out]
	data, err := e.Cluster.Ask(ctx, node, kind, encodeMessage(addressed[In]{org.ID, in}))
	switch {
	case err != nil || json.Unmarshal(data, &r) != nil:
		return r.Body, &elsewhere{}
	case r.Elsewhere != nil:
		return r.Body, r.Elsewhere
	case r.Problem != nil:
		return r.Body, r.Problem
	}
	return r.Body, nil
}

// serve answers what other nodes ask.
func serve[In, Out any](e *Engine, kind string, f func(context.Context, *directory.Org, In) (Out, error)) {
	e.Cluster.Handle(kind, func(_ int64, data []byte) []byte {
		var request addressed[In]
		var r response[Out]
		err := json.Unmarshal(data, &request)
		if org := e.Directory.OrgByID(request.Org); org == nil {
			err = problem.NotFound("the org is not known")
		} else if err == nil {
			r.Body, err = f(e.calling, org, request.Body)
		}
		if err != nil && !errors.As(err, &r.Elsewhere) && !errors.As(err, &r.Problem) {
			r.Problem = problem.Later(http.StatusServiceUnavailable, time.Second, "another node failed to carry out the request: %v", err)
		}
		return encodeMessage(r)
	})
}
