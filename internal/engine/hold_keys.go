package engine

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// What holds a run that has not started, besides the quotas and the node.
const (
	heldByConcurrency = "concurrency"
	heldByDebounce    = "debounce"
)

// asideHold explains a run that is in no source's lane.
func (e *Engine) asideHold(row *store.Run, terms *terms) (*client.Hold, error) {
	d := terms.debounce()
	if d == nil {
		return &client.Hold{Limit: heldByConcurrency, Position: 1}, nil
	}
	due := fromMicros(row.CreatedAt).Add(d.Period)
	if d.MaxWait > 0 && row.Lane == limboLane {
		b, err := e.Store.Burst(row.Family, d.Key)
		if err == nil && b.Run == row.ID {
			due = fromMicros(b.Due)
		} else if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return &client.Hold{Limit: heldByDebounce, Value: flow.Spell(d.Period), Key: d.Key, Position: 1, EstimatedStart: optional(due)}, nil
}

// concurrencyHold names the key that a pending run waits for, if there is one.
func (t *tenant) concurrencyHold(claims []flow.Claim, position int64, now time.Time) *client.Hold {
	c, refused := t.backlog.Keys.Refusal(now, claims)
	if !refused {
		return nil
	}
	limit := strconv.FormatInt(t.backlog.Keys.Limit(c.Rule).Concurrency, 10)
	return &client.Hold{Limit: heldByConcurrency, Value: limit, Key: c.Key, Scope: c.Rule, Position: position}
}

// limitHold explains the oldest of a run's tasks that wait for named limits.
func (e *Engine) limitHold(org *directory.Org, row *store.Run) (*client.Hold, error) {
	_, outline, err := e.outline(row)
	q := outline.Oldest
	if err != nil || q == nil {
		return nil, err
	}
	w, err := e.Store.Waiter(q.ID)
	var ahead int64
	switch {
	case errors.Is(err, store.ErrNotFound):
		w, err = new(store.Waiter), nil // it has gone ahead since its run was read
	case err == nil && w.Lane != "":
		ahead, err = e.Store.WaitersAhead(w, exactPositions)
	}
	if err != nil {
		return nil, err
	}
	hold, err := e.consultHold(org, question{Limit: &limitQuery{w.Lane, q.Claims, ahead + 1}})
	if err == nil {
		hold.Holders, err = e.holders(org, true, flow.Claim{Rule: hold.Limit, Key: hold.Key})
	}
	return hold, err
}

// A limitQuery asks what holds the waiter in a position of a lane.
type limitQuery struct {
	Lane     string
	Claims   []flow.Claim
	Position int64
}

func (t *tenant) limitHold(q limitQuery, now time.Time) *client.Hold {
	if q.Position > exactPositions {
		q.Position = max(q.Position, t.waiters.LaneSize(q.Lane))
	}
	keys := &t.waiters.Keys
	c, at, full := keys.Blocked(now, q.Claims, q.Position)
	limit := keys.Limit(c.Rule)
	hold := &client.Hold{Limit: c.Rule, Named: true, Value: spellRate(keys.Use(now, c.Rule, c.Key).Rate), Key: c.Key, Position: q.Position, EstimatedStart: optional(at)}
	if full || limit.Rate.Limit == 0 && limit.Concurrency > 0 {
		hold.Value = strconv.FormatInt(limit.Concurrency, 10) + " at once"
	}
	if limit.Paused || slices.Contains(limit.PausedKeys, c.Key) {
		hold.Paused = "operator"
	} else if keys.Paused(now, c) {
		hold.Paused = "downstream"
	}
	return hold
}
