package trigger

import (
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/topic"
	"github.com/weir/weir/internal/workflow"
)

// AdmitsEvent refuses for the system throttle before an event's data costs anything. It
// does so only if the event would be refused with any data: it is new, starts a run and wakes none.
func (ts *Triggers) AdmitsEvent(org *directory.Org, head map[string]any) error {
	if ts.engine.Throttles(org) == nil || !ts.surelyStarts(org, head) || ts.mayWake(org, head) {
		return nil
	}
	source, _ := head["source"].(string)
	id, _ := head["id"].(string)
	if _, err := ts.engine.Store.EventSince(org.ID, source, id, time.Now().Add(-duplicateWindow).UnixMicro()); !errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return ts.engine.Admits(org)
}

func (ts *Triggers) surelyStarts(org *directory.Org, head map[string]any) (starts bool) {
	eventType, _ := head["type"].(string)
	b := ts.board(org.ID)
	b.mu.RLock()
	defer b.mu.RUnlock()
	ts.engine.Evaluate(org, func(env *expr.Env) {
		starts = slices.ContainsFunc(slices.Concat(b.byType[eventType], b.byType[""]), func(t *trigger) bool {
			return !t.gathers() && slices.ContainsFunc(t.strategy().Filters, func(filter *workflow.Filter) bool {
				if readsData(filter) {
					return false
				}
				_, fits := topic.Accept(filter, head, nil, nil, env)
				return fits
			})
		})
	})
	return starts
}

func (ts *Triggers) mayWake(org *directory.Org, head map[string]any) bool {
	eventType, _ := head["type"].(string)
	if slices.ContainsFunc(ts.engine.Catalog.Filters(org.ID, eventType), readsData) {
		return true
	}
	listened, err := ts.engine.Listened(org, head)
	return listened || err != nil
}

func readsData(filter *workflow.Filter) bool {
	return len(filter.Correlate) > 0 || slices.ContainsFunc(filter.With, func(a workflow.Attribute) bool {
		return a.Name == "data" || a.Name == "data_base64"
	})
}
