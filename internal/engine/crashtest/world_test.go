package crashtest

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
)

// A world is the engine's callers and the service that it calls.
type world struct {
	seed uint64
	mu   sync.Mutex
	memory
}

// A memory is what the world has seen.
type memory struct {
	now      time.Time
	calls    []call
	progress map[string]progress // by story
}

// A call has a path that belongs to one visit to one task.
type call struct {
	path, key, token string
	// after is the path of the call whose answer this one carries.
	after        string
	began, ended time.Time
}

// A progress is how many of a story's steps were acknowledged, and with which runs.
type progress struct {
	steps int
	runs  []string
}

func newWorld(seed uint64, from memory) *world {
	w := &world{seed: seed, memory: memory{calls: slices.Clone(from.calls), progress: map[string]progress{}}}
	maps.Copy(w.progress, from.progress)
	return w
}

// snapshot has the calls in flight cut off, as a crash would.
func (w *world) snapshot() memory {
	w.mu.Lock()
	defer w.mu.Unlock()
	m := memory{time.Now(), slices.Clone(w.calls), maps.Clone(w.progress)}
	for i, c := range m.calls {
		if c.ended.After(m.now) {
			m.calls[i].ended = m.now
		}
	}
	return m
}

func (w *world) acknowledge(story string, runs []string) progress {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.progress[story]
	w.progress[story] = progress{p.steps + 1, slices.Concat(p.runs, runs)}
	return w.progress[story]
}

// act answers by the end of the path: /down always fails, /flaky fails once, and
// /busy pushes back once. Calls take one of a few times, so that many share a commit.
func (w *world) act(ctx context.Context, sent effect.Call) effect.Result {
	request := sent.Request.(*effect.HTTP)
	path := request.URL.Path
	length := time.Duration(1+crc32.ChecksumIEEE(fmt.Append(nil, w.seed, path))%2) * beat
	w.mu.Lock()
	first := !slices.ContainsFunc(w.calls, func(c call) bool { return c.path == path })
	w.calls = append(w.calls, call{path, sent.Key, request.Header.Get("Token"), request.Header.Get("After"), time.Now(), time.Now().Add(length)})
	w.mu.Unlock()
	select {
	case <-time.After(length):
	case <-ctx.Done():
		return refusal(0, 0)
	}
	switch {
	case strings.HasSuffix(path, "/down"), strings.HasSuffix(path, "/flaky") && first:
		return refusal(http.StatusInternalServerError, 0)
	case strings.HasSuffix(path, "/busy") && first:
		return refusal(http.StatusTooManyRequests, 2*time.Second)
	}
	return effect.Result{Output: value.Of(map[string]any{"path": path})}
}

func refusal(status int, retryAfter time.Duration) effect.Result {
	f := fault.Communication.New("answered %d", status)
	f.Status = status
	return effect.Result{Fault: f, RetryAfter: retryAfter}
}
