package engine

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/weir/weir/internal/store"
)

const (
	// page is the most runs of one kind that an org loads between two commits.
	page = 256
	// loadTime is how long loading for many orgs may delay the next commit.
	loadTime = time.Millisecond
)

// load is the writer's work between commits. It unlocks while it reads.
func (e *Engine) load() {
	start := time.Now()
	for range e.hungry.Len() {
		t := e.hungry.PopFront()
		err := e.feed(t)
		now := time.Now()
		if t.hungry = false; err != nil {
			e.Log.Error("Loading runs failed", "error", err)
			t.hungry = true
			e.later(t, func(time.Time) { t.hungry = false })
		}
		if e.crave(t, now); now.Sub(start) > loadTime {
			break
		}
	}
	for len(e.fetches) > 0 {
		fetches := e.fetches
		e.fetches = nil
		e.fetch(fetches)
	}
}

// feed loads what fits. Runs that have started go before those that have not.
func (e *Engine) feed(t *tenant) error {
	for _, step := range [...]struct {
		do     func(*tenant) error
		admits bool
	}{
		{e.screen, true}, {e.settleBursts, true}, {e.grantWaiters, true},
		{e.loadLetters, false}, {e.loadRunning, false}, {e.loadTimers, false}, {e.loadBacklog, true},
	} {
		may := e.phase == serving && e.hasRoom(t)
		if step.admits {
			may = e.steward && (may || len(e.peers) > 0 && e.tends())
		}
		if may {
			if err := step.do(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// readPage reads rows while wanted says so, and returns the first that it left.
func (e *Engine) readPage(rows iter.Seq2[*store.Run, error], wanted func(n int, row *store.Run) bool) (taken []*store.Run, left *store.Run, err error) {
	e.mu.Unlock()
	for row, failure := range rows {
		if err = failure; err != nil {
			break
		}
		if len(taken) == page || !wanted(len(taken), row) {
			left = row
			break
		}
		taken = append(taken, row)
	}
	err = e.learn(taken, err)
	e.mu.Lock()
	if err == nil && slices.ContainsFunc(taken, func(row *store.Run) bool { return row.Status == store.Pending }) {
		err = e.hearOthers()
	}
	if err != nil {
		return nil, nil, err
	}
	return taken, left, nil
}

// install puts a row into memory. Its values are read in its first turn.
func (e *Engine) install(r *run, row *store.Run) {
	r.row, r.source, r.saved, r.stored, r.loading, r.lane = *row, row.Source, row.Standing, true, false, row.Lane
	if row.StartedAt == 0 {
		r.wake = fromMicros(row.WakeAt)
	}
	if r.tenant.live[r.id] == r {
		e.resize(r, e.rowFootprint(row))
	} else {
		e.moveIn(r, e.rowFootprint(row))
	}
	if row.Status == store.Pending && row.Owner != 0 {
		e.lineUpLent(r, time.Now())
	} else if r.tenant.lent[r.id] != nil && row.Status == store.Pending {
		e.takeBack(r.tenant, r.id, time.Now()) // its node has gone
	}
}

// wakeAll gives turns to the rows that fit, and returns the first that does not.
func (e *Engine) wakeAll(t *tenant, rows []*store.Run, left *store.Run) (*store.Run, error) {
	ours, err := e.claimRows(t, rows)
	for _, read := range rows {
		switch row := ours[read.ID]; {
		case err != nil || row != nil && t.live[row.ID] == nil && !e.takes(t, row):
			return read, err
		case row != nil && t.live[row.ID] == nil:
			r := &run{engine: e, tenant: t, id: row.ID}
			e.install(r, row)
			e.enqueue(r)
		}
	}
	return left, nil
}

// claimPause is how long a node that has enough ready tasks leaves due runs to the others.
const claimPause = 50 * time.Millisecond

// helping returns how many due runs the node takes at a time.
func (e *Engine) helping(t *tenant) int {
	now := time.Now()
	switch most := max(e.appetite(), 1); {
	case now.Before(t.claimAfter):
		return 0
	case len(e.peers) == 0 || e.gate.limiter.Rate().Limit == 0:
		return page
	case int64(t.ready.Len()) >= most:
		t.claimAfter = now.Add(claimPause)
		fallthrough
	default:
		return int(most)
	}
}

// The loaders clear a cursor before they read and Offer what they leave, since
// an eviction may move the same cursor meanwhile.

func (e *Engine) loadRunning(t *tenant) error {
	from := t.runningFrom
	if from == 0 {
		return nil
	}
	most := e.helping(t)
	if most == 0 {
		return nil
	}
	t.runningFrom = 0
	rows, left, err := e.readPage(e.Store.Loader.Running(t.id, from), func(n int, _ *store.Run) bool { return n < most })
	if err != nil {
		left = &store.Run{ID: from, Standing: store.Standing{Status: store.Running}}
	}
	left, failure := e.wakeAll(t, rows, left)
	if left != nil {
		t.offer(left.ID, left.Standing, time.Now())
	}
	return cmp.Or(err, failure)
}

func (e *Engine) loadTimers(t *tenant) error {
	now, from, at := time.Now().UnixMicro(), t.timerFrom, t.timerAt
	if at == 0 || at > now {
		return nil
	}
	most := e.helping(t)
	if most == 0 {
		return nil
	}
	// An offer of any timer that is due by now lowers this mark.
	mark := store.Timer{At: now + 1}
	t.timerFrom, t.timerAt = mark, 0
	rows, left, err := e.readPage(e.Store.Loader.Timers(t.id, from), func(n int, row *store.Run) bool { return n < most && row.WakeAt <= now })
	if err != nil {
		left = &store.Run{ID: from.Run, Standing: store.Standing{WakeAt: max(from.At, 1)}}
	}
	left, failure := e.wakeAll(t, rows, left)
	if t.timersBehind = left != nil && left.WakeAt <= now && err == nil && failure == nil; left == nil {
		return nil
	}
	if left.WakeAt < t.timerFrom.At {
		t.timerFrom = store.Timer{At: left.WakeAt, Run: left.ID}
	}
	if t.timerAt == 0 || left.WakeAt < t.timerAt {
		t.timerAt = left.WakeAt
	}
	return cmp.Or(err, failure)
}

func (e *Engine) loadLetters(t *tenant) error {
	if !t.hasLetters {
		return nil
	}
	after := t.letterAfter
	t.hasLetters = false
	e.mu.Unlock()
	letters, err := e.Store.Loader.Letters(t.id, after, page, e.shared)
	e.mu.Lock()
	rewound := t.letterAfter != after
	t.hasLetters = t.hasLetters || err != nil || len(letters) == page
	var told []int64
	for _, l := range letters {
		if !rewound {
			t.letterAfter = l.ID
		}
		m := mail{letterID: l.ID}
		if decoding.Unmarshal(l.Data, &m.letter) != nil {
			m.letter = letter{Kind: review}
		}
		if t.live[l.Run] != nil || e.claims(l.Standing) {
			e.post(e.reach(t, l.Run), m)
		} else if node := e.holder(l.Standing); !slices.Contains(told, node) && (node != 0 || !e.works()) {
			told = append(told, node)
			e.point(node, t, nudge{})
		}
	}
	return err
}

// fetch reads the rows of runs that were reached by their number.
func (e *Engine) fetch(runs []*run) {
	e.mu.Unlock()
	rows, errs := e.readRuns(runs)
	e.mu.Lock()
	var deaf error
	if slices.ContainsFunc(rows, func(row *store.Run) bool { return row != nil && row.Status == store.Pending }) {
		deaf = e.hearOthers()
	}
	for i, r := range runs {
		switch t := r.tenant; {
		case deaf != nil:
			r.loading, r.failure = false, deaf
			e.later(t, func(time.Time) {})
		case errs[i] == nil && e.shared && e.holder(rows[i].Standing) != e.Cluster.ID():
			e.handOn(r, e.holder(rows[i].Standing), time.Now())
		case errs[i] == nil && !e.claims(rows[i].Standing):
			e.handOn(r, 0, time.Now()) // this node is the steward, and has yet to take over
		case errs[i] == nil:
			e.install(r, rows[i])
		case errors.Is(errs[i], store.ErrNotFound):
			r.loading, r.failure = false, noRun(e.Name(r.id))
			for _, m := range r.mail {
				if c := new(change); m.letterID != 0 { // its run has been deleted
					c.ops.DeleteLetter(m.letterID)
					e.submit(c)
				}
			}
		default:
			r.loading, r.failure = false, errs[i]
			e.later(t, func(now time.Time) { t.runningFrom, t.timerFrom, t.timerAt = 1, store.Timer{}, 1 })
		}
		e.enqueue(r)
	}
}
