package engine

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/internal/store"
)

// watch returns a channel that gets the run's row when its end is on disk, or
// nil if the run turns out never to have been stored.
func (t *tenant) watch(id int64) chan *store.Run {
	ended := make(chan *store.Run, 1)
	t.watchers[id] = append(t.watchers[id], ended)
	return ended
}

func (t *tenant) notify(id int64, row *store.Run) {
	for _, ended := range t.watchers[id] {
		ended <- row
	}
	delete(t.watchers, id)
}

// await waits on a channel from watch. It returns nil if the run has not ended.
func (e *Engine) await(ctx context.Context, t *tenant, id int64, ended chan *store.Run, wait time.Duration) *store.Run {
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
	if t.watchers[id] = slices.DeleteFunc(t.watchers[id], func(c chan *store.Run) bool { return c == ended }); len(t.watchers[id]) == 0 {
		delete(t.watchers, id)
	}
	return nil
}
