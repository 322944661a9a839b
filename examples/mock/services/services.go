// Package services stands in for the services that the examples call, and for a mail server.
package services

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"sync"
	"time"
)

// services pretend to be a fleet and the systems around it. Names decide what
// goes wrong, so that the examples' unhappy paths can be tried:
//
//	flaky   refuses the first attempt of each call with 503
//	broken  is never healthy
type services struct {
	log      *log.Logger
	mu       sync.Mutex
	refused  map[string]bool   // by Idempotency-Key
	records  map[string]int    // by Idempotency-Key
	firmware map[string]string // by device
	register []string          // the Idempotency-Key that took each number
	capacity
}

// A service answers with the lock held.
type service func(*http.Request, []byte) reply

// A reply is a status and the JSON to send with it.
type reply struct {
	status int
	body   map[string]any
}

// New answers what the examples ask over HTTP, and logs it.
func New(log *log.Logger) http.Handler {
	s := &services{log: log, refused: map[string]bool{}, records: map[string]int{}, firmware: map[string]string{}}
	s.sites, s.devices = map[string]int{}, map[string]int{}
	mux := http.NewServeMux()
	for pattern, answer := range map[string]service{
		"POST /hosts/{name}/restart":     accept,
		"GET /hosts/{name}/health":       health,
		"GET /devices/{name}/health":     s.onDevice(health),
		"GET /devices/{name}/firmware":   s.onDevice(s.getFirmware),
		"PUT /devices/{name}/firmware":   s.onDevice(s.slowly(s.putFirmware)),
		"POST /documents/{name}/publish": accept,
		"POST /tickets":                  s.create,
		"POST /orders":                   s.create,
		"POST /pages":                    s.slowly(s.create),
		"GET /register":                  s.lastNumber,
		"PUT /register/{number}":         s.enter,
		"PUT /capacity":                  s.setCapacity,
		"/":                              unknown,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, answer) })
	}
	return mux
}

func (s *services) serve(w http.ResponseWriter, r *http.Request, answer service) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	result := reply{http.StatusServiceUnavailable, map[string]any{"error": "busy; try again"}}
	if key := r.Header.Get("Idempotency-Key"); strings.HasPrefix(r.URL.Path, "/devices/") && s.full(time.Now()) {
		result = reply{http.StatusTooManyRequests, map[string]any{"error": "too many calls in one second"}}
	} else if strings.Contains(r.PathValue("name"), "flaky") && !s.refused[key] {
		s.refused[key] = true
	} else {
		result = answer(r, body)
	}
	s.mu.Unlock()
	s.log.Printf("%d %s %s %.200s", result.status, r.Method, r.URL.EscapedPath(), body)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(result.status)
	_ = json.NewEncoder(w).Encode(result.body) // the caller has gone
}

func accept(*http.Request, []byte) reply {
	return reply{http.StatusOK, map[string]any{"done": true}}
}

func unknown(*http.Request, []byte) reply {
	return reply{http.StatusNotFound, map[string]any{"error": "the mock has no such service"}}
}

func health(r *http.Request, _ []byte) reply {
	if strings.Contains(r.PathValue("name"), "broken") {
		return reply{http.StatusInternalServerError, map[string]any{"healthy": false}}
	}
	return reply{http.StatusOK, map[string]any{"healthy": true}}
}

func (s *services) getFirmware(r *http.Request, _ []byte) reply {
	version, ok := s.firmware[r.PathValue("name")]
	if !ok {
		version = "1.0.0"
	}
	return reply{http.StatusOK, map[string]any{"version": version}}
}

func (s *services) putFirmware(r *http.Request, body []byte) reply {
	var firmware struct{ Version string }
	if json.Unmarshal(body, &firmware) != nil || firmware.Version == "" {
		return reply{http.StatusBadRequest, map[string]any{"error": `send {"version": "1.2.3"}`}}
	}
	s.firmware[r.PathValue("name")] = firmware.Version
	return s.getFirmware(r, nil)
}

// create makes one record for each Idempotency-Key, however often it arrives.
func (s *services) create(r *http.Request, _ []byte) reply {
	key := r.Header.Get("Idempotency-Key")
	if s.records[key] == 0 {
		s.records[key] = len(s.records) + 1
	}
	return reply{http.StatusCreated, map[string]any{"id": fmt.Sprintf("%s/%d", r.URL.Path[1:], s.records[key])}}
}
