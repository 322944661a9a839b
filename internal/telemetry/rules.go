package telemetry

import (
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/flow"
)

// maxRules is how many of an org's named limits, and how many of its concurrency rules, get a label of their own.
const maxRules = 25

type ruleKind struct {
	org   int64
	named bool
}

// ruleUses returns the use of rules by their label, each over all its keys.
// Among more rules than places, only one that is in use gets a place.
func (m *Metrics) ruleUses(org *directory.Org, named bool, names []string) map[string]flow.KeyUse {
	if len(names) == 0 {
		return nil
	}
	kept, _ := m.rules.LoadOrStore(ruleKind{org.ID, named}, newRoster(maxRules))
	uses := map[string]flow.KeyUse{}
	for _, name := range names {
		use := m.engine.RuleTotal(org, named, name)
		if !kept.(*roster).admits(name, len(names) <= maxRules || use.Used+use.Holding+use.Waiting > 0) {
			sum := uses[others]
			name, use = others, flow.KeyUse{Holding: sum.Holding + use.Holding, Waiting: sum.Waiting + use.Waiting}
		}
		uses[name] = use
	}
	return uses
}

func (m *Metrics) writeLimits(r row, org *directory.Org) {
	for name, use := range m.ruleUses(org, true, slices.Sorted(maps.Keys(org.Limits))) {
		r := r.by("limit", name)
		r.gauge("limit_waiting_tasks", "Tasks that a named limit holds.", use.Waiting)
		r.gauge("limit_held_slots", "Slots of a named limit that are taken, over all its keys.", use.Holding)
		limit, listed := org.Limits[name]
		if !listed {
			continue
		}
		r.flag("limit_paused", "Whether an operator has paused the limit, or one of its keys.", limit.Paused || len(limit.PausedKeys) > 0)
		r.flag("limit_pushed_back", "Whether the service has asked callers to stay away, under any key.", use.PausedUntil.After(time.Now()))
		if limit.Concurrency > 0 {
			r.gauge("limit_slots_per_key", "The limit's concurrency.", limit.Concurrency)
		}
		if limit.Rate.Limit > 0 {
			r.measure("limit_sent_per_second", "The cost sent in the limit's last period, over all its keys.", float64(use.Used)/limit.Rate.Period.Seconds())
		}
		writeRate(r, "limit_rate_per_second", "The limit's rate for each key.", limit.Rate)
		writeRate(r, "limit_current_rate_per_second", "The lowest rate to which an adaptive limit has gone for any key now.", use.Rate)
	}
}

func (m *Metrics) writeConcurrency(r row, org *directory.Org) {
	rules := m.engine.Catalog.Rules(org.ID)
	for name, use := range m.ruleUses(org, false, slices.Sorted(maps.Keys(rules))) {
		r := r.by("rule", name)
		r.gauge("concurrency_waiting_runs", "Runs that a concurrency rule holds.", use.Waiting)
		r.gauge("concurrency_held_slots", "Slots of the rule that are taken, over all its keys.", use.Holding)
		if slots, listed := rules[name]; listed {
			r.gauge("concurrency_slots_per_key", "The rule's limit.", slots)
		}
	}
}
