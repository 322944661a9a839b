package flow

import (
	"math"
	"time"
)

// A Turn is a lane's right to admit up to Room runs, numbered From or above and
// below Before, where another lane has one that goes first.
type Turn struct {
	Lane, Source       string
	From, Before, Room int64
}

// Ready reports whether Next may give a turn. There is one turn at a time.
func (b *Backlog) Ready(now time.Time) bool {
	for len(b.parked) > 0 && !b.parked[0].due.After(now) {
		b.queue(now, b.parked[0].source)
	}
	b.wake(now)
	return !b.reading && b.mayGo() > 0 && b.room(now) > 0
}

// Next gives the turn to the lane whose head ranks first. While sources compete
// for the org's quota, those of one priority take turns. The caller answers with Took.
func (b *Backlog) Next(now time.Time) (Turn, bool) {
	for b.Ready(now) {
		contended := b.waiting-b.aside-b.admitted > b.room(now)
		st := b.leader(contended, 0)
		if c := &b.classes[st.priority]; len(c.rounds[c.round]) == 0 {
			c.round = 1 - c.round
		}
		l := st.open[0]
		if b.park(now, l) {
			b.queue(now, st.source)
			continue
		}
		// The lane behind it at its key is a rival too.
		unrank(l)
		b.passOn(l)
		b.wake(now)
		unrank(st)
		l.unread, b.reading, b.taking = false, true, l
		return b.bound(now, l, contended), true
	}
	return Turn{}, false
}

// leader returns the stream that goes next, of all priorities but one.
func (b *Backlog) leader(contended bool, except int) (leader *stream) {
	for priority := range b.classes {
		st := b.classes[priority].next(contended)
		if st != nil && priority != except && (leader == nil || b.Rank(priority, st.from) <= b.Rank(leader.priority, leader.from)) {
			leader = st
		}
	}
	return leader
}

// bound ends a lane's turn where its rivals' would begin.
func (b *Backlog) bound(now time.Time, l *lane, contended bool) Turn {
	st := l.stream
	turn := Turn{l.name, st.name, l.from, math.MaxInt64, min(b.room(now), st.room(now))}
	if len(st.open) > 0 {
		turn.Before = st.open[0].from
	}
	for _, rivals := range b.classes[st.priority].rounds {
		switch {
		case len(rivals) == 0:
		case contended:
			turn.Room = 1
		default:
			turn.Before = min(turn.Before, rivals[0].from)
		}
	}
	if rival := b.leader(contended, st.priority); rival != nil {
		turn.Before = min(turn.Before, b.Rank(rival.priority, rival.from)+l.from-l.rank)
	}
	turn.Before = max(turn.Before, turn.From+1)
	for _, c := range l.claims {
		turn.Room = min(turn.Room, b.Keys.room(now, c))
	}
	return turn
}

// Sort looks at the claims of a turn's next member. If a key refuses, it returns
// the lane in which the member must wait. If that is its own, the turn is over.
// Otherwise it has moved there, which the caller stores before the next turn.
func (b *Backlog) Sort(now time.Time, turn Turn, member int64, claims []Claim) (lane string, refused bool) {
	if len(claims) == 0 {
		return "", false
	}
	own := ParseLane(turn.Lane)
	for _, c := range claims {
		next, other := own.With(c)
		switch open := b.Keys.opens(now, c).Equal(now); {
		case open && other && b.Keys.waking(now, c):
			return turn.Lane, true
		case !open && other:
			lane = next.Name()
			b.Remove(turn.Lane)
			b.Add(now, lane, member, 1)
			return lane, true
		case !open:
			b.Keys.insist(now, c)
			return turn.Lane, true
		}
	}
	return "", false
}

// Take admits one run of a turn, unless since Next the quotas have been lowered,
// the lane's runs have left, or an older one has been withdrawn or offered.
func (b *Backlog) Take(now time.Time, turn Turn) bool {
	l := b.taking
	if l == nil || l.stream.queued() == 0 || l.unread && l.from < turn.From || min(b.room(now), l.stream.room(now)) <= 0 {
		return false
	}
	b.hold(l.stream.source, 1)
	l.resize(-1)
	return true
}

// Took ends a turn. Next is the lane's oldest run that was not taken or moved, or 0.
func (b *Backlog) Took(now time.Time, turn Turn, next int64) {
	b.reading, b.taking = false, nil
	switch l := b.lanes[turn.Lane]; {
	case l == nil:
	case next != 0:
		b.rewind(now, l, next)
	case !l.unread:
		b.drop(l)
	}
	if s := b.sources[turn.Source]; s != nil {
		b.queue(now, s)
	}
}
