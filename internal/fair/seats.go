package fair

import (
	"cmp"
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/gammazero/deque"

	"github.com/weir/weir/internal/flow"
)

// Seats is a Pool for work that may last. Turns do not help a party while
// another sits on every place, so it has spare seats besides the common ones,
// which go only to parties that hold none.
type Seats struct {
	mu            sync.Mutex
	common, spare int // free
	// held counts each party's seats. A Pool has no use for it and leaves it nil.
	held map[int64]int
	// lines is dropped whenever nobody waits.
	lines map[int64]*line
	// turns and unseated list a line at most once, and may be out of date about it.
	turns    flow.Turns[*line]
	unseated deque.Deque[*line]
}

// A Seat is one party's place.
type Seat struct {
	party int64
	spare bool
}

type line struct {
	party               int64
	waiters             list.List // of waiter, earliest first
	queue               flow.Queue[*line]
	inTurns, inUnseated bool
}

type waiter struct {
	granted chan Seat
	since   time.Time
}

// insert searches from the nearer end: waiters are mostly newcomers or the oldest come back.
func (l *line) insert(w waiter) *list.Element {
	since := func(e *list.Element) time.Time { return e.Value.(waiter).since }
	at := l.waiters.Front()
	if back := l.waiters.Back(); at != nil && w.since.Sub(since(at)) >= since(back).Sub(w.since) {
		for at = nil; back != nil && since(back).After(w.since); back = back.Prev() {
			at = back
		}
	}
	for at != nil && !since(at).After(w.since) {
		at = at.Next()
	}
	if at == nil {
		return l.waiters.PushBack(w)
	}
	return l.waiters.InsertBefore(w, at)
}

// NewSeats returns so many common and spare seats.
func NewSeats(common, spare int) *Seats {
	return &Seats{common: common, spare: spare, held: map[int64]int{}}
}

// Take waits for a seat, or fails when ctx ends.
func (s *Seats) Take(ctx context.Context, party Party) (Seat, error) {
	s.mu.Lock()
	if s.common > 0 {
		defer s.mu.Unlock()
		return s.occupy(Seat{party: party.ID}), nil
	}
	l := s.lineOf(party)
	granted := make(chan Seat, 1)
	waiter := l.insert(waiter{granted, cmp.Or(party.Since, time.Now())})
	s.enlist(l)
	s.serve()
	s.mu.Unlock()

	select {
	case seat := <-granted:
		return seat, nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case seat := <-granted:
		s.vacate(seat)
	default:
		l.waiters.Remove(waiter)
	}
	return Seat{}, context.Cause(ctx)
}

// Leave gives a seat back.
func (s *Seats) Leave(seat Seat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.vacate(seat)
}

func (s *Seats) lineOf(party Party) *line {
	if s.lines == nil {
		s.lines = map[int64]*line{}
	}
	l := s.lines[party.ID]
	if l == nil {
		l = &line{party: party.ID}
		s.lines[party.ID] = l
	}
	l.queue.Weight = party.Weight
	return l
}

// enlist puts a line that has waiters down for the seats that it may get.
func (s *Seats) enlist(l *line) {
	if l == nil || l.waiters.Len() == 0 {
		return
	}
	if !l.inTurns {
		l.inTurns = true
		s.turns.Push(&l.queue, l)
	}
	if !l.inUnseated && s.held != nil && s.held[l.party] == 0 {
		l.inUnseated = true
		s.unseated.PushBack(l)
	}
}

// serve hands free seats to waiters.
func (s *Seats) serve() {
	for s.common > 0 && s.turns.Len() > 0 {
		l := s.turns.Peek()
		if l.inTurns = false; l.waiters.Len() == 0 {
			s.turns.Drop()
		} else {
			s.grant(s.turns.Pop(), false)
		}
	}
	for s.spare > 0 && s.unseated.Len() > 0 {
		l := s.unseated.PopFront()
		if l.inUnseated = false; l.waiters.Len() > 0 && s.held[l.party] == 0 {
			s.grant(l, true)
		}
	}
	if s.common > 0 && s.lines != nil {
		s.lines, s.unseated = nil, deque.Deque[*line]{}
	}
}

func (s *Seats) grant(l *line, spare bool) {
	l.waiters.Remove(l.waiters.Front()).(waiter).granted <- s.occupy(Seat{l.party, spare})
	s.enlist(l)
}

func (s *Seats) occupy(seat Seat) Seat {
	s.count(seat, 1)
	return seat
}

func (s *Seats) vacate(seat Seat) {
	s.count(seat, -1)
	s.enlist(s.lines[seat.party])
	s.serve()
}

func (s *Seats) count(seat Seat, taken int) {
	if seat.spare {
		s.spare -= taken
	} else {
		s.common -= taken
	}
	if s.held == nil {
		return
	}
	if s.held[seat.party] += taken; s.held[seat.party] == 0 {
		delete(s.held, seat.party)
	}
}
