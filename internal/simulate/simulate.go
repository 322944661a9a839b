// Package simulate replays arrivals against limits in virtual time.
//
// It asks the same flow.Backlog and flow.Limiter as the engine, for one org on
// one node. Tasks take no time and commits cost none, so every wait that it
// reports is a limit's doing.
package simulate

import (
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gammazero/deque"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/plan"
)

// maxPermits bounds the work under a task rate limit, where each task is an event.
const maxPermits = 100_000_000

// Virtual time is a Duration since epoch. The horizon leaves room for one more period.
const horizon = 250 * 365 * 24 * time.Hour

var epoch = time.Unix(0, 0).UTC()

var errHorizon = errors.New("under these limits the runs would take more than a century; try a higher rate or fewer arrivals")

// Limits are what the traffic is replayed against.
type Limits struct {
	Plan     *plan.Plan
	TaskRate flow.Rate
}

// A run is numbered in the order accepted.
type run struct {
	id      int64
	arrival *arrival
}

// A live run has started, and has tasks left.
type live struct {
	started time.Time
	left    int64
	steps   *flow.Window // nil if it has too few tasks for stepRate to matter
	due     time.Time    // while stepRate holds it
}

type simulation struct {
	Limits
	now     time.Time
	backlog *flow.Backlog
	limiter *flow.Limiter // nil without a task rate limit
	lastID  int64
	lanes   map[string]*deque.Deque[run] // accepted and not admitted
	line    deque.Deque[run]             // admitted and not started
	ready   deque.Deque[*live]           // nil is the place of the head of the line
	held    liveHeap
	log     log
	err     error
}

// Run replays the traffic until every accepted run has ended. The report has a
// step for each bucket of time; a bucket of 0 picks one that suits.
func Run(traffic *Traffic, limits Limits, bucket time.Duration) (*Report, error) {
	if len(traffic.arrivals) == 0 {
		return nil, errors.New(`there are no arrivals; give one on each line, such as {"at": 0, "count": 500}`)
	}
	slices.SortStableFunc(traffic.arrivals, func(a, b arrival) int { return cmp.Compare(a.at, b.at) })
	s := &simulation{Limits: limits, now: epoch, backlog: flow.NewBacklog(epoch, limits.Plan.Quotas()), lanes: map[string]*deque.Deque[run]{}}
	s.log = newLog(traffic)
	if limits.TaskRate.Limit > 0 {
		if traffic.tasks > maxPermits {
			return nil, fmt.Errorf("the runs have %d tasks, and at most %d are simulated under a task rate limit; replay a shorter stretch", traffic.tasks, maxPermits)
		}
		s.limiter = flow.NewLimiter(epoch, limits.TaskRate, nil)
	}
	for i := range traffic.arrivals {
		a := &traffic.arrivals[i]
		s.advance(epoch.Add(a.at))
		s.arrive(a)
	}
	if s.advance(epoch.Add(horizon)); s.err != nil || s.backlog.Waiting() > 0 || s.ready.Len()+len(s.held) > 0 {
		return nil, errHorizon
	}
	return s.log.report(traffic, limits, bucket), nil
}

func (s *simulation) arrive(a *arrival) {
	name, accepted := a.source.name, int64(0)
	for ; accepted < a.count; accepted++ {
		if _, refused := s.backlog.Overflows(s.now, []string{name}, s.limiter == nil); refused {
			break // and so are the rest, which come at the same moment
		}
		s.lastID++
		r := run{s.lastID, a}
		if s.backlog.Join(s.now, name); s.backlog.Admit(s.now, name) {
			s.admit(r)
			s.grant()
			continue
		}
		if s.lanes[name] == nil {
			s.lanes[name] = new(deque.Deque[run])
		}
		s.lanes[name].PushBack(r)
		s.backlog.Offer(s.now, name, r.id)
	}
	s.log.arrived(a, accepted)
}

// advance does all that falls due up to a time, that time included.
func (s *simulation) advance(to time.Time) {
	for {
		next := to
		if due := s.backlog.Due(s.now); !due.IsZero() && due.Before(next) {
			next = due
		}
		if len(s.held) > 0 && s.held[0].due.Before(next) {
			next = s.held[0].due
		}
		if s.ready.Len() > 0 {
			if due := s.limiter.Due(s.now); due.Before(next) {
				next = due
			}
		}
		s.now = next
		for len(s.held) > 0 && !s.held[0].due.After(s.now) {
			s.queue(heap.Pop(&s.held).(*live))
		}
		s.takeTurns()
		if s.grant(); s.now.Equal(to) {
			return
		}
	}
}

func (s *simulation) takeTurns() {
	for {
		turn, ok := s.backlog.Next(s.now)
		if !ok {
			return
		}
		lane := s.lanes[turn.Source]
		for n := turn.Room; n > 0 && lane.Len() > 0 && lane.Front().id < turn.Before && s.backlog.Take(s.now, turn); n-- {
			s.admit(lane.PopFront())
		}
		var next int64
		if lane.Len() > 0 {
			next = lane.Front().id
		} else {
			delete(s.lanes, turn.Source)
		}
		s.backlog.Took(s.now, turn, next)
	}
}

func (s *simulation) admit(r run) {
	if s.limiter == nil {
		s.start(r)
		s.runThrough(r.arrival.tasks)
	} else if s.line.PushBack(r); s.line.Len() == 1 {
		s.queue(nil)
	}
}

func (s *simulation) start(r run) {
	s.backlog.Start(s.now, r.arrival.source.name)
	s.log.started(r.arrival, s.now.Sub(epoch))
}
