package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weir/weir/internal/directory"
)

// A visit is one request from a known caller.
type visit struct {
	context.Context
	directory.Caller
	request *http.Request
	writer  http.ResponseWriter
	door    *door
	// The bytes that it holds of the door's room, and of that for trees.
	held, heldTree int64
}

type visitKey struct{}

// A reply is a JSON body with the operation's default status.
type reply[T any] struct{ Body T }

// A varied reply chooses its status.
type varied[T any] struct {
	Status int
	Body   T
}

func ok[T any](body T, err error) (*reply[T], error) { return &reply[T]{body}, err }

// describe makes an operation of an id, a pattern such as "GET /v1/runs", and a summary.
func describe(id, pattern, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	return huma.Operation{OperationID: id, Method: method, Path: path, Summary: summary, BodyReadTimeout: transferTime(1 << 20)}
}

// route serves an operation to the tokens that meet a need. The token is
// checked before anything else of the request is read.
func route[In, Out any](s *server, need directory.Need, op huma.Operation, handle func(*visit, *In) (*Out, error)) {
	op.Security = []map[string][]string{{"token": {}}}
	inQuery := strings.HasPrefix(op.Path, "/workflow_engine/")
	open(s, op, func(v *visit) (err error) {
		if err = s.identify(v, token(v.request, inQuery)); err == nil {
			err = v.May(need)
		}
		return err
	}, handle)
}

// open serves an operation to whoever admit lets in. A nil admit lets in everyone.
func open[In, Out any](s *server, op huma.Operation, admit func(*visit) error, handle func(*visit, *In) (*Out, error)) {
	// huma would parse a body that it is told of, so that part of the description is added afterwards.
	described := op.RequestBody
	op.RequestBody = nil
	op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		v := &visit{Context: ctx.Context(), door: s.door}
		defer v.leave()
		if v.request, v.writer = humago.Unwrap(ctx); admit != nil {
			if err := admit(v); err != nil {
				s.refuse(v.writer, err)
				return
			}
		}
		if described == nil && v.request.ContentLength != 0 {
			v.request.Header.Set("Content-Type", "application/json") // curl -d says that it sends a form
		}
		next(huma.WithValue(ctx, visitKey{}, v))
	}}
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*Out, error) {
		v := ctx.Value(visitKey{}).(*visit)
		out, err := handle(v, in)
		v.limitReply()
		if err != nil {
			return nil, s.explain(v.writer, err)
		}
		return out, nil
	})
	if path := s.api.OpenAPI().Paths[op.Path]; described != nil && op.Method == http.MethodPut {
		path.Put.RequestBody = described
	} else if described != nil {
		path.Post.RequestBody = described
	}
}

func token(r *http.Request, inQuery bool) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch {
	case strings.EqualFold(scheme, "Bearer"):
		return strings.TrimSpace(token)
	case inQuery:
		return r.URL.Query().Get("token")
	}
	return ""
}

// withBody describes a body that the handler reads itself.
func withBody(op huma.Operation, description string, mediaTypes ...string) huma.Operation {
	op.RequestBody = &huma.RequestBody{Description: description, Content: map[string]*huma.MediaType{}}
	for _, mediaType := range mediaTypes {
		op.RequestBody.Content[mediaType] = &huma.MediaType{Schema: &huma.Schema{}}
	}
	return op
}
