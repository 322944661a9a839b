package flow

import (
	"iter"
	"slices"
	"time"
)

// A key is one copy of a rule that has lanes waiting for it, or a pace.
type key struct {
	rule *rule
	name string
	// queues holds the parked lanes. Those with a loan are apart, since they may go while the others cannot.
	queues []*keyQueue
	lanes  int // parked here, or woken from here and not yet passed on
	// need is the cost of a member that was refused. The key stays shut until
	// that fits, or cheap calls would starve a costly one.
	need int64
	pace *pace

	due     time.Time
	at      place[*key]
	stirred bool
}

// anyLoan is never lent. Its queue has the borrowers that a rate or a pause holds
// up, which would all wake for each grant if they waited apart.
const anyLoan = -1

type keyQueue struct {
	loan  int64
	lanes ranking[*lane]
}

func (k *key) place() *place[*key]    { return &k.at }
func (k *key) before(other *key) bool { return k.due.Before(other.due) }

func (r *rule) key(now time.Time, name string) *key {
	k := r.find(now, name)
	if k == nil {
		k = r.newKey(now, name)
	}
	return k
}

func (k *Keys) park(now time.Time, l *lane, c Claim) {
	key := k.rule(c.Rule).key(now, c.Key)
	if c.Loan != 0 && !k.opens(now, Claim{Rule: c.Rule, Key: c.Key, Loan: anyLoan}).Equal(now) {
		c.Loan = anyLoan
	}
	i := slices.IndexFunc(key.queues, func(q *keyQueue) bool { return q.loan == c.Loan })
	if i < 0 {
		i, key.queues = len(key.queues), append(key.queues, &keyQueue{loan: c.Loan})
	}
	key.queues[i].lanes.put(l)
	key.lanes++
	if l.key = key; key.pace != nil {
		key.pace.eager = true
	}
	k.stir(key)
}

// waking reports whether a key has opened since it last looked for a scout. A
// turn under way knows nothing of the lanes that are parked there.
func (k *Keys) waking(now time.Time, c Claim) bool {
	key := k.rule(c.Rule).keys[c.Key]
	return key != nil && key.lanes > 0 && (key.stirred || key.at.in != nil && !key.due.After(now))
}

func (k *Keys) insist(now time.Time, c Claim) {
	if c.cost() > 1 {
		key := k.rule(c.Rule).key(now, c.Key)
		key.need = max(key.need, c.cost())
	}
}

func (k *Keys) stir(key *key) {
	if !key.stirred && (key.lanes > 0 || key.pace == nil) {
		key.stirred, k.stirred = true, append(k.stirred, key)
	}
}

// due returns when time next opens a key that has lanes, or zero.
func (k *Keys) due() time.Time {
	if first := k.timers.first(); first != nil {
		return first.due
	}
	return time.Time{}
}

// scouts yields the first lane of each queue that has opened. The caller puts
// it elsewhere, and may stir keys meanwhile.
func (k *Keys) scouts(now time.Time) iter.Seq[*lane] {
	return func(yield func(*lane) bool) {
		for len(k.timers) > 0 && !k.timers[0].due.After(now) {
			k.stir(k.timers[0])
			unrank(k.timers[0])
		}
		for len(k.stirred) > 0 {
			last := len(k.stirred) - 1
			key := k.stirred[last]
			k.stirred[last] = nil
			k.stirred, key.stirred = k.stirred[:last], false
			for _, l := range k.open(now, key) {
				yield(l)
			}
		}
	}
}

func (k *Keys) open(now time.Time, key *key) (scouts []*lane) {
	unrank(key)
	key.due = time.Time{}
	key.queues = slices.DeleteFunc(key.queues, func(q *keyQueue) bool { return len(q.lanes) == 0 })
	for _, q := range key.queues {
		switch due := k.opens(now, Claim{Rule: key.rule.name, Key: key.name, Loan: q.loan}); {
		case due.Equal(now):
			scouts = append(scouts, q.lanes[0])
		case !due.IsZero() && (key.due.IsZero() || due.Before(key.due)):
			key.due = due
		}
	}
	if len(scouts) > 0 || key.lanes == 0 {
		key.need = 0
	}
	if !key.due.IsZero() {
		k.timers.put(key)
	}
	if key.lanes == 0 && key.pace == nil && key.rule.keys[key.name] == key {
		delete(key.rule.keys, key.name)
	}
	return scouts
}
