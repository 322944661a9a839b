// Package retention removes what has ended and is no longer needed, and gives
// the space back to the disk.
//
// It finds records by reading, which holds up no commit, and removes them in
// small commits of its own. After each it rests for as long as that took, so
// runs never wait behind more than one.
package retention

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/store"
)

const (
	// firstRound leaves the moments after a boot to recovery.
	firstRound = 5 * time.Second
	// beganFact is when retention first ran on the store.
	beganFact = "retention began"
)

// Parts are what a sweeper works on.
type Parts struct {
	Store     *store.Store
	Directory *directory.Directory
	Catalog   *catalog.Catalog
	Log       *slog.Logger
	// RepeatWindow is the least time for which a repeated event, delivery or start is recognised.
	RepeatWindow time.Duration
	// IsSteward reports whether this node is the one of its cluster that sweeps.
	IsSteward func() bool
}

// A Sweeper applies the orgs' retention in the background.
type Sweeper struct {
	Parts
	life    context.Context
	stop    context.CancelFunc
	changed chan struct{}
	running sync.WaitGroup

	began time.Time
	done  map[choreName]outcome
	// inVain is how long the present chore has read without finding anything to remove.
	inVain time.Duration
}

type choreName struct {
	what string
	org  int64
}

type chore struct {
	choreName
	every time.Duration
	do    func() error
}

type outcome struct {
	at     time.Time
	inVain time.Duration
}

// Start says what is kept for how long, and begins to sweep.
func Start(parts Parts) *Sweeper {
	s := &Sweeper{Parts: parts, changed: make(chan struct{}, 1), done: map[choreName]outcome{}}
	s.life, s.stop = context.WithCancel(context.Background())
	s.announce()
	s.Directory.Watch(func(*directory.Org) {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	})
	s.running.Go(func() {
		s.rest(firstRound)
		for s.life.Err() == nil {
			select {
			case <-time.After(max(s.round(), time.Second)):
			case <-s.changed:
				s.rest(time.Second) // changes come in bursts
			case <-s.life.Done():
			}
		}
	})
	return s
}

// Stop returns once the commit under way has ended.
func (s *Sweeper) Stop() {
	s.stop()
	s.running.Wait()
}

func (s *Sweeper) announce() {
	var common plan.Retention
	others := 0
	for i, org := range s.Directory.Orgs() {
		if i == 0 { // the default org
			common = org.Retention.InForce()
		} else if org.Retention.InForce() != common {
			others++
		}
	}
	s.Log.Info(fmt.Sprintf("Retention: ended runs are kept for %v and faulted ones for %v", common.Ended, common.Faulted),
		"org", directory.DefaultOrg, "orgsThatDiffer", others)
}

// round does the chores that are due, and returns the time until the next is.
func (s *Sweeper) round() time.Duration {
	next := time.Now().Add(time.Minute)
	if !s.IsSteward() {
		return 10 * time.Second
	}
	if err := s.begin(); err != nil {
		s.Log.Error("Retention cannot begin, and is tried again", "error", err)
		return time.Minute
	}
	for _, c := range s.chores() {
		// Records that must stay are read again each time. That gets at most a twentieth of the time.
		due := func() time.Time { return s.done[c.choreName].at.Add(max(c.every, 20*s.done[c.choreName].inVain)) }
		if !due().After(time.Now()) {
			s.inVain = 0
			if err := c.do(); errors.Is(err, errInterrupted) {
				break
			} else if err != nil {
				s.Log.Error("Retention failed, and is tried again", "records", c.what, "error", err)
			}
			s.done[c.choreName] = outcome{time.Now(), s.inVain}
		}
		if due().Before(next) {
			next = due()
		}
	}
	return time.Until(next)
}

func (s *Sweeper) chores() (chores []chore) {
	soonest := time.Minute
	for _, org := range s.Directory.Orgs() {
		keep := org.Retention.InForce()
		every := min(max(time.Duration(min(keep.Ended, keep.Faulted))/20, time.Second), 10*time.Minute)
		soonest = min(soonest, every)
		chores = append(chores,
			chore{choreName{"runs", org.ID}, every, func() error { return s.removeRuns(org) }},
			chore{choreName{"events", org.ID}, time.Hour, func() error { return s.removeEvents(org) }})
	}
	return append(chores,
		chore{choreName{what: "values and history"}, soonest, s.removeRemains},
		chore{choreName{what: "letters"}, soonest, s.removeLetters},
		chore{choreName{what: "idempotency keys"}, time.Hour, s.removeKeys},
		chore{choreName{what: "deliveries"}, time.Hour, s.removeDeliveries},
		chore{choreName{what: "free space"}, soonest, s.tidy})
}

func (s *Sweeper) begin() error {
	if !s.began.IsZero() {
		return nil
	}
	fact, err := s.Store.Fact(beganFact)
	if errors.Is(err, store.ErrNotFound) {
		var ops store.Ops
		fact = binary.BigEndian.AppendUint64(nil, uint64(time.Now().UnixMicro()))
		ops.SetFact(beganFact, fact)
		err = s.Store.Commit(&ops)
	}
	if err == nil {
		s.began = time.UnixMicro(int64(binary.BigEndian.Uint64(fact)))
	}
	return err
}

// cutoff returns the time before which records have expired, if any can have.
// A period that nobody chose counts from when retention began at the earliest,
// so an upgrade from a version that kept everything takes nobody by surprise.
func (s *Sweeper) cutoff(keep plan.Keep, chosen bool) (_ time.Time, some bool) {
	before := time.Now().Add(-time.Duration(keep))
	return before, keep != plan.Forever && (chosen || before.After(s.began))
}
