package engine

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/problem"
)

// A question is about an org's limits, which only the steward knows. One part is set.
type question struct {
	Lane    *laneQuery  `json:",omitempty"`
	Limit   *limitQuery `json:",omitempty"`
	Rule    *ruleQuery  `json:",omitempty"`
	Usage   bool        `json:",omitempty"`
	Trend   bool        `json:",omitempty"`
	Reserve *reserving  `json:",omitempty"`
	Email   bool        `json:",omitempty"`
}

// A finding answers a question, in the part of the same name.
type finding struct {
	Hold  *client.Hold      `json:",omitempty"`
	Rule  ruleState         `json:",omitzero"`
	Usage []client.QuotaUse `json:",omitempty"`
	Trend trendState        `json:",omitzero"`
	Email *fault.Fault      `json:",omitempty"`
	// Steward is the node that answered.
	Steward int64
}

// How long a view waits for the steward, and how long work does, which is as long as a takeover may take.
const (
	viewPatience = 500 * time.Millisecond
	workPatience = 10 * time.Second
)

var (
	errNoSteward = problem.Later(http.StatusServiceUnavailable, time.Second, "the node that keeps the cluster's limits does not answer; another takes over within seconds")
	// stewardHold stands in for the limit that holds a run while there is nobody to ask.
	stewardHold = client.Hold{Limit: "steward", Value: "not answering", Position: 1}
)

// consult puts a question to the steward, which may be this node.
func (e *Engine) consult(org *directory.Org, q question, patience time.Duration) (finding, error) {
	e.mu.Lock()
	steward, silent := e.steward, time.Now().Before(e.silentUntil)
	e.mu.Unlock()
	if steward {
		return e.find(org, q)
	} else if silent && patience == viewPatience {
		return finding{}, errNoSteward
	}
	ctx, cancel := context.WithTimeout(e.calling, patience)
	defer cancel()
	for {
		var f finding
		var err error = &elsewhere{}
		if node := e.Cluster.Steward(); node == e.Cluster.ID() {
			f, err = e.answerPeer(ctx, org, q)
		} else if node != 0 {
			f, err = ask[finding](ctx, e, node, questionKind, org, q)
		}
		if _, again := errors.AsType[*elsewhere](err); !again {
			return f, err
		}
		if !sleep(ctx, 20*time.Millisecond) {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.silentUntil = time.Now().Add(time.Second)
			return finding{}, errNoSteward
		}
	}
}

// answerPeer first hears what the node that asks has committed.
func (e *Engine) answerPeer(ctx context.Context, org *directory.Org, q question) (finding, error) {
	heard := make(chan struct{})
	e.mu.Lock()
	if !e.steward || e.phase == stopped {
		e.mu.Unlock()
		return finding{}, &elsewhere{}
	}
	e.hearers, e.unheard = append(e.hearers, heard), true
	e.writer.Signal()
	e.mu.Unlock()
	select {
	case <-heard:
		return e.find(org, q)
	case <-ctx.Done():
		return finding{}, &elsewhere{}
	}
}

func (e *Engine) find(org *directory.Org, q question) (f finding, err error) {
	if q.Email {
		f.Email, err = e.chargeEmailApart(org)
		return f, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	f.Steward = e.Cluster.ID()
	switch t := e.tenant(org, now); {
	case q.Lane != nil:
		f.Hold = e.laneHold(t, *q.Lane, now)
	case q.Limit != nil:
		f.Hold = t.limitHold(*q.Limit, now)
	case q.Rule != nil:
		f.Rule = t.ruleState(*q.Rule, now)
	case q.Usage:
		f.Usage = t.usage(now)
	case q.Trend:
		f.Trend = t.trendState(now)
	case q.Reserve != nil:
		err = e.reserveHere(t, q.Reserve, now)
	}
	return f, err
}

// consultHold never fails for want of a steward: a run can be shown without its hold.
func (e *Engine) consultHold(org *directory.Org, q question) (*client.Hold, error) {
	f, err := e.consult(org, q, viewPatience)
	if errors.Is(err, errNoSteward) {
		return new(stewardHold), nil
	}
	return f.Hold, err
}

// lastHold is what held the last run that this node accepted.
type lastHold struct {
	org  int64
	lane string
	hold client.Hold
}

// busyConsulting is how many new runs' holds a node asks for at once. In a flood, the others are told the last answer.
const busyConsulting = 2

func (e *Engine) newcomerHold(org *directory.Org, q laneQuery) (*client.Hold, error) {
	e.mu.Lock()
	if last := &e.lastHold; e.consulting >= busyConsulting && last.org == org.ID && last.lane == q.Lane {
		defer e.mu.Unlock()
		last.hold.Position++
		return new(last.hold), nil
	}
	e.consulting++
	e.mu.Unlock()
	hold, err := e.consultHold(org, question{Lane: &q})
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.consulting--; err == nil {
		e.lastHold = lastHold{org.ID, q.Lane, *hold}
	}
	return hold, err
}
