package console

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/flow"
)

const (
	sampleEvery = 2 * time.Second
	historySpan = 15 * time.Minute
	// The oldest orgs always have a history. The others have one while someone
	// looks, so that ten thousand orgs cost no more than these few.
	alwaysSampled = 25
)

// A History keeps a node's recent figures, so that charts are not empty when an operator arrives.
type History struct {
	engine *engine.Engine

	mu     sync.Mutex
	series map[int64]*series // by org
}

type series struct {
	wanted  time.Time
	last    engine.Figures
	samples []client.Sample
}

// NewHistory returns an empty history.
func NewHistory(e *engine.Engine) *History {
	return &History{engine: e, series: map[int64]*series{}}
}

// Record takes samples until ctx ends.
func (h *History) Record(ctx context.Context) {
	for tick := time.Tick(sampleEvery); ; {
		h.sample(time.Now())
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

func (h *History) sample(now time.Time) {
	orgs := h.engine.Directory.Orgs()
	var wanted []*directory.Org
	h.mu.Lock()
	for _, org := range orgs[:min(len(orgs), alwaysSampled)] {
		h.want(org, now)
	}
	for id, s := range h.series {
		if now.Sub(s.wanted) > historySpan {
			delete(h.series, id)
		}
	}
	for _, org := range orgs {
		if h.series[org.ID] != nil {
			wanted = append(wanted, org)
		}
	}
	h.mu.Unlock()
	for _, org := range wanted {
		figures := h.engine.Figures(org) // may wait for the store, so no lock is held
		h.mu.Lock()
		h.series[org.ID].add(&figures, org.Plan.Runs)
		h.mu.Unlock()
	}
}

func (h *History) want(org *directory.Org, now time.Time) *series {
	if h.series[org.ID] == nil {
		h.series[org.ID] = new(series)
	}
	h.series[org.ID].wanted = now
	return h.series[org.ID]
}

// After returns an org's samples that are later than a Unix time in milliseconds.
func (h *History) After(org *directory.Org, after int64) []client.Sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return append([]client.Sample{}, later(h.want(org, time.Now()).samples, after)...)
}

func later(samples []client.Sample, after int64) []client.Sample {
	if i := slices.IndexFunc(samples, func(s client.Sample) bool { return s.At > after }); i >= 0 {
		return samples[i:]
	}
	return nil
}

func (s *series) add(f *engine.Figures, runs flow.Rate) {
	if was := &s.last; !was.At.IsZero() {
		s.samples = append(later(s.samples, f.At.Add(-historySpan).UnixMilli()), client.Sample{
			At: f.At.UnixMilli(), Seconds: f.At.Sub(was.At).Round(time.Millisecond).Seconds(),
			Accepted: f.Accepted - was.Accepted, Started: f.Started - was.Started, TaskStarts: f.TaskStarts - was.TaskStarts,
			Completed: f.Completed - was.Completed, Faulted: f.Faulted - was.Faulted,
			Refused: f.Refusals() - was.Refusals(), RefusedFull: refusedFull(f) - refusedFull(was),
			Backlog: f.Backlog, Ready: f.Ready + f.AwaitingSlot, OldestWait: max(f.BacklogWait, f.ReadyWait, f.DeferredWait).Round(time.Millisecond).Seconds(),
			TaskLimit: perSecond(f.Node.TaskRate), RunLimit: perSecond(runs), Throttled: len(f.Node.Throttle) > 0,
		})
	}
	s.last = *f
}

func refusedFull(f *engine.Figures) (n int64) {
	for refusal, count := range f.Refused {
		if refusal.Gate == "buffer" {
			n += count
		}
	}
	return n
}

func perSecond(rate flow.Rate) float64 {
	if rate.Limit == 0 {
		return 0
	}
	return float64(rate.Limit) / rate.Period.Seconds()
}
