package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A downstream is the service that workflows call. It records each call, and
// answers by the first part of the path:
//
//	/hold  not until release
//	/fail  503 until release, with the request in the body
//	/echo  the request
//
// and otherwise with the call's serial number.
type downstream struct {
	*httptest.Server
	t           *testing.T
	released    chan struct{}
	release     func()
	connections atomic.Int64

	mu  sync.Mutex
	log []call
}

type call struct {
	Serial        int       `json:"serial"`
	Path          string    `json:"path"`
	Query         string    `json:"query"`
	Authorization string    `json:"authorization"`
	Body          string    `json:"body"`
	Key           string    `json:"-"`
	At            time.Time `json:"-"`
}

func newDownstream(t *testing.T) *downstream {
	d := &downstream{t: t, released: make(chan struct{})}
	d.release = sync.OnceFunc(func() { close(d.released) })
	d.Server = httptest.NewUnstartedServer(d)
	d.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		d.connections.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	d.Start()
	t.Cleanup(func() { d.release(); d.Close() })
	return d
}

func (d *downstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := call{At: time.Now(), Path: r.URL.Path, Query: r.URL.RawQuery, Authorization: r.Header.Get("Authorization"), Key: r.Header.Get("Idempotency-Key")}
	body, err := io.ReadAll(r.Body)
	if err != nil || c.Path == "/" {
		return // the caller was killed, or it is settle
	}
	d.mu.Lock()
	c.Serial, c.Body = len(d.log), string(body)
	d.log = append(d.log, c)
	d.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	switch strings.Split(c.Path, "/")[1] {
	case "hold":
		select {
		case <-d.released:
		case <-r.Context().Done():
		}
	case "fail":
		select {
		case <-d.released:
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fallthrough
	case "echo":
		_ = json.NewEncoder(w).Encode(c) // the caller may have been killed
		return
	}
	fmt.Fprint(w, c.Serial)
}

// in puts the downstream's address in place of DOWNSTREAM.
func (d *downstream) in(definition string) string {
	return strings.ReplaceAll(definition, "DOWNSTREAM", d.URL)
}

// calls returns the calls whose path has a prefix, in the order of arrival.
func (d *downstream) calls(prefix string) (calls []call) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.log {
		if strings.HasPrefix(c.Path, prefix) {
			calls = append(calls, c)
		}
	}
	return calls
}

func (d *downstream) byPath() map[string][]call {
	paths := map[string][]call{}
	for _, c := range d.calls("/") {
		paths[c.Path] = append(paths[c.Path], c)
	}
	return paths
}

func (d *downstream) await(prefix string, count int) []call {
	d.t.Helper()
	waitFor(d.t, fmt.Sprintf("%d calls to %s", count, prefix), func() bool { return len(d.calls(prefix)) >= count })
	return d.calls(prefix)
}

// settle returns once all that a dead process sent is recorded. Connections are
// accepted in order, so after a new one is answered no older one is still queued.
func (d *downstream) settle() {
	d.t.Helper()
	probe := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := probe.Get(d.URL)
	check(d.t, err)
	reply.Body.Close()
	waitFor(d.t, "the connections to close", func() bool { return d.connections.Load() == 0 })
}

// Bodies of workflows that many tests use.
const (
	double = `
do:
  - double: {set: {twice: '${ .n * 2 }'}}`

	oneCall = `
do:
  - send: {call: http, with: {method: post, endpoint: 'DOWNSTREAM/send/{n}'}}`

	heldCall = `
do:
  - send: {call: http, with: {method: post, endpoint: 'DOWNSTREAM/hold/{n}'}}`

	heldThenAfter = heldCall + `
  - after: {call: http, with: {method: post, endpoint: DOWNSTREAM/after}}`

	asks = `
do:
  - ask: {call: approval, with: {title: 'Ship it?'}}
  - decide: {set: {choice: '${ .choice }', by: '${ .by }', comment: '${ .comment }'}}`
)
