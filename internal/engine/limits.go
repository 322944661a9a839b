package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// A view shows so many keys of a limit, and for each so many of its runs.
const (
	shownKeys = 20
	shownRuns = 5
)

// LimitUse returns the use of a named limit.
func (e *Engine) LimitUse(org *directory.Org, name string) (client.LimitUse, error) {
	return e.ruleUse(org, true, name)
}

// Concurrency returns the org's concurrency rules with their use.
func (e *Engine) Concurrency(org *directory.Org) ([]client.Concurrency, error) {
	rules, list := e.Catalog.Rules(org.ID), []client.Concurrency{}
	for _, rule := range slices.Sorted(maps.Keys(rules)) {
		use, err := e.ruleUse(org, false, rule)
		if err != nil {
			return nil, err
		}
		list = append(list, client.Concurrency{Name: rule, Limit: rules[rule], LimitUse: use})
	}
	return list, nil
}

// A ruleQuery asks for the use of a rule: that of its busiest keys, and of some more.
type ruleQuery struct {
	Named bool
	Rule  string
	Also  []string
}

type ruleState struct {
	All  flow.KeyUse
	Keys []flow.KeyUse
}

func (t *tenant) ruleState(q ruleQuery, now time.Time) (s ruleState) {
	backlog := t.backlog
	if q.Named {
		backlog = t.waiters.Backlog
	}
	s.All, s.Keys = backlog.KeyUses(now, q.Rule, shownKeys)
	for _, key := range q.Also {
		if len(s.Keys) < shownKeys && !slices.ContainsFunc(s.Keys, func(use flow.KeyUse) bool { return use.Key == key }) {
			s.Keys = append(s.Keys, backlog.Keys.Use(now, q.Rule, key))
		}
	}
	return s
}

func (e *Engine) ruleUse(org *directory.Org, named bool, rule string) (view client.LimitUse, err error) {
	// In memory, a key that is only held is only a hash.
	held, err := e.Store.HeldKeys(org.ID, named, rule, shownKeys)
	if err != nil {
		return view, err
	}
	f, err := e.consult(org, question{Rule: &ruleQuery{named, rule, held}}, viewPatience)
	if err != nil {
		return view, err
	}
	state := f.Rule
	view = client.LimitUse{KeyUse: viewKeyUse(state.All), Keys: []client.LimitKey{}}
	for _, use := range state.Keys {
		key := client.LimitKey{Key: use.Key, KeyUse: viewKeyUse(use)}
		if use.Holding > 0 {
			key.Holders, err = e.holders(org, named, flow.Claim{Rule: rule, Key: use.Key})
		}
		if err == nil && use.Lane != "" {
			key.Waiters, err = e.firstWaiters(org, named, use.Lane)
		}
		if err != nil {
			return view, err
		}
		view.Keys = append(view.Keys, key)
	}
	return view, nil
}

func viewKeyUse(use flow.KeyUse) client.KeyUse {
	return client.KeyUse{Used: use.Used, Holding: use.Holding, Waiting: use.Waiting, CurrentRate: spellRate(use.Rate), PausedUntil: optional(use.PausedUntil)}
}

func (e *Engine) holders(org *directory.Org, named bool, c flow.Claim) (ids []string, err error) {
	runs, err := e.Store.Holders(org.ID, named, c.Rule, c.Key, shownRuns)
	for _, run := range runs {
		ids = append(ids, e.Name(run))
	}
	return ids, err
}

func (e *Engine) firstWaiters(org *directory.Org, named bool, lane string) (ids []string, err error) {
	var waiters []*store.Waiter
	if named {
		waiters, err = e.Store.Waiters(org.ID, lane, 0, shownRuns)
	} else {
		for row, err := range e.Store.Lane(org.ID, lane, 0) {
			if err != nil {
				return nil, err
			}
			if waiters = append(waiters, &store.Waiter{Run: row.ID}); len(waiters) == shownRuns {
				break
			}
		}
	}
	for _, w := range waiters {
		ids = append(ids, e.Name(w.Run))
	}
	return slices.Compact(ids), err
}
