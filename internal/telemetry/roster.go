package telemetry

import "sync"

// others is the label of all that have none of their own. No name can be spelt so.
const others = "(other)"

// A roster bounds the values of a label. The first to come keep their places
// until the node stops: were they to change, counters would jump between
// series, and the series that Prometheus has seen would grow without bound.
type roster[K comparable] struct {
	mu     sync.Mutex
	places int
	listed map[K]struct{}
}

func newRoster[K comparable](places int) *roster[K] {
	return &roster[K]{places: places, listed: map[K]struct{}{}}
}

// admits reports whether a key has a place. It gets a free one if it deserves one.
func (r *roster[K]) admits(key K, deserves bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, listed := r.listed[key]
	if !listed && deserves && len(r.listed) < r.places {
		r.listed[key], listed = struct{}{}, true
	}
	return listed
}
