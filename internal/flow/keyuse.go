package flow

import (
	"cmp"
	"slices"
	"time"
)

// A KeyUse is the state of one key of a rule, or of all together.
type KeyUse struct {
	Key                    string
	Used, Holding, Waiting int64
	// Rate is the limit's, or what an adaptive one has lowered it to.
	Rate        Rate
	PausedUntil time.Time
	// Lane is the first that waits for the key, or empty.
	Lane string
}

// Use returns the state of one key.
func (k *Keys) Use(now time.Time, rule, name string) KeyUse {
	r := k.rule(rule)
	use := KeyUse{Key: name, Holding: r.held[hash(name)], Rate: r.Rate}
	key := r.find(now, name)
	if key == nil {
		return use
	}
	for _, q := range key.queues {
		for _, l := range q.lanes {
			use.Waiting, use.Lane = use.Waiting+l.size, cmp.Or(use.Lane, l.name)
		}
	}
	if p := key.pace; p != nil {
		if use.Used = p.whole.Used(now); p.pausedUntil.After(now) {
			use.PausedUntil = p.pausedUntil
		}
		if p.adaptive != nil && p.adaptive.lowered() {
			use.Rate.Limit = max(1, int64(r.Rate.Period/p.adaptive.interval()))
		}
	}
	return use
}

// keySample bounds the work of KeyUses. Among more keys than that it scales up what it finds.
const keySample = 10_000

// KeyUses returns a rule's use in all, and that of the busiest of its keys that have waiters or a rate.
func (b *Backlog) KeyUses(now time.Time, rule string, most int) (all KeyUse, keys []KeyUse) {
	r := b.Keys.rule(rule)
	all = KeyUse{Holding: r.holding, Used: r.sent.Used(now), Rate: r.Rate}
	// Lanes that a key has just let go are still waiting.
	woken := map[string]int64{}
	for _, l := range b.unparked() {
		if i := slices.IndexFunc(l.claims, func(c Claim) bool { return c.Rule == rule }); i >= 0 {
			woken[l.claims[i].Key] += l.size
		}
	}
	seen := 0
	for name := range r.keys {
		if seen == keySample {
			break
		}
		seen++
		use := b.Keys.Use(now, rule, name)
		all.Waiting, all.PausedUntil, all.Rate.Limit = all.Waiting+use.Waiting, later(all.PausedUntil, use.PausedUntil), min(all.Rate.Limit, use.Rate.Limit)
		if use.Waiting += woken[name]; use.Used+use.Holding+use.Waiting > 0 || !use.PausedUntil.IsZero() {
			keys = append(keys, use)
		}
	}
	all.Waiting = all.Waiting * int64(len(r.keys)) / int64(max(seen, 1))
	for _, n := range woken {
		all.Waiting += n
	}
	slices.SortFunc(keys, func(a, b KeyUse) int {
		return cmp.Or(cmp.Compare(b.Waiting, a.Waiting), cmp.Compare(b.Used+b.Holding, a.Used+a.Holding), cmp.Compare(a.Key, b.Key))
	})
	return all, keys[:min(most, len(keys))]
}

// unparked returns some of the lanes that are next in their streams.
func (b *Backlog) unparked() (lanes []*lane) {
	if b.taking != nil && b.taking.at.in == nil {
		lanes = append(lanes, b.taking)
	}
	for i := range b.classes {
		for _, round := range b.classes[i].rounds {
			for _, st := range round[:min(len(round), 16)] {
				lanes = append(lanes, st.open[:min(len(st.open), 16)]...)
			}
		}
	}
	return lanes
}

// Limit returns that of a rule.
func (k *Keys) Limit(rule string) Limit { return k.rule(rule).Limit }

// Blocked returns the claim that holds up the member in a position of a lane, and
// whether its slots are all taken. The time is when its rate or its pause will
// let that member go, or zero where those do not decide.
func (k *Keys) Blocked(now time.Time, claims []Claim, position int64) (c Claim, at time.Time, full bool) {
	c, refused := k.Refusal(now, claims)
	if !refused {
		c = claims[0] // it is between two grants
	}
	r := k.rule(c.Rule)
	key, full := r.find(now, c.Key), !r.mayBorrow(c) && !r.hasSlot(c.Key, c.cost())
	if key == nil || key.pace == nil || r.Paused || r.paused[c.Key] || full {
		return c, at, full
	}
	at = later(now, key.pace.opens(now, min(c.cost(), r.Most())))
	if r.Rate.Limit > 0 {
		at = at.Add(time.Duration(min(float64(position-1)*float64(c.cost())*float64(key.pace.interval()), 1<<62)))
	}
	return c, at, false
}
