package flow

import (
	"math"
	"time"
)

// Lookahead is how long before a permit is due its reservation is written. A
// reservation lasts twice as long. That is short because a crash counts all of
// it as used, and long enough to hide a slow commit.
const Lookahead = 125 * time.Millisecond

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
	stock   Grant // what the stored reservation has left
	spent   Grant // since the last checkpoint was made
	writing *Checkpoint
}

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
	if r.writing != nil || due.Sub(now) > Lookahead {
		return nil
	}
	block := int64(math.Ceil(float64(l.rate.Limit) * min(float64(2*Lookahead)/float64(l.rate.Period), 1)))
	if r.stock.N > block/2 && r.stock.At.Sub(due) > Lookahead {
		return nil
	}
	// The old stock is used while this is written, so the new one covers it too.
	r.writing = &Checkpoint{r.spent, Grant{later(due.Add(2*Lookahead), r.stock.At), max(block, r.stock.N)}}
	r.spent.N = 0
	return r.writing
}

// Stored reports whether the checkpoint from Reserve reached the disk.
func (l *Limiter) Stored(ok bool) {
	r := &l.reserve
	if ok {
		r.stock = Grant{r.writing.Reserved.At, r.writing.Reserved.N - r.spent.N}
	} else {
		r.spent.N += r.writing.Spent.N
	}
	r.writing = nil
}

// Release gives up the reservation at a clean stop, so that the next boot does
// not count it as used. No checkpoint may be in the course of being stored.
func (l *Limiter) Release() Checkpoint {
	last := Checkpoint{Spent: l.reserve.spent}
	l.reserve = reserve{}
	return last
}
