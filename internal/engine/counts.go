package engine

import (
	"slices"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/interp"
)

// Counts only rise, from the node's boot. They are plain numbers, which change
// where the engine's mutex is held anyway. Runs and attempts count once stored.
type Counts struct {
	Accepted, Started             int64
	Completed, Faulted, Cancelled int64
	// Dismissed counts those of the cancelled for each of Dismissals.
	Dismissed [len(Dismissals)]int64
	// Refused counts requests, not the runs in them. It is nil until there is one.
	Refused map[Refusal]int64
	// StartWait is from acceptance to start, and RunTime from there to the end.
	StartWait, RunTime Durations
	TaskStarts         int64
	// Attempts counts those that have ended, by status, tasks that hold others included.
	Attempts    [interp.Interrupted + 1]int64
	CallTime    Durations
	CallsFailed int64
	Delivery    client.DeliveryPaths
}

// Refusals adds up Refused.
func (c *Counts) Refusals() (n int64) {
	for _, count := range c.Refused {
		n += count
	}
	return n
}

func (c *Counts) add(more *Counts) {
	c.Accepted, c.Started, c.TaskStarts = c.Accepted+more.Accepted, c.Started+more.Started, c.TaskStarts+more.TaskStarts
	c.Completed, c.Faulted, c.Cancelled = c.Completed+more.Completed, c.Faulted+more.Faulted, c.Cancelled+more.Cancelled
	c.CallsFailed += more.CallsFailed
	for refusal, n := range more.Refused {
		c.refuse(refusal, n)
	}
	for status, n := range more.Attempts {
		c.Attempts[status] += n
	}
	for reason, n := range more.Dismissed {
		c.Dismissed[reason] += n
	}
	c.StartWait.add(&more.StartWait)
	c.RunTime.add(&more.RunTime)
	c.CallTime.add(&more.CallTime)
	addCounts(&c.Delivery.Inline, more.Delivery.Inline)
	addCounts(&c.Delivery.Deferred, more.Delivery.Deferred)
}

// Dismissals are the reasons for which the gates cancel a run.
var Dismissals = [...]string{skipped, replaced, debounced, expired}

// A Refusal is which gate turned work away, and why.
type Refusal struct{ Gate, Reason string }

var (
	bufferFull     = Refusal{"buffer", "full"}
	bufferTooSmall = Refusal{"buffer", "batch_too_large"}
	jobWorkerOff   = Refusal{"job_worker", "deactivated"}
	emailsUsed     = Refusal{"emails", "quota"}
)

func throttledFor(reason flow.Reason) Refusal { return Refusal{"system_throttle", reason.String()} }

// Refusals lists all that there are.
func Refusals() []Refusal {
	all := []Refusal{bufferFull, bufferTooSmall, jobWorkerOff, emailsUsed}
	for reason := range flow.Manual + 1 {
		all = append(all, throttledFor(reason))
	}
	return all
}

func (c *Counts) refuse(refusal Refusal, n int64) {
	if c.Refused == nil {
		c.Refused = map[Refusal]int64{}
	}
	c.Refused[refusal] += n
}

func (c *Counts) called(result *effect.Result, took time.Duration) {
	if c.CallTime.note(took); result.Fault != nil {
		c.CallsFailed++
	}
}

// DurationBounds are the upper bounds of the buckets of Durations.
var DurationBounds = [...]time.Duration{
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond, 100 * time.Millisecond,
	250 * time.Millisecond, time.Second, 2500 * time.Millisecond, 10 * time.Second, 30 * time.Second, time.Minute, 5 * time.Minute,
	20 * time.Minute, time.Hour, 24 * time.Hour,
}

// Durations is a histogram. Each duration is in the first bucket that it fits, if any.
type Durations struct {
	Count   int64
	Seconds float64 // their sum, for which a Duration is too short
	Buckets [len(DurationBounds)]int64
}

func (h *Durations) note(d time.Duration) {
	h.Count, h.Seconds = h.Count+1, h.Seconds+max(0, d).Seconds()
	for i := range DurationBounds {
		if d <= DurationBounds[i] {
			h.Buckets[i]++
			return
		}
	}
}

func (h *Durations) add(more *Durations) {
	h.Count, h.Seconds = h.Count+more.Count, h.Seconds+more.Seconds
	for i, n := range more.Buckets {
		h.Buckets[i] += n
	}
}

// Commits counts the writer's work since boot.
type Commits struct {
	Time Durations
	// Changes counts what the commits stored, of which a run's turn makes one, and Writes the statements in those.
	Changes, Writes int64
	// Failed counts the changes that were not stored.
	Failed int64
}

// A testimony is what a change will have to tell once it is stored.
type testimony struct {
	attempts  [interp.Interrupted + 1]int32
	spans     []Span
	dismissal string
}

// account counts a commit, before its changes are finished.
func (e *Engine) account(batch []*change, took time.Duration) {
	e.commits.Time.note(took)
	for _, c := range batch {
		if e.blamesStore(c.err) {
			e.commits.Failed++
		}
		if c.err != nil {
			continue
		}
		e.commits.Changes, e.commits.Writes = e.commits.Changes+1, e.commits.Writes+int64(c.ops.Len())
		if c.tenant != nil {
			c.tenant.counts.stored(c)
		}
		if len(c.testimony.spans) > 0 {
			e.Tracer.Record(c.testimony.spans)
		}
	}
}

func (c *Counts) stored(change *change) {
	for _, row := range change.born {
		if c.Accepted++; row.StartedAt != 0 {
			c.Started++
		}
	}
	r, row := change.run, &change.row
	if r == nil {
		return
	}
	if !r.stored {
		c.Accepted++
	}
	if row.StartedAt != 0 && r.saved.StartedAt == 0 {
		c.Started++
		c.StartWait.note(time.Duration(row.StartedAt-row.CreatedAt) * time.Microsecond)
	}
	if row.StartedAt != 0 && row.Status.Ended() && !r.saved.Status.Ended() {
		c.RunTime.note(time.Duration(row.EndedAt-row.StartedAt) * time.Microsecond)
	}
	if reason := change.testimony.dismissal; reason != "" {
		c.Dismissed[slices.Index(Dismissals[:], reason)]++
	}
	for status, n := range change.testimony.attempts {
		c.Attempts[status] += int64(n)
	}
}
