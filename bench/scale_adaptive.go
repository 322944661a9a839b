package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/weir/weir/bench/internal/mock"
)

// A fragile service answers 429, with no Retry-After, past its capacity in any second.
type fragile struct {
	next http.Handler

	mu              sync.Mutex
	capacity        int
	lately          []time.Time
	served, refused int
}

func (f *fragile) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if f.admits() {
		f.next.ServeHTTP(w, r)
	} else {
		w.WriteHeader(http.StatusTooManyRequests)
	}
}

func (f *fragile) admits() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	for len(f.lately) > 0 && now.Sub(f.lately[0]) >= time.Second {
		f.lately = f.lately[1:]
	}
	if len(f.lately) >= f.capacity {
		f.refused++
		return false
	}
	f.lately, f.served = append(f.lately, now), f.served+1
	return true
}

// turn sets the capacity, and returns the counts since the last turn.
func (f *fragile) turn(capacity int) (served, refused int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	served, refused = f.served, f.refused
	f.capacity, f.served, f.refused = capacity, 0, 0
	return served, refused
}

// measureAdaptive sets a ceiling above every capacity, so that the limit has to find each.
func measureAdaptive(ctx context.Context, b *bench, dir string) (found []finding, err error) {
	const settling = 10 * time.Second
	f := &fragile{capacity: 100, next: mock.Handler(func(_ context.Context, in mock.Number) (mock.Number, error) { return mock.Number{N: in.N + 1}, nil })}
	service := httptest.NewServer(f)
	defer service.Close()
	w, err := b.serveWeir(ctx, dir, "", nil)
	if err != nil {
		return nil, err
	}
	defer w.Kill()
	if err := w.api.Send(ctx, http.MethodPut, "/v1/limits/api", "application/json", []byte(`{"rate": "200/1s", "adaptive": true}`), nil); err != nil {
		return nil, err
	}
	if err := w.define(ctx, "limited", service.Listener.Addr().String()); err != nil {
		return nil, err
	}
	count := 250 * int((settling+b.duration)/time.Second+1) // more than the three capacities can serve
	if _, err := w.submit(ctx, "limited", 0, count); err != nil {
		return nil, err
	}
	for i, capacity := range []int{100, 20, 100} {
		var served, refused int
		for _, length := range []time.Duration{settling, b.duration} {
			f.turn(capacity)
			if err := pause(ctx, length); err != nil {
				return found, err
			}
			served, refused = f.turn(capacity)
		}
		what := fmt.Sprintf("adaptive limit, from 10 s after the capacity %s %d/s: ", []string{"starts at", "falls to", "returns to"}[i], capacity)
		share, used := 100*float64(refused)/float64(served+refused), 100*float64(served)/float64(capacity)/b.duration.Seconds()
		found = append(found, finding{what + "refused", fmt.Sprintf("%.1f%%", share), "under 5%", share < 5}, finding{what + "used", fmt.Sprintf("%.0f%%", used), "80% or more", used >= 80})
	}
	s, err := w.status(ctx)
	if err == nil && s.Runs.Faulted > 0 {
		err = fmt.Errorf("%d runs faulted, though a 429 under a named limit is no fault", s.Runs.Faulted)
	}
	return found, err
}
