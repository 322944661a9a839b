package main

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/bench/internal/web"
)

func serve(t *testing.T, handler http.HandlerFunc) *weir {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &weir{api: web.Server{Address: server.Listener.Addr().String()}}
}

func TestOnly503WithRetryAfterIsARefusal(t *testing.T) {
	for _, c := range []struct {
		status     int
		retryAfter string
		refused    int
	}{{503, "2", 1}, {503, "", 0}, {503, "0", 0}, {429, "2", 0}} {
		w := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
		})
		var s surge
		if err := s.start(t.Context(), w, 0); s.refused != c.refused || (err == nil) != (c.refused == 1) {
			t.Errorf("%+v: %d refused, with the error %v", c, s.refused, err)
		}
	}
}

func TestReleaseIsAwaitedAfterTheBacklogClears(t *testing.T) {
	replies := []string{
		`{"runs":{"pending":1},"throttle":{"engaged":false}}`,
		`{"runs":{"pending":0},"throttle":{"engaged":true}}`,
		`{"runs":{"pending":0},"throttle":{"engaged":false}}`,
	}
	var asked atomic.Int64
	w := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(replies[asked.Add(1)-1])) })
	var s surge
	if err := s.awaitRelease(t.Context(), w); err != nil || asked.Load() != 3 || s.release == 0 {
		t.Errorf("released after %s and %d reads, with the error %v; want some time and 3 reads", s.release, asked.Load(), err)
	}
}

func TestASurgeMissesItsTargets(t *testing.T) {
	quick := []time.Duration{time.Millisecond}
	s := surge{
		multiple: 2, offered: 200, length: time.Second, refused: 200,
		completions: []float64{100, 100, 89}, peakMiB: 299, health: quick, admin: []time.Duration{time.Second},
	}
	var met []bool
	for _, f := range s.findings(100) {
		met = append(met, f.met)
	}
	// Sent, completions, memory, health, admin, and a throttle that never engaged.
	if want := []bool{true, false, true, true, false, false}; !slices.Equal(met, want) {
		t.Errorf("met %v; want %v", met, want)
	}
}
