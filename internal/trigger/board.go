package trigger

import (
	"slices"
	"sync"

	"github.com/weir/weir/internal/store"
)

// A board is one org's triggers.
type board struct {
	mu       sync.RWMutex
	triggers map[string]*trigger
	// byType holds the enabled on triggers. Under "" are those for any type.
	byType map[string][]*trigger
}

func (b *board) has(t *trigger) bool {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.triggers[t.row.ID] == t
}

func (b *board) find(id string) (*trigger, error) {
	if t := b.triggers[id]; t != nil && t.row.State != store.TriggerDeleted {
		return t, nil
	}
	return nil, noTrigger(id)
}

// install puts a trigger in the place of any with its id.
func (b *board) install(t *trigger) {
	if old := b.triggers[t.row.ID]; old != nil {
		b.remove(old)
		old.mu.Lock()
		t.lastError = old.lastError
		old.mu.Unlock()
	}
	b.triggers[t.row.ID] = t
	for _, eventType := range t.eventTypes() {
		b.byType[eventType] = append(b.byType[eventType], t)
	}
}

func (b *board) remove(t *trigger) {
	t.retire()
	t.mu.Lock()
	if t.timer != nil {
		t.timer.Stop()
	}
	t.mu.Unlock()
	delete(b.triggers, t.row.ID)
	for _, eventType := range t.eventTypes() {
		b.byType[eventType] = slices.DeleteFunc(b.byType[eventType], func(other *trigger) bool { return other == t })
	}
}
