package flow

import "time"

// A source is the runs from one place that have not started, and their window.
type source struct {
	name     string
	waiting  int64 // admitted ones included
	admitted int64
	places   int64 // the place given to the newest run
	window   Window
	idle     bool // listed to be forgotten

	streams []*stream
	lanes   []*lane
	scouts  map[*lane]struct{}
}

func (s *source) room(now time.Time) int64 { return s.window.Room(now) - s.admitted }

// queued counts the runs that are not admitted. A nil source has none.
func (s *source) queued() int64 {
	if s == nil {
		return 0
	}
	return s.waiting - s.admitted
}

// A stream is a source's lanes of one priority. While any of them is open it is
// in a round, or parked until its source's window opens, or waits for admitted
// runs to start.
type stream struct {
	*source
	priority int
	open     ranking[*lane] // not known to be held by a key
	size     int64

	from int64     // that of its first open lane
	due  time.Time // while parked
	at   place[*stream]
}

func (s *stream) place() *place[*stream] { return &s.at }

func (s *stream) before(other *stream) bool {
	if c := s.due.Compare(other.due); c != 0 {
		return c < 0
	}
	return s.from < other.from
}

func (s *source) stream(priority int) *stream {
	for _, st := range s.streams {
		if st.priority == priority {
			return st
		}
	}
	st := &stream{source: s, priority: priority}
	s.streams = append(s.streams, st)
	return st
}

// A class is the streams of one priority that may go. They are in this round or
// the next, and only ever join the next. So a round ends however many sources
// come and go, and none starves.
type class struct {
	rounds [2]ranking[*stream]
	round  int
}

// next returns the stream with the oldest head or, while sources compete, the one whose turn it is.
func (c *class) next(contended bool) *stream {
	s, other := c.rounds[c.round].first(), c.rounds[1-c.round].first()
	if s == nil || !contended && other != nil && other.from < s.from {
		return other
	}
	return s
}

// queue puts a source's streams where its window says. One that may go and
// already has a place in a round stays in that round.
func (b *Backlog) queue(now time.Time, s *source) {
	open := s.room(now) > 0
	for _, st := range s.streams {
		c := &b.classes[st.priority]
		target := &c.rounds[1-c.round]
		if c.rounds[c.round].has(st) {
			target = &c.rounds[c.round]
		}
		if unrank(st); len(st.open) == 0 {
			continue
		}
		switch st.from, st.due = st.open[0].from, (time.Time{}); {
		case open:
			target.put(st)
		case s.admitted < b.quotas.PerSource.Limit:
			st.due = s.window.Nth(now, s.admitted+1)
			b.parked.put(st)
		}
	}
	if !open {
		for l := range s.scouts {
			b.passOn(l)
		}
	}
}

// mayGo counts the streams that their sources' windows do not hold.
func (b *Backlog) mayGo() (n int64) {
	for i := range b.classes {
		n += int64(len(b.classes[i].rounds[0]) + len(b.classes[i].rounds[1]))
	}
	return n
}

func (b *Backlog) room(now time.Time) int64 { return b.runs.Room(now) - b.admitted }

func (b *Backlog) hold(s *source, n int64) { s.admitted, b.admitted = s.admitted+n, b.admitted+n }

func (b *Backlog) count(s *source, n int64) {
	if s.waiting == 0 {
		b.busySources++
	}
	if s.waiting, b.waiting = s.waiting+n, b.waiting+n; s.waiting == 0 {
		b.busySources--
	}
}

func (b *Backlog) source(now time.Time, name string) *source {
	s := b.sources[name]
	if s == nil {
		b.sweep(now)
		s = &source{name: name, window: Window{memory: b.sourceMemory}}
		s.window.Set(now, b.quotas.PerSource)
		b.sources[name] = s
	}
	return s
}

func (b *Backlog) retire(s *source) {
	if !s.idle {
		s.idle = true
		b.idle.PushBack(s)
	}
}

// sweep looks at two idle sources for each new one, and forgets those whose
// window is empty. Forgetting any other would refill it.
func (b *Backlog) sweep(now time.Time) {
	for range min(2, b.idle.Len()) {
		s := b.idle.PopFront()
		switch s.idle = false; {
		case s.waiting > 0:
		case s.window.empty(now):
			delete(b.sources, s.name)
		default:
			b.retire(s)
		}
	}
}
