package engine

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/internal/store"
)

// A watcher is a caller who waits for a run to end.
type watcher struct {
	tenant *tenant
	ended  chan *store.Run
}

// watch returns a channel that gets the run's row when its end is on disk, or
// nil if the run turns out never to have been stored.
func (e *Engine) watch(t *tenant, id int64, now time.Time) chan *store.Run {
	ended := make(chan *store.Run, 1)
	e.watchers[id] = append(e.watchers[id], watcher{t, ended})
	if e.watchedAt = now; len(e.peers) > 0 {
		e.watchAfar()
	}
	return ended
}

func (e *Engine) notify(id int64, row *store.Run) {
	for _, w := range e.watchers[id] {
		w.ended <- row
	}
	delete(e.watchers, id)
}

// await waits on a channel from watch. It returns nil if the run has not ended.
func (e *Engine) await(ctx context.Context, id int64, ended chan *store.Run, wait time.Duration) *store.Run {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case row := <-ended:
		return row
	case <-timer.C:
	case <-ctx.Done():
	case <-e.stopping:
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.watchers[id] = slices.DeleteFunc(e.watchers[id], func(w watcher) bool { return w.ended == ended }); len(e.watchers[id]) == 0 {
		delete(e.watchers, id)
	}
	return nil
}

// How often the store is asked about runs that other nodes have. Most that are awaited end soon or not for long.
const (
	eagerWatch   = 2 * time.Millisecond
	patientWatch = 100 * time.Millisecond
)

func (e *Engine) watchAfar() {
	if e.polling || e.phase != serving || len(e.watchers) == 0 {
		return
	}
	e.polling = true
	e.goroutine.Go(func() {
		for pause, more := eagerWatch, true; more && e.pause(pause); {
			pause, more = e.pollEnded()
		}
	})
}

func (e *Engine) pollEnded() (pause time.Duration, more bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	// A node may have ended a run just before it went, so there is one look after the last has gone.
	company, began := len(e.peers) > 0, time.Now()
	var ids []int64
	for id, watchers := range e.watchers {
		if watchers[0].tenant.live[id] == nil {
			ids = append(ids, id)
		}
	}
	if len(ids) > 0 {
		e.mu.Unlock()
		rows, _ := e.Store.Ended(ids) // a caller who is not told asks again when the wait is over
		e.mu.Lock()
		for _, row := range rows {
			e.notify(row.ID, row)
		}
	}
	e.polling = len(e.watchers) > 0 && (company || len(e.peers) > 0)
	return max(min(time.Since(e.watchedAt)/4, patientWatch), eagerWatch, 5*time.Since(began)), e.polling
}
