package simulate

import (
	"time"

	"github.com/gammazero/deque"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/workflow"
)

// A burst is the arrivals that one debounced run stands for.
type burst struct {
	*run
	began time.Time
}

// rivals are the runs of one key that have not ended, oldest first.
type rivals struct {
	runs deque.Deque[*run] // with some that have ended
	n    int64
}

func (s *simulation) accept(r *run) {
	if r.expire > 0 {
		s.at(s.now.Add(r.expire), r, (*simulation).expire)
	}
	if r.group == "" {
		s.enter(r, true)
		return
	}
	b := burst{r, s.now}
	if earlier, found := s.bursts[r.group]; found {
		b.began, r.priority = earlier.began, max(r.priority, earlier.priority)
		s.cancel(earlier.run, "debounced")
	}
	due := s.now.Add(r.period)
	if latest := b.began.Add(r.maxWait); r.maxWait > 0 && latest.Before(due) {
		due = latest
	}
	s.bursts[r.group], r.stage = b, aside
	s.backlog.SetAside(1)
	s.at(due, r, (*simulation).release)
}

// release never admits at once, since others that are due now may have a higher priority.
func (s *simulation) release(r *run) {
	s.withdraw(r)
	s.enter(r, false)
}

func (s *simulation) expire(r *run) {
	if r.stage < started {
		s.cancel(r, "expired")
	}
}

// enter admits a run or puts it in a lane, unless a full key skips it.
func (s *simulation) enter(r *run, prompt bool) {
	if r.stage = arrived; !s.contend(r) {
		s.cancel(r, "skipped")
		return
	}
	source := r.source.name
	s.backlog.Join(s.now, source)
	if _, refused := s.backlog.Keys.Refusal(s.now, r.claims); prompt && !refused && s.backlog.Admit(s.now, source) {
		s.admit(r)
		return
	}
	r.stage = queued
	s.backlog.add(s.now, flow.Lane{Source: source, Priority: r.priority}, member{r.id, r})
}

// contend counts a run among those of its keys, and replaces whom it must.
func (s *simulation) contend(r *run) bool {
	full := func(k keyed, policy workflow.WhenFull) bool {
		others := s.rivals[k.Claim]
		return k.whenFull == policy && others != nil && others.n >= s.rules[k.Rule].Concurrency
	}
	for _, k := range r.keys {
		if full(k, workflow.Skip) {
			return false
		}
	}
	for _, k := range r.keys {
		for full(k, workflow.Replace) {
			s.cancel(s.rivals[k.Claim].runs.Front(), "replaced")
		}
	}
	for _, c := range r.claims {
		if s.rivals[c] == nil {
			s.rivals[c] = new(rivals)
		}
		s.rivals[c].runs.PushBack(r)
		s.rivals[c].n++
	}
	return true
}

func (s *simulation) admit(r *run) {
	r.stage = admitted
	r.holds, _ = s.backlog.Keys.Take(s.now, r.claims, r.id)
	if s.limiter == nil {
		s.start(r)
	} else if s.line.PushBack(r); s.line.Len() == 1 {
		s.queue(nil)
	}
}

func (s *simulation) cancel(r *run, reason string) {
	if s.log.cancelled[reason]++; r.stage < started {
		s.log.dropped(r.arrival, s.now.Sub(epoch))
	}
	s.retire(r)
}

// withdraw takes a run out of whatever it waits in.
func (s *simulation) withdraw(r *run) {
	switch r.stage {
	case aside:
		delete(s.bursts, r.group)
		s.backlog.SetAside(-1)
	case queued:
		s.backlog.Remove(r.lane)
		s.backlog.Leave(s.now, r.source.name, false)
	case admitted:
		s.backlog.Leave(s.now, r.source.name, true)
	case limited:
		s.waiters.Remove(r.lane)
	}
}

// retire is the one way in which a run ends, and frees all that it has.
func (s *simulation) retire(r *run) {
	s.withdraw(r)
	contended := r.stage > aside
	r.stage = ended
	s.unfinished--
	for _, h := range r.holds {
		s.backlog.Keys.Free(h)
	}
	if r.progress != nil {
		s.endCall(r)
	}
	if !contended {
		return
	}
	for _, c := range r.claims {
		others := s.rivals[c]
		if others.n--; others.n == 0 {
			delete(s.rivals, c)
			continue
		}
		for others.runs.Front().stage == ended {
			others.runs.PopFront()
		}
	}
}
