// Package mock is the downstream service that workflows call. It answers
// {"n": x} with {"n": x+1}, so a chain of calls proves each of its links.
package mock

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/weir/weir/bench/internal/web"
)

// A Number is the input and the output of every call, step and run.
type Number struct {
	N int `json:"n"`
}

// A Service is a running mock.
type Service struct {
	server *httptest.Server
	calls  atomic.Int64
}

// Start serves on loopback. If arrived is not nil, each call goes through it
// before it is answered.
func Start(arrived func()) *Service {
	s := &Service{}
	s.server = httptest.NewServer(Handler(func(_ context.Context, in Number) (Number, error) {
		s.calls.Add(1)
		if arrived != nil {
			arrived()
		}
		return Number{in.N + 1}, nil
	}))
	return s
}

// Handler serves a function of numbers as JSON.
func Handler(f func(context.Context, Number) (Number, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in Number
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		out, err := f(r.Context(), in)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(out) // a caller that misses its answer reports it
	}
}

// Address is the service's host:port.
func (s *Service) Address() string { return s.server.Listener.Addr().String() }

// Expect fails unless exactly so many calls came: none skipped, none repeated.
func (s *Service) Expect(calls int) error {
	if got := int(s.calls.Load()); got != calls {
		return fmt.Errorf("the mock got %d calls; want %d", got, calls)
	}
	return nil
}

// Close stops the service once its calls have been answered.
func (s *Service) Close() { s.server.Close() }

// Call is the effect as the peers' steps perform it.
func Call(ctx context.Context, address string, in Number) (Number, error) {
	var out Number
	err := web.Server{Address: address}.Post(ctx, "/next", in, &out)
	return out, err
}
