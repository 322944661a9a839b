package flow

import (
	"math"
	"time"
)

// Lookahead is how long before a permit is due its reservation is written. A
// reservation lasts twice as long. That is short because a crash counts all of
// it as used, and long enough to hide a commit on a healthy disk.
const Lookahead = 125 * time.Millisecond

// longestLead bounds how far slow commits stretch the lookahead.
const longestLead = time.Minute

// A Checkpoint is one write to a limiter's ledger.
type Checkpoint struct {
	// Spent is added to the ledger: what was granted since the last checkpoint.
	Spent Grant
	// Reserved replaces the last reservation: from this checkpoint on, at most
	// N more permits are used, none after At.
	Reserved Grant
}

// A reserve keeps permits behind what is on disk, with a few writes a second
// rather than one for each permit.
type reserve struct {
	stock Grant // what the stored reservation has left
	spent Grant // since the last checkpoint was made

	writing bool
	last    Checkpoint
	made    time.Time // when last was
	landed  bool      // last is stored, and how long that took is yet to be measured
	// lead replaces Lookahead while commits are slow. Otherwise each
	// reservation would lapse before it was stored, and nothing would start.
	lead time.Duration
}

func (r *reserve) measure(now time.Time) {
	if r.landed {
		r.landed, r.lead = false, min(max(now.Sub(r.made)*3/2, r.lead/2), longestLead)
	}
}

func (r *reserve) void() { r.stock.N, r.last.Reserved.N = 0, 0 }

func (r *reserve) take(now time.Time) bool {
	if r.stock.N <= 0 || now.After(r.stock.At) {
		return false
	}
	r.stock.N--
	r.spent = Grant{now, r.spent.N + 1}
	return true
}

// Reserve is called while work waits for a permit. If it returns a checkpoint,
// the caller stores that and then calls Stored. The rate must be on.
func (l *Limiter) Reserve(now time.Time) *Checkpoint {
	r, due := &l.reserve, l.Due(now)
	r.measure(now)
	lead := max(r.lead, Lookahead)
	if r.writing || due.Sub(now) > lead {
		return nil
	}
	block := int64(math.Ceil(float64(l.rate.Limit) * float64(2*lead) / float64(l.rate.Period)))
	if r.stock.N > block/2 && r.stock.At.Sub(due) > lead {
		return nil
	}
	// The old stock is used while this is written, so the new one must cover it.
	r.stock.N = min(r.stock.N, block)
	next := Checkpoint{r.spent, Grant{later(due.Add(2*lead), r.stock.At), block}}
	r.writing, r.last, r.made, r.spent.N = true, next, now, 0
	return new(next)
}

// Stored reports whether the checkpoint from Reserve reached the disk.
func (l *Limiter) Stored(ok bool) {
	r := &l.reserve
	if ok {
		r.stock = Grant{r.last.Reserved.At, r.last.Reserved.N - r.spent.N}
	} else {
		r.spent.N += r.last.Spent.N
	}
	r.writing, r.landed = false, ok
}

// Release gives up the reservation at a clean stop, so that the next boot does
// not count it as used. No checkpoint may be in the course of being stored.
func (l *Limiter) Release() Checkpoint {
	last := Checkpoint{Spent: l.reserve.spent}
	l.reserve = reserve{}
	return last
}
