package flow

import "time"

// A lane is a Lane that has stored members. It is among its stream's open lanes,
// parked at a key, or has the turn.
//
// A key that opens wakes only its first parked lane, as a scout. When that lane
// gets its turn, or turns out not to be able to use it, the key wakes the next.
// So freeing a slot costs the same however many wait for it.
type lane struct {
	name   string
	stream *stream
	claims []Claim
	// size counts its members, for display. It can be off after a race, until the lane is read to its end.
	size int64

	// unread says that members from the number from on are stored and not admitted.
	unread     bool
	from, rank int64
	newest     int64
	at         place[*lane]
	index      int  // in its source's lanes
	key        *key // where it is parked, or which woke it
}

func (l *lane) place() *place[*lane]    { return &l.at }
func (l *lane) before(other *lane) bool { return l.rank < other.rank }

func (l *lane) resize(n int64) {
	n = max(n, -l.size)
	l.size, l.stream.size = l.size+n, l.stream.size+n
}

// Rank orders runs of different priorities: the lowest goes first. Each level of
// priority is worth a fixed head start, so waiting ages a run upward and yet no
// two runs ever change places.
func (b *Backlog) Rank(priority int, run int64) int64 {
	return run - int64(Lane{Priority: priority}.priority()-DefaultPriority)*b.Ageing
}

// Offer says that a run is stored in a lane and waits to be admitted.
func (b *Backlog) Offer(now time.Time, lane string, run int64) { b.Add(now, lane, run, 0) }

// Add is Offer for the oldest of n runs that are new to the lane.
func (b *Backlog) Add(now time.Time, name string, run, n int64) {
	l := b.lanes[name]
	if l == nil {
		s := b.sources[SourceOf(name)]
		if s == nil || s.waiting == 0 {
			return
		}
		spec := ParseLane(name)
		l = &lane{name: name, stream: s.stream(spec.Priority), claims: spec.Claims, index: len(s.lanes)}
		s.lanes, b.lanes[name] = append(s.lanes, l), l
	}
	l.resize(n)
	l.newest = max(l.newest, run+n-1)
	b.rewind(now, l, run)
}

func (b *Backlog) rewind(now time.Time, l *lane, run int64) {
	if l.unread && run >= l.from {
		return
	}
	l.unread, l.from, l.rank = true, run, b.Rank(l.stream.priority, run)
	switch {
	case l.at.in != nil:
		if rerank(l); l.key != nil {
			b.Keys.stir(l.key)
		}
	case !b.park(now, l):
		l.stream.open.put(l)
	}
	b.queue(now, l.stream.source)
}

// park puts a lane at the first of its keys that refuses, if one does.
func (b *Backlog) park(now time.Time, l *lane) bool {
	c, refused := b.Keys.Refusal(now, l.claims)
	if refused {
		b.passOn(l)
		b.Keys.park(now, l, c)
	}
	return refused
}

// wake opens the lanes that keys let go.
func (b *Backlog) wake(now time.Time) {
	for l := range b.Keys.scouts(now) {
		s := l.stream.source
		if s.scouts == nil {
			s.scouts = map[*lane]struct{}{}
		}
		s.scouts[l] = struct{}{}
		l.stream.open.put(l)
		b.queue(now, s)
	}
}

// passOn has the key that a lane came from look for another.
func (b *Backlog) passOn(l *lane) {
	if l.key != nil {
		b.Keys.stir(l.key) // while the lane still counts, so that the key's timer goes with it
		l.key.lanes--
		l.key = nil
		delete(l.stream.scouts, l)
	}
}

func (b *Backlog) drop(l *lane) {
	unrank(l)
	b.passOn(l)
	l.resize(-l.size)
	s := l.stream.source
	last := len(s.lanes) - 1
	s.lanes[l.index], s.lanes[last].index = s.lanes[last], l.index
	s.lanes[last] = nil
	s.lanes = s.lanes[:last]
	if delete(b.lanes, l.name); b.taking == l {
		b.taking = nil
	}
}

// Remove says that a member has left a lane other than through a turn.
func (b *Backlog) Remove(lane string) {
	if l := b.lanes[lane]; l != nil {
		if l.resize(-1); l.key != nil && l.key.need > 0 {
			l.key.need = 0 // the costly one may be the one that has gone
			b.Keys.stir(l.key)
		}
	}
}

// LaneSize counts a lane's members.
func (b *Backlog) LaneSize(lane string) int64 {
	if l := b.lanes[lane]; l != nil {
		return l.size
	}
	return 0
}

// LaneFor returns the lane in which a newcomer with some claims is least likely
// to have to move: that of the claims which have no key or are taken up.
func (b *Backlog) LaneFor(now time.Time, l Lane, claims []Claim) Lane {
	for _, c := range claims {
		if c.Key == "" || !b.Keys.opens(now, c).Equal(now) {
			l, _ = l.With(c)
		}
	}
	return l
}
