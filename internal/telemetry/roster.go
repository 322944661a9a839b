package telemetry

import "sync"

// others is the label of all that have none of their own. No name can be spelt so.
const others = "(other)"

// A roster bounds the values of a label. The first to come keep their places
// until the node stops: were they to change, counters would jump between
// series, and the series that Prometheus has seen would grow without bound.
type roster struct {
	mu     sync.Mutex
	places int
	listed map[string]struct{}
}

func newRoster(places int) *roster {
	return &roster{places: places, listed: map[string]struct{}{}}
}

// admits reports whether a name has a place. It gets a free one if it deserves one.
func (r *roster) admits(name string, deserves bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, listed := r.listed[name]
	if !listed && deserves && len(r.listed) < r.places {
		r.listed[name], listed = struct{}{}, true
	}
	return listed
}
