package engine

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/store"
)

// What operators set for all nodes at once.
const (
	pausedFact = "pickups-paused"
	// restartedFact changes with each restart of pickups, which also lets go the nodes that booted throttled.
	restartedFact = "pickups-restarted"
	// deliveryFact is empty while the settings decide.
	deliveryFact = "delivery-throttle"
)

func (e *Engine) followSettings() {
	_ = e.readSettings(false) // it is asked again in a moment
}

// readSettings adopts those that have changed in the store. One that was set here
// and could not be stored stays in force. Among other nodes it also counts the deferred events.
func (e *Engine) readSettings(boot bool) error {
	e.following.Lock()
	defer e.following.Unlock()
	read := map[string]string{}
	for _, name := range []string{pausedFact, restartedFact, deliveryFact} {
		fact, err := e.Store.Fact(name)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		read[name] = string(fact)
	}
	e.mu.Lock()
	v, was := e.throttle.Vitals, e.settings
	if read[pausedFact] != was[pausedFact] || read[restartedFact] != was[restartedFact] {
		v.Manual, v.Startup = read[pausedFact] == "true", v.Startup && (boot || read[restartedFact] == was[restartedFact])
		e.observe(time.Now(), v)
	}
	if boot || read[deliveryFact] != was[deliveryFact] {
		e.adoptThrottle([]byte(read[deliveryFact]))
	}
	recount := boot || len(e.peers) > 0 || e.hadPeers
	e.settings, e.hadPeers = read, len(e.peers) > 0
	if e.mu.Unlock(); !recount {
		return nil
	}
	return e.countDeferred()
}
