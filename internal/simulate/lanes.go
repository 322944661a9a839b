package simulate

import (
	"sort"
	"time"

	"github.com/gammazero/deque"

	"github.com/weir/weir/internal/flow"
)

// A member is a run in a lane: it waits to start, or its next task for named limits.
type member struct {
	id int64
	*run
}

// lanes holds in memory what the engine keeps on disk. A run that has ended
// stays until a turn comes to it.
type lanes struct {
	*flow.Backlog
	members map[string]*deque.Deque[member]
	// take is the Take of the backlog or of the waiters.
	take   func(time.Time, flow.Turn) bool
	claims func(*run) []flow.Claim
	admit  func(*run)
}

func (l *lanes) add(now time.Time, lane flow.Lane, m member) {
	l.put(l.LaneFor(now, lane, l.claims(m.run)).Name(), m)
	l.Add(now, m.lane, m.id, 1)
}

func (l *lanes) put(lane string, m member) {
	q := l.members[lane]
	if m.lane = lane; q == nil {
		q = new(deque.Deque[member])
		l.members[lane] = q
	}
	if q.Len() == 0 || q.Back().id < m.id {
		q.PushBack(m)
	} else {
		q.Insert(sort.Search(q.Len(), func(i int) bool { return q.At(i).id > m.id }), m)
	}
}

func (l *lanes) takeTurns(now time.Time) {
	for turn, ok := l.Next(now); ok; turn, ok = l.Next(now) {
		next := l.read(now, turn)
		if next == 0 {
			delete(l.members, turn.Lane)
		}
		l.Took(now, turn, next)
	}
}

// read uses a turn, and returns the first member that is left, or 0.
func (l *lanes) read(now time.Time, turn flow.Turn) int64 {
	for q := l.members[turn.Lane]; q != nil && q.Len() > 0; {
		m := q.Front()
		if m.stage == ended {
			q.PopFront()
			continue
		}
		if turn.Room <= 0 || m.id >= turn.Before {
			return m.id
		}
		switch lane, refused := l.Sort(now, turn, m.id, l.claims(m.run)); {
		case refused && lane != turn.Lane:
			l.put(lane, q.PopFront())
		case refused || !l.take(now, turn):
			return m.id
		default:
			turn.Room--
			l.admit(q.PopFront().run)
		}
	}
	return 0
}
