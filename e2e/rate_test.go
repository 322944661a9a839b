package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

// busiest is the most moments in any interval of a length, wherever it begins.
func busiest(moments []time.Time, length time.Duration) (most int) {
	moments = slices.SortedFunc(slices.Values(moments), time.Time.Compare)
	for first, last := 0, 0; last < len(moments); last++ {
		for moments[last].Sub(moments[first]) >= length {
			first++
		}
		most = max(most, last-first+1)
	}
	return most
}

// keepsLimit checks the bound on every window, and the spread within it.
func keepsLimit(t *testing.T, starts []time.Time, limit int, period time.Duration) {
	t.Helper()
	if most := busiest(starts, period); most > limit {
		t.Errorf("%d tasks started within %v, over the limit of %d", most, period, limit)
	}
	if most := busiest(starts, period/10); most > (limit+4)/5 {
		t.Errorf("%d tasks started within %v, over a fifth of %d", most, period/10, limit)
	}
}

func perSecond(starts []time.Time) float64 {
	return float64(len(starts)-1) / starts[len(starts)-1].Sub(starts[0]).Seconds()
}

// starts waits for runs to complete, and lists when their tasks started.
func (s *server) starts(ids []string) (starts []time.Time) {
	s.t.Helper()
	s.output(ids[len(ids)-1]) // reading the others meanwhile would compete with them
	for _, id := range ids {
		s.output(id)
		for _, task := range s.tasks(id) {
			starts = append(starts, task.StartedAt.Time)
		}
	}
	return starts
}

// onceInThree repeats a trial that reports a shortfall, since other processes
// can slow one down. What must always hold, the trial asserts each time.
func onceInThree(t *testing.T, trial func() (shortfall error)) {
	t.Helper()
	for range 3 {
		shortfall := trial()
		if shortfall == nil || t.Failed() {
			return
		}
		t.Log(shortfall)
	}
	t.Error("all three trials fell short")
}

func TestRateLimitBoundsEveryWindowKeepsOrderAndIsUsedInFull(t *testing.T) {
	for _, threads := range []string{"1", "4"} {
		t.Run(threads+" threads", func(t *testing.T) {
			onceInThree(t, func() error { return thousandAtAHundred(t, threads) })
		})
	}
}

func thousandAtAHundred(t *testing.T, threads string) error {
	d, s := newDownstream(t), newUser(t).serve("--rate", "100/1s", "--threads", threads)
	defer s.stop()
	s.apply("send", d.in(oneCall))
	s.output(s.start("send", `{"n": "first"}`))
	time.Sleep(1200 * time.Millisecond) // the idling that would fill a token bucket

	starts := s.starts(s.startNumbered("send", 1000))
	equal(t, "tasks", len(starts), 1000)
	keepsLimit(t, starts, 100, time.Second)
	if !slices.IsSortedFunc(starts, time.Time.Compare) {
		t.Error("the tasks did not start in the order of their runs")
	}

	var arrivals []time.Time
	calls := d.byPath()
	for n, started := range starts {
		own := calls["/send/"+strconv.Itoa(n)]
		if len(own) != 1 || own[0].At.Before(started) {
			t.Fatalf("task %d started at %v, and the downstream saw %+v", n, started, own)
		}
		arrivals = append(arrivals, own[0].At)
	}
	// The downstream notes a call only when the system lets it run, so its clock gets 50 ms.
	second, tenth := busiest(arrivals, 950*time.Millisecond), busiest(arrivals, 100*time.Millisecond)
	report := fmt.Errorf("%.1f tasks a second; the downstream saw at most %d in 950 ms (%d in a second) and %d in a tenth", perSecond(starts), second, busiest(arrivals, time.Second), tenth)
	if perSecond(starts) < 98 || second > 100 || tenth > 20 {
		return report
	}
	t.Log(report)
	return nil
}

func TestRateLimitOfFiveThousandASecond(t *testing.T) {
	onceInThree(t, func() error {
		s := newUser(t).serve("--rate", "5000/1s")
		defer s.stop()
		s.apply("steps", `
do:
  - each:
      for: {in: '${ [range(50)] }'}
      do:
        - count: {set: {n: '${ .n + 1 }'}}`)
		ids := s.startNumbered("steps", 400)
		s.output(ids[len(ids)-1])
		var starts []time.Time
		for _, id := range ids {
			s.output(id)
			for _, task := range s.tasks(id) {
				if task.Name == "count" {
					starts = append(starts, task.StartedAt.Time)
				}
			}
		}
		slices.SortFunc(starts, time.Time.Compare)
		equal(t, "tasks", len(starts), 20_000)
		keepsLimit(t, starts, 5000, time.Second)
		if rate := perSecond(starts); rate < 4900 {
			return fmt.Errorf("%.0f tasks a second", rate)
		}
		t.Logf("%.0f tasks a second", perSecond(starts))
		return nil
	})
}

func TestRateLimitOfOneInFiveSecondsHoldsAcrossAKill(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).serve("--rate", "1/5s")
	s.apply("send", d.in(oneCall))
	ids := s.startNumbered("send", 3)
	s.output(ids[0])

	if last := s.run(ids[2]); last.Status != client.Pending || last.HeldBy == nil || last.HeldBy.EstimatedStart == nil {
		t.Errorf("the last run is %s, held by %+v", last.Status, last.HeldBy)
	} else {
		equal(t, "the limit that holds it", last.HeldBy.Limit, "task_worker_rate_limit")
	}
	s.crash()

	starts := s.starts(ids)
	equal(t, "tasks", len(starts), 3)
	keepsLimit(t, starts, 1, 5*time.Second)
}

func TestRateLimitChangesReachTheBacklogAtOnce(t *testing.T) {
	t.Parallel()
	const path = " /workflow_engine/workers/rate_limit"
	s := newUser(t).serve("--rate", "1/1h")
	s.apply("double", double)
	ids := s.startNumbered("double", 60)
	s.output(ids[0])
	contains(t, s.weir("runs", "why", ids[5]), "task_worker_rate_limit", "number 5")

	sameJSON(t, s.answers(200, "PUT"+path, `{"rateLimit": 40, "rateLimitPeriod": 1, "threadCount": 3}`),
		`{"success": true, "newLimits": {"rateLimit": 40, "rateLimitPeriod": 1, "threadCount": 3}}`)
	keepsLimit(t, s.starts(ids), 40, time.Second)
	s.process.says("Task rate limit enabled at 40 tasks per 1 seconds")
	s.process.says("Number of task workers: 3")

	s.answers(200, "PUT"+path, `{"rateLimit": 1, "rateLimitPeriod": 3600}`)
	ids = s.startNumbered("double", 500)
	equal(t, "the last run under a lowered limit", s.run(ids[499]).Status, client.Pending)
	s.answers(200, "PUT"+path, `{"rateLimit": 0}`)
	s.output(ids[499])
	s.process.says("Task rate limit disabled")

	s.crash()
	sameJSON(t, s.answers(200, "GET"+path, ""), `{"rateLimit": 1, "rateLimitPeriod": 3600, "threadCount": 1}`)
}
