package engine

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/store"
)

// startSweep has the store searched for work that no node is seeing to: that of
// a node which has gone or has no room, and whatever a lost message was about.
func (e *Engine) startSweep(now time.Time) {
	if e.sweeping || e.phase != serving || now.Before(e.sweepAfter) {
		return
	}
	e.sweeping = true
	running := e.sweepRunning
	e.sweepRunning = false
	e.goroutine.Go(func() {
		loose, err := e.Store.LooseEnds(running)
		loose = slices.DeleteFunc(loose, func(l store.LooseEnds) bool { return e.unknown(l.Org) })
		e.mu.Lock()
		defer e.mu.Unlock()
		end := time.Now()
		e.sweeping, e.sweepAfter = false, end.Add(10*end.Sub(now))
		if e.sweepRunning = e.sweepRunning || running && err != nil; e.sweepRunning && err == nil {
			e.sweepAfter = time.Time{}
			e.startSweep(end)
		}
		for _, l := range loose {
			e.pickUp(e.tenantOf(l.Org), l, end)
		}
	})
}

func (e *Engine) pickUp(t *tenant, l store.LooseEnds, now time.Time) {
	if l.Running != 0 {
		t.offer(l.Running, store.Standing{Status: store.Running}, now)
	}
	t.offer(0, store.Standing{Status: store.Waiting, WakeAt: l.WakeAt}, now)
	// A letter that is still there at the second sweep was passed over by everyone.
	if t.hasLetters = t.hasLetters || l.Letter != 0; l.Letter != 0 && l.Letter == t.oldestLetter {
		t.letterAfter = 0
	}
	t.oldestLetter = l.Letter
	e.crave(t, now)
}
