package trigger

import (
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/store"
)

// turnLength is how long requests may join a turn. Those that come later wait
// for the next, which comes after that of any other node that has asked.
const turnLength = 20 * time.Millisecond

// batons let one node at a time log an org's events. So they commit in the order
// of their numbers, and duplicates and partial matches are as exact as on a lone
// node. A node's requests share its turn, and therefore its commits.
type batons struct {
	engine *engine.Engine
	mu     sync.Mutex
	newest map[int64]*turn // by org
}

type turn struct {
	// begun is closed once fence or err is set.
	begun, over chan struct{}
	fence       *store.Ops
	err         error

	// Guarded by the mutex of batons.
	since    time.Time
	requests int
}

// hold calls a function during a turn. The fence belongs in its commit.
func (b *batons) hold(org int64, work func(fence *store.Ops) error) error {
	b.mu.Lock()
	t := b.newest[org]
	if t == nil || !t.since.IsZero() && time.Since(t.since) > turnLength {
		t = &turn{begun: make(chan struct{}), over: make(chan struct{})}
		b.newest[org] = t
		go b.carry(org, t)
	}
	t.requests++
	b.mu.Unlock()
	defer b.leave(org, t)
	if <-t.begun; t.err != nil {
		return t.err
	}
	return work(t.fence)
}

func (b *batons) leave(org int64, t *turn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if t.requests--; t.requests > 0 {
		return
	}
	if close(t.over); b.newest[org] == t {
		delete(b.newest, org)
	}
}

func (b *batons) carry(org int64, t *turn) {
	begin := func(fence *store.Ops, err error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		t.fence, t.err, t.since = fence, err, time.Now()
		close(t.begun)
	}
	err := b.engine.Cluster.Exclusive("events of "+strconv.FormatInt(org, 10), func(fence *store.Ops) error {
		last, err := b.engine.Store.EventsBelow(org, math.MaxInt64, 1)
		if err != nil {
			return err
		} else if len(last) > 0 {
			b.engine.PassID(last[0])
		}
		begin(fence, nil)
		<-t.over
		return nil
	})
	if err != nil {
		begin(nil, err)
	}
}
