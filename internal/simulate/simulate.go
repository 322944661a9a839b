// Package simulate replays arrivals against limits in virtual time.
//
// It asks the same flow.Backlog, flow.Waiters and flow.Limiter as the engine, for
// one org on one node. Runs take only the time that their arrivals give, and
// commits cost none, so every wait that it reports is a limit's doing.
package simulate

import (
	"cmp"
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
	// Named holds the named limits. Their pauses are passed over.
	Named map[string]flow.Limit
	// Ageing is the wait that one level of priority is worth.
	Ageing time.Duration
}

// A run's number is the time at which it was accepted, as far as that is unique.
type run struct {
	*arrival
	*progress // nil until it starts
	id        int64
	stage     stage
	priority  int
	lane      string // in which it waits
	holds     []flow.Hold
}

type stage uint8

const (
	arrived stage = iota
	aside         // being debounced
	queued
	admitted
	started
	limited // its next task waits for named limits
	ended
)

type simulation struct {
	Limits
	now              time.Time
	backlog, waiters lanes
	limiter          *flow.Limiter     // nil without a task rate limit
	line             deque.Deque[*run] // admitted and not started
	ready            deque.Deque[*run] // nil is the place of the head of the line
	timed            deque.Deque[*run] // those that runTime may end, oldest first
	timers           timerHeap

	rules  map[string]flow.Limit
	rivals map[flow.Claim]*rivals
	bursts map[string]burst

	lastID, serial, unfinished int64
	log                        log
	err                        error
}

// Run replays the traffic until every accepted run has ended. The report has a
// step for each bucket of time; a bucket of 0 picks one that suits. The same
// traffic may be run again under other limits.
func Run(traffic *Traffic, limits Limits, bucket time.Duration) (*Report, error) {
	if err := cmp.Or(traffic.check(limits), traffic.checkCosts(limits.Named)); err != nil {
		return nil, err
	}
	slices.SortStableFunc(traffic.arrivals, func(a, b arrival) int { return cmp.Compare(a.at, b.at) })
	s := newSimulation(traffic, limits)
	for i := range traffic.arrivals {
		a := &traffic.arrivals[i]
		s.advance(epoch.Add(a.at))
		s.arrive(a)
	}
	if s.advance(epoch.Add(horizon)); s.err != nil || s.unfinished > 0 {
		return nil, errHorizon
	}
	return s.log.report(traffic, limits, bucket), nil
}

func (t *Traffic) check(limits Limits) error {
	switch {
	case len(t.arrivals) == 0:
		return errors.New(`there are no arrivals; give one on each line, such as {"at": 0, "count": 500}`)
	case limits.TaskRate.Limit > 0 && t.tasks > maxPermits:
		return fmt.Errorf("the runs have %d tasks, and at most %d are simulated under a task rate limit; replay a shorter stretch", t.tasks, maxPermits)
	}
	return nil
}

func (t *Traffic) checkCosts(named map[string]flow.Limit) error {
	for i := range t.arrivals {
		for _, claims := range t.arrivals[i].calls {
			for _, c := range claims {
				if limit, ok := named[c.Rule]; !ok {
					return fmt.Errorf("a workflow uses the limit %s, which is not among those given", c.Rule)
				} else if c.Cost > limit.Most() {
					return fmt.Errorf("a task costs %d, but the limit %s allows %d, so it would fault; lower the cost or raise the limit", c.Cost, c.Rule, limit.Most())
				}
			}
		}
	}
	return nil
}

func newSimulation(traffic *Traffic, limits Limits) *simulation {
	s := &simulation{Limits: limits, now: epoch, log: newLog(traffic), rules: traffic.rules(), rivals: map[flow.Claim]*rivals{}, bursts: map[string]burst{}}
	backlog, waiters, named := flow.NewBacklog(epoch, limits.Plan.Quotas()), flow.NewWaiters(epoch), map[string]flow.Limit{}
	for name, limit := range limits.Named {
		named[name] = flow.Limit{Rate: limit.Rate, Concurrency: limit.Concurrency}
	}
	backlog.Ageing = int64(limits.Ageing)
	backlog.Keys.Set(epoch, s.rules)
	waiters.Keys.Set(epoch, named)
	s.backlog = lanes{backlog, map[string]*deque.Deque[member]{}, backlog.Take, func(r *run) []flow.Claim { return r.claims }, s.admit}
	s.waiters = lanes{waiters.Backlog, map[string]*deque.Deque[member]{}, waiters.Take, (*run).call, s.grantCall}
	if limits.TaskRate.Limit > 0 {
		s.limiter = flow.NewLimiter(epoch, limits.TaskRate, nil)
	}
	return s
}

func (s *simulation) arrive(a *arrival) {
	var accepted int64
	for ; accepted < a.count; accepted++ {
		_, held := s.backlog.Keys.Refusal(s.now, a.claims)
		if _, refused := s.backlog.Overflows(s.now, []string{a.source.name}, s.limiter == nil && !held && a.group == ""); refused {
			break // and so are the rest, which come at the same moment
		}
		s.lastID, s.unfinished = max(s.lastID+1, int64(a.at)), s.unfinished+1
		if s.accept(&run{arrival: a, id: s.lastID, priority: a.priority}); a.terms == free {
			s.grant()
		} else {
			s.advance(s.now)
		}
	}
	s.log.arrived(a, accepted)
}

// advance does all that falls due up to a time, that time included.
func (s *simulation) advance(to time.Time) {
	for due := s.due(); !due.IsZero() && !due.After(to); due = s.due() {
		if due.After(s.now) {
			s.now = due
		}
		s.ring()
		s.backlog.takeTurns(s.now)
		s.waiters.takeTurns(s.now)
		s.grant()
	}
	s.now = to
}

// due returns when something next happens without an arrival, or zero.
func (s *simulation) due() (first time.Time) {
	times := [5]time.Time{s.backlog.Due(s.now), 4: s.deadline()}
	if len(s.waiters.members) > 0 {
		times[1] = s.waiters.Due(s.now)
	}
	if len(s.timers) > 0 {
		times[2] = s.timers[0].due
	}
	if s.ready.Len() > 0 {
		times[3] = s.limiter.Due(s.now)
	}
	for _, t := range times {
		if first.IsZero() || !t.IsZero() && t.Before(first) {
			first = t
		}
	}
	return first
}
