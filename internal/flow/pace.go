package flow

import "time"

// A downstream that says "too many" and not for how long is left alone for a
// time that doubles between these.
const (
	firstBackoff   = time.Second
	longestBackoff = time.Minute
)

// A pace is the rate of one key, spread as a Limiter's is, and what the
// downstream has said about it. A grant holds a place in the windows until its
// call is sent, and counts from then. So the rate bounds the real calls, however
// long a commit or another limit delays them.
type pace struct {
	rate         Rate
	whole, tenth Window
	unsent       int64
	next         time.Time // of the even pace
	// eager says that calls are waiting, so moments lost to a late timer may be caught up.
	eager bool

	pausedUntil time.Time
	backoff     time.Duration
	adaptive    *adaptive
}

func (p *pace) set(now time.Time, limit Limit) {
	if p.rate != limit.Rate {
		p.rate, p.adaptive = limit.Rate, nil
		p.whole.Set(now, p.rate.whole())
		p.tenth.Set(now, p.rate.tenth())
		if soon := now.Add(p.rate.Interval()); p.next.After(soon) {
			p.next = soon
		}
	}
	if !limit.Adaptive || p.rate.Limit == 0 {
		p.adaptive = nil
	} else if p.adaptive == nil {
		p.adaptive = newAdaptive(p.rate)
	}
}

func (p *pace) interval() time.Duration {
	if p.adaptive != nil {
		return max(p.rate.Interval(), p.adaptive.interval())
	}
	return p.rate.Interval()
}

// opens is zero while grants that are not yet sent leave no room.
func (p *pace) opens(now time.Time, cost int64) time.Time {
	due := later(now, p.pausedUntil)
	if p.rate.Limit == 0 {
		return due
	}
	// A call that costs more than the spread allows has a tenth to itself.
	spread := min(cost, p.tenth.rate.Limit)
	if p.unsent+cost > p.rate.Limit || p.unsent+spread > p.tenth.rate.Limit {
		return time.Time{}
	}
	return later(later(due, p.next), later(p.whole.Nth(now, p.unsent+cost), p.tenth.Nth(now, p.unsent+spread)))
}

func (p *pace) room(now time.Time) int64 {
	behind := min(now.Sub(p.next), p.rate.Period/10)
	return min(p.tenth.Room(now)-p.unsent, 1+int64(behind/max(p.interval(), 1)))
}

func (p *pace) take(now time.Time, cost int64) {
	if lost := now.Sub(p.next); !p.eager || lost > p.rate.Period/10 {
		p.next, p.eager = now, false
	}
	p.next = p.next.Add(p.interval() * time.Duration(cost))
	p.unsent += cost
}

func (p *pace) count(g Grant) {
	p.whole.Add(g)
	p.tenth.Add(g)
}

func (p *pace) restore(now time.Time, g Grant) {
	g.At = now.Add(min(g.At.Sub(now), 0))
	p.count(g)
	p.next = later(p.next, g.At.Add(p.interval()*time.Duration(g.N)))
}

// quiet reports that its window is all that there is to remember.
func (p *pace) quiet(now time.Time) bool {
	stale := now.Sub(p.pausedUntil) > 10*longestBackoff
	return p.unsent == 0 && stale && (p.adaptive == nil || !p.adaptive.lowered() || now.Sub(p.adaptive.cutAt) > time.Hour)
}

// Memory is how long a grant of a rule must be stored, or 0 if the rule has no rate.
func (k *Keys) Memory(rule string) time.Duration {
	if r := k.rules[rule]; r != nil && r.Rate.Limit > 0 {
		return r.sent.Memory()
	}
	return 0
}

// Sent counts the call of a grant, at the moment that it was sent.
func (k *Keys) Sent(now time.Time, c Claim, at time.Time) {
	g := Grant{at, c.cost()}
	k.settle(now, c).count(g)
	k.rule(c.Rule).sent.Add(g)
}

// Unsent gives back a grant that has lapsed or is not wanted.
func (k *Keys) Unsent(now time.Time, c Claim) {
	p := k.settle(now, c)
	p.next = p.next.Add(-p.interval() * time.Duration(c.cost()))
}

func (k *Keys) settle(now time.Time, c Claim) *pace {
	key := k.rule(c.Rule).key(now, c.Key)
	key.paced(now).unsent -= c.cost()
	k.stir(key)
	return key.pace
}

// Restore counts a call that an earlier process stored.
func (k *Keys) Restore(now time.Time, c Claim, at time.Time) {
	r, g := k.rule(c.Rule), Grant{at, c.cost()}
	r.pace(now, c.Key).restore(now, g)
	r.sent.Restore(now, g, 0)
}

// Reserve holds the place of a grant that an earlier process made. Sent or Unsent must follow.
func (k *Keys) Reserve(now time.Time, c Claim) { k.rule(c.Rule).pace(now, c.Key).unsent += c.cost() }

// A Verdict is what a call's end says of the downstream.
type Verdict struct {
	Kind VerdictKind `cbor:"1,keyasint,omitempty"`
	// RetryAfter is for how long it asked callers to stay away, or 0.
	RetryAfter time.Duration `cbor:"2,keyasint,omitempty"`
}

// VerdictKind is the kind of a Verdict.
type VerdictKind uint8

// The verdicts.
const (
	Served     VerdictKind = iota
	Unwell                 // it timed out or is down
	PushedBack             // 429, or 503 with Retry-After
)

// Hear takes the verdict on a call that was sent at a time. If that has paused
// the key or made its pause longer, it returns until when.
func (k *Keys) Hear(now time.Time, c Claim, sent time.Time, v Verdict) (pausedUntil time.Time) {
	r := k.rule(c.Rule)
	if key := r.keys[c.Key]; v.Kind != PushedBack && !r.Adaptive && (key == nil || key.pace == nil) {
		return time.Time{}
	}
	p, pause := r.pace(now, c.Key), v.RetryAfter
	// Calls that were already under way say nothing new.
	news := !sent.Before(p.pausedUntil)
	switch {
	case p.adaptive != nil && v.Kind == Served:
		p.adaptive.served(now, c.cost())
	case p.adaptive != nil:
		p.adaptive.refused(now, sent)
		p.next, p.eager = later(p.next, now.Add(p.interval())), false
	case news && v.Kind == Served:
		p.backoff = 0
	case news && v.Kind == PushedBack && pause == 0:
		p.backoff = min(max(2*p.backoff, firstBackoff), longestBackoff)
		pause = p.backoff
	}
	if v.Kind != PushedBack || pause == 0 || !now.Add(pause).After(p.pausedUntil) {
		return time.Time{}
	}
	if p.pausedUntil, p.eager = now.Add(pause), false; p.adaptive != nil {
		p.adaptive.paused(pause)
	}
	return p.pausedUntil
}

// Pause puts back a pause that an earlier process stored.
func (k *Keys) Pause(now time.Time, c Claim, until time.Time) {
	p := k.rule(c.Rule).pace(now, c.Key)
	if p.pausedUntil = later(p.pausedUntil, now.Add(until.Sub(now))); p.adaptive != nil {
		p.adaptive.paused(until.Sub(now))
	}
}

// Paused reports whether an operator or the downstream has paused the key of a claim.
func (k *Keys) Paused(now time.Time, c Claim) bool {
	r := k.rules[c.Rule]
	if r == nil {
		return false
	}
	key := r.keys[c.Key]
	return r.Paused || r.paused[c.Key] || key != nil && key.pace != nil && key.pace.pausedUntil.After(now)
}
