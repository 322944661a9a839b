package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
)

const problemType = "application/problem+json"

// A refusal is a problem in the form that huma sends.
type refusal struct{ client.Problem }

func (r *refusal) GetStatus() int            { return r.Status }
func (r *refusal) ContentType(string) string { return problemType }

// huma's own refusals take the same form. They leave out the offending value,
// which may be a secret.
func init() {
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		r := &refusal{*problem.New(status, "%s", message)}
		for _, cause := range causes {
			mistake := client.Mistake{Message: cause.Error()}
			if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
				mistake = client.Mistake{Location: detail.Location, Message: detail.Message}
			}
			if r.Errors = append(r.Errors, mistake); len(r.Errors) == 1 {
				r.Detail = mistake.Location + ": " + mistake.Message
			}
		}
		return r
	}
}

var errInDoubt = errors.New("the database became unavailable, and the start may or may not have been stored; " +
	"look for its runs before you repeat it, and give starts an Idempotency-Key so that repeating is safe")

// inDoubt marks a start that must not get Retry-After, on which clients would start its runs again.
func inDoubt(err error, key string) error {
	if key == "" && errors.Is(err, store.ErrUnavailable) {
		return errors.Join(errInDoubt, err)
	}
	return err
}

// explain turns any error into a refusal, and sets the headers that go with it.
func (s *server) explain(w http.ResponseWriter, err error) *refusal {
	p, ok := errors.AsType[*client.Problem](err)
	if !ok && errors.Is(err, store.ErrUnavailable) {
		if s.Cluster.Safe() { // a loss is logged once, not for each request
			s.Log.Error("A request failed", "error", err)
		}
		p = problem.Later(http.StatusServiceUnavailable, time.Second, "the database is unavailable; the node's log has the cause")
	} else if !ok {
		if !errors.Is(err, context.Canceled) {
			s.Log.Error("A request failed", "error", err)
		}
		p = problem.New(http.StatusInternalServerError, "the request failed inside Weir; the node's log has the cause")
	}
	if errors.Is(err, errInDoubt) {
		p = problem.New(http.StatusServiceUnavailable, "%v", errInDoubt)
	}
	if p.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(p.RetryAfter))
	}
	if p.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	return &refusal{*p}
}

func (s *server) refuse(w http.ResponseWriter, err error) {
	r := s.explain(w, err)
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(r.Status)
	_ = json.NewEncoder(w).Encode(r) // the caller has gone
}
