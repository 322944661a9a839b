package flow

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// A Reason is why the system throttle stops new work.
type Reason int

// The reasons.
const (
	Load Reason = iota
	Memory
	Disk
	Store
	Startup
	Manual
	reasons
)

func (r Reason) String() string {
	return [...]string{"load", "memory", "disk", "store", "startup", "manual"}[r]
}

// Thresholds are where the throttle engages.
type Thresholds struct {
	// Load is more than Queue ready tasks, the oldest of which has waited longer
	// than Wait. A Wait of 0 makes it a plain count.
	Queue            int64
	Wait             time.Duration
	Memory, FreeDisk int64
	Commit           time.Duration
}

// Vitals are one reading of a node.
type Vitals struct {
	// Ready counts the work that only the node's own capacity holds up.
	Ready            int64
	OldestWait       time.Duration
	Memory, FreeDisk int64
	// Commit is how long the last commit took, or the present one has taken.
	Commit          time.Duration
	CommitFailure   error
	Startup, Manual bool
}

// headroom is how far below its threshold a reading must fall to release the
// throttle, so that it does not flap.
const headroom = 0.8

// over says whether a reason holds, with its thresholds scaled.
func (t Thresholds) over(r Reason, v Vitals, scale float64) bool {
	above := func(value, threshold int64) bool { return float64(value) > scale*float64(threshold) }
	switch r {
	case Load:
		return above(v.Ready, t.Queue) && (t.Wait == 0 || above(int64(v.OldestWait), int64(t.Wait)))
	case Memory:
		return above(v.Memory, t.Memory)
	case Disk:
		return scale*float64(v.FreeDisk) < float64(t.FreeDisk)
	case Store:
		return v.CommitFailure != nil || above(int64(v.Commit), int64(t.Commit))
	case Startup:
		return v.Startup
	}
	return v.Manual
}

// A Reading spells a reason's setting, its limit and its current value.
type Reading struct{ Setting, Limit, Current string }

// CommitsFail begins the current value of a store that fails, rather than is slow.
const CommitsFail = "commits fail: "

// Reading describes one reason.
func (t Thresholds) Reading(r Reason, v Vitals) Reading {
	size := func(n int64) string { return humanize.IBytes(uint64(n)) }
	switch r {
	case Load:
		return Reading{"systemThrottle.maximumTaskQueueSize", fmt.Sprintf("%d tasks for %v", t.Queue, t.Wait), fmt.Sprintf("%d tasks, the oldest for %v", v.Ready, v.OldestWait.Round(time.Millisecond))}
	case Memory:
		return Reading{"systemThrottle.maximumMemory", size(t.Memory), size(v.Memory)}
	case Disk:
		return Reading{"systemThrottle.minimumFreeDisk", size(t.FreeDisk), size(v.FreeDisk) + " free"}
	case Store:
		reading := Reading{"systemThrottle.maximumCommitTime", t.Commit.String(), "a commit of " + v.Commit.Round(time.Millisecond).String()}
		if v.CommitFailure != nil {
			reading.Current = CommitsFail + v.CommitFailure.Error()
		}
		return reading
	case Startup:
		return Reading{"systemThrottle.pausePickups", "false", "true"}
	}
	return Reading{"weir throttle pause", "not paused", "paused"}
}

// A Throttle stops new work so that accepted work can finish.
type Throttle struct {
	Thresholds
	Vitals Vitals
	since  [reasons]time.Time // zero while released
	// leastLoad is the lowest load since that reason engaged.
	leastLoad int64
}

// A Switch is one reason engaging, or releasing after it has lasted.
type Switch struct {
	Reason  Reason
	Engaged bool
	Lasted  time.Duration
}

// Observe takes a reading.
func (t *Throttle) Observe(now time.Time, v Vitals) (switches []Switch) {
	t.Vitals, t.leastLoad = v, min(t.leastLoad, v.Ready)
	for r := range reasons {
		switch since := t.since[r]; {
		case since.IsZero() && t.over(r, v, 1):
			t.since[r], switches = now, append(switches, Switch{Reason: r, Engaged: true})
			if r == Load {
				t.leastLoad = v.Ready
			}
		case !since.IsZero() && !t.over(r, v, headroom):
			t.since[r], switches = time.Time{}, append(switches, Switch{Reason: r, Lasted: now.Sub(since)})
		}
	}
	return switches
}

// Engaged lists the reasons that hold.
func (t *Throttle) Engaged() (engaged []Reason) {
	for r := range reasons {
		if !t.since[r].IsZero() {
			engaged = append(engaged, r)
		}
	}
	return engaged
}

// Since returns when a reason engaged.
func (t *Throttle) Since(r Reason) time.Time { return t.since[r] }

// Refuses returns a reason to refuse new work from an org that has some of the
// load, and whose weight is a share of that of the orgs which have any.
//
// Under load alone, an org below its share is let in, so that one flood is not
// everyone's outage. The share is of the least load so far. Were it of the
// present load, two floods would each in turn be the smaller, and grow for ever.
func (t *Throttle) Refuses(load int64, share float64) (Reason, bool) {
	for r := reasons - 1; r > Load; r-- {
		if !t.since[r].IsZero() {
			return r, true
		}
	}
	return Load, !t.since[Load].IsZero() && float64(load) >= share*float64(t.leastLoad)
}
