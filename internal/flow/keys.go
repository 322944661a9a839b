package flow

import (
	"hash/maphash"
	"math"
	"time"
)

// Keys holds some rules, and what is taken of each of their keys. It answers
// "is there room"; the Backlog that it belongs to answers "who is next".
//
// A key that is only held is a hash and a count, so a million of them take a few
// tens of MiB. Two keys with one hash would share a limit, never exceed it.
// The zero value has no rules, and a rule that is not set allows everything.
type Keys struct {
	rules   map[string]*rule
	timers  ranking[*key] // those with parked lanes that time will open
	stirred []*key        // those that may have opened
}

type rule struct {
	Limit
	name   string
	paused map[string]bool

	held    map[uint64]int64 // by key
	holding int64
	// sharers counts the holders of a slot beyond the first.
	sharers map[slot]int64
	lent    map[int64]bool

	keys map[string]*key
	rest rest
	sent Window // by all keys, for display
}

type slot struct {
	key uint64
	id  int64
}

var seed = maphash.MakeSeed()

func hash(key string) uint64 { return maphash.String(seed, key) }

func (k *Keys) rule(name string) *rule {
	r := k.rules[name]
	if r == nil {
		if k.rules == nil {
			k.rules = map[string]*rule{}
		}
		r = &rule{name: name, held: map[uint64]int64{}, sharers: map[slot]int64{}, lent: map[int64]bool{}, keys: map[string]*key{}}
		k.rules[name] = r
	}
	return r
}

// Set replaces all the limits, for what waits too. What is held stays held. It
// reports whether any has changed.
func (k *Keys) Set(now time.Time, limits map[string]Limit) (changed bool) {
	for name := range limits {
		k.rule(name)
	}
	for name, r := range k.rules {
		limit := limits[name]
		if limit.equal(r.Limit) {
			continue
		}
		changed, r.Limit, r.paused = true, limit, map[string]bool{}
		for _, key := range limit.PausedKeys {
			r.paused[key] = true
		}
		r.sent.Set(now, limit.Rate.whole())
		for _, key := range r.keys {
			if key.need = 0; key.pace != nil {
				key.pace.set(now, limit)
			}
			k.stir(key)
		}
	}
	return changed
}

func (r *rule) hasSlot(key string, cost int64) bool {
	return r.Concurrency == 0 || r.held[hash(key)]+r.size(cost) <= r.Concurrency
}

func (r *rule) mayBorrow(c Claim) bool { return c.Loan != 0 && !r.lent[c.Loan] }

// opens returns the first moment from now on at which a claim can be met, or
// zero if that takes more than time.
func (k *Keys) opens(now time.Time, c Claim) time.Time {
	r := k.rules[c.Rule]
	if r == nil {
		return now
	}
	key, cost := r.find(now, c.Key), c.cost()
	if key != nil {
		cost = max(cost, key.need)
	}
	switch cost = min(cost, r.Most()); {
	case r.Paused || r.paused[c.Key] || !r.mayBorrow(c) && !r.hasSlot(c.Key, cost):
		return time.Time{}
	case key == nil || key.pace == nil:
		return now
	}
	return key.pace.opens(now, cost)
}

// Refusal returns the first of some claims that cannot be met now, if there is one.
func (k *Keys) Refusal(now time.Time, claims []Claim) (Claim, bool) {
	for _, c := range claims {
		if !k.opens(now, c).Equal(now) {
			return c, true
		}
	}
	return Claim{}, false
}

// room bounds how many claims like this one could be met now, so that a turn reads no more.
func (k *Keys) room(now time.Time, c Claim) int64 {
	room, r := int64(math.MaxInt64), k.rules[c.Rule]
	if r == nil {
		return room
	}
	if r.Concurrency > 0 {
		room = r.Concurrency - r.held[hash(c.Key)]
	}
	if r.Rate.Limit > 0 {
		room = min(room, r.pace(now, c.Key).room(now))
	}
	return max(room, 1)
}

// Take meets claims that have no Refusal, all together. The slots get the name
// that is given. It returns the claims whose rules have a rate, for each of which
// the caller must follow with Sent or Unsent.
func (k *Keys) Take(now time.Time, claims []Claim, slot int64) (holds []Hold, paced []Claim) {
	for _, c := range claims {
		r := k.rule(c.Rule)
		h := Hold{Rule: c.Rule, Key: c.Key, Slot: slot, Size: r.size(c.cost())}
		if r.mayBorrow(c) {
			h.Slot, h.Kind, h.Size = c.Loan, Borrowed, 0
		}
		k.Hold(h)
		if holds = append(holds, h); r.Rate.Limit > 0 {
			r.pace(now, c.Key).take(now, c.cost())
			paced = append(paced, c)
		}
	}
	return holds, paced
}

// Hold counts a hold without asking: one that is stored, or a share in a slot that is taken.
func (k *Keys) Hold(h Hold) {
	switch r, key := k.rule(h.Rule), hash(h.Key); h.Kind {
	case Borrowed:
		r.lent[h.Slot] = true
	case Shared:
		r.sharers[slot{key, h.Slot}]++
	default:
		r.held[key] += h.Size
		r.holding += h.Size
	}
}

// Free undoes a hold.
func (k *Keys) Free(h Hold) {
	r := k.rule(h.Rule)
	if s := (slot{hash(h.Key), h.Slot}); h.Kind == Borrowed {
		delete(r.lent, h.Slot)
	} else if r.sharers[s] > 0 {
		subtract(r.sharers, s, 1)
	} else {
		subtract(r.held, s.key, h.Size)
		r.holding -= h.Size
	}
	if key := r.keys[h.Key]; key != nil {
		k.stir(key)
	}
}

func subtract[K comparable](counts map[K]int64, key K, n int64) {
	if counts[key] -= n; counts[key] <= 0 {
		delete(counts, key)
	}
}
