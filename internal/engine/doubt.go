package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/store"
)

// A granted call goes out before its use is stored, so a crash or a failed commit
// can lose the news of it. Such a grant is in doubt: it is not used again, and
// counts as if it had been. The node that has its run decides this, and stores
// the charge in the commit that deletes the waiter, which was its only record.

// doubts is what a node knows of lost news. The engine's mutex guards it.
type doubts struct {
	// departure is when this node booted or last saw another go, in microseconds.
	departure int64
	doubted   map[grantKey]bool
}

// inDoubt is for a grant whose run this node has.
func (e *Engine) inDoubt(g *grant) bool {
	made := g.At - e.skew().Microseconds()
	e.mu.Lock()
	known, others := e.doubted[grantKey{g.ID, g.Round}] || made < e.departure, e.others
	e.mu.Unlock()
	if known || len(others) == 0 || time.Since(time.UnixMicro(made)) < cluster.Margin/2 {
		return known
	}
	// The run may have come from a node that has gone, before the word of that.
	leases, err := e.Store.Leases(others)
	return err != nil || leases < int64(len(others))
}

// unreadGrant returns the grant of a request whose run has not taken it in, or nil.
func (r *run) unreadGrant(q *interp.Request) *grant {
	e := r.engine
	e.mu.Lock()
	g, steward := r.tenant.grants[grantKey{q.ID, q.Round}], e.steward
	e.mu.Unlock()
	if r.grants[q.ID] != nil {
		return nil
	} else if steward {
		return g
	}
	w, err := e.Store.Waiter(q.ID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		e.Cluster.Lose(fmt.Errorf("a grant could not be read: %w", err)) // so that it is not deleted uncounted
	}
	if g = new(grant); err != nil || w.Round != q.Round || decoding.Unmarshal(w.Granted, g) != nil {
		return nil
	}
	return g
}
