package engine

import (
	"errors"
	"iter"
	"time"

	"github.com/weir/weir/internal/store"
)

const (
	// page is the most runs of one kind that an org loads between two commits.
	page = 256
	// loadTime is how long loading for many orgs may delay the next commit.
	loadTime = time.Millisecond
)

// crave asks the writer to load runs for the tenant, now or when some are due.
func (e *Engine) crave(t *tenant, now time.Time) {
	if t.hungry || e.phase != serving {
		return
	}
	due := fromMicros(t.timerAt)
	if t.backlog.Admitted() <= lineLength/2 && !t.lineStuck {
		admit := t.backlog.Due(now)
		if !admit.IsZero() && admit.Before(t.breather) {
			admit = t.breather
		}
		due = sooner(due, admit)
	}
	if len(t.grants) < mostGrants {
		due = sooner(due, t.waiters.Due(now))
	}
	if t.screenFrom == 0 {
		due = sooner(due, t.burstAt)
	} else if !t.lineStuck {
		due = now
	}
	switch {
	case t.runningFrom == 0 && !t.hasLetters && (due.IsZero() || due.After(now)):
		if !due.Equal(t.alarm.at) {
			t.alarm.set(due, func() {
				e.mu.Lock()
				defer e.mu.Unlock()
				t.alarm.rang()
				e.crave(t, time.Now())
			})
		}
	case e.hasRoom(t):
		t.hungry = true
		e.hungry.PushBack(t)
		e.writer.Signal()
	default:
		e.starve(t)
	}
}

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
	for _, source := range []func(*tenant) error{e.screen, e.settleBursts, e.grantWaiters, e.loadLetters, e.loadRunning, e.loadTimers, e.loadBacklog} {
		if e.phase != serving || !e.hasRoom(t) {
			break
		}
		if err := source(t); err != nil {
			return err
		}
	}
	return nil
}

// readPage reads rows while wanted says so, and returns the first that it left.
func (e *Engine) readPage(rows iter.Seq2[*store.Run, error], wanted func(n int, row *store.Run) bool) (taken []*store.Run, left *store.Run, err error) {
	e.mu.Unlock()
	defer e.mu.Lock()
	for row, err := range rows {
		if err != nil {
			return nil, nil, err
		}
		if len(taken) == page || !wanted(len(taken), row) {
			return taken, row, nil
		}
		taken = append(taken, row)
	}
	return taken, nil, nil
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
}

// wakeAll gives turns to the rows that fit, and returns the first that does not.
func (e *Engine) wakeAll(t *tenant, rows []*store.Run, left *store.Run) *store.Run {
	for _, row := range rows {
		if t.live[row.ID] == nil && !e.takes(t, row) {
			return row
		}
		if t.live[row.ID] == nil {
			r := &run{engine: e, tenant: t, id: row.ID}
			e.install(r, row)
			e.enqueue(r)
		}
	}
	return left
}

// The loaders clear a cursor before they read and Offer what they leave, since
// an eviction may move the same cursor meanwhile.

func (e *Engine) loadRunning(t *tenant) error {
	from := t.runningFrom
	if from == 0 {
		return nil
	}
	t.runningFrom = 0
	rows, left, err := e.readPage(e.Store.Loader.Running(t.id, from), func(int, *store.Run) bool { return true })
	if err != nil {
		left = &store.Run{ID: from, Standing: store.Standing{Status: store.Running}}
	}
	if left = e.wakeAll(t, rows, left); left != nil {
		t.offer(left.ID, left.Standing, time.Now())
	}
	return err
}

func (e *Engine) loadTimers(t *tenant) error {
	now, from, at := time.Now().UnixMicro(), t.timerFrom, t.timerAt
	if at == 0 || at > now {
		return nil
	}
	// An offer of any timer that is due by now lowers this mark.
	mark := store.Timer{At: now + 1}
	t.timerFrom, t.timerAt = mark, 0
	rows, left, err := e.readPage(e.Store.Loader.Timers(t.id, from), func(_ int, row *store.Run) bool { return row.WakeAt <= now })
	if err != nil {
		left = &store.Run{ID: from.Run, Standing: store.Standing{WakeAt: max(from.At, 1)}}
	}
	left = e.wakeAll(t, rows, left)
	if t.timersBehind = left != nil && left.WakeAt <= now; left == nil {
		return nil
	}
	if left.WakeAt < t.timerFrom.At {
		t.timerFrom = store.Timer{At: left.WakeAt, Run: left.ID}
	}
	if t.timerAt == 0 || left.WakeAt < t.timerAt {
		t.timerAt = left.WakeAt
	}
	return err
}

func (e *Engine) loadLetters(t *tenant) error {
	if !t.hasLetters {
		return nil
	}
	after := t.letterAfter
	t.hasLetters = false
	e.mu.Unlock()
	letters, err := e.Store.Loader.Letters(t.id, after, page)
	e.mu.Lock()
	rewound := t.letterAfter != after
	t.hasLetters = t.hasLetters || err != nil || len(letters) == page
	for _, l := range letters {
		m := mail{letterID: l.ID}
		if decoding.Unmarshal(l.Data, &m.letter) != nil {
			m.letter = letter{Kind: review}
		}
		if e.post(e.reach(t, l.Run), m); !rewound {
			t.letterAfter = l.ID
		}
	}
	return err
}

// fetch reads the rows of runs that were reached by their number.
func (e *Engine) fetch(runs []*run) {
	rows, errs := make([]*store.Run, len(runs)), make([]error, len(runs))
	e.mu.Unlock()
	for i, r := range runs {
		rows[i], errs[i] = e.Store.Loader.Run(r.tenant.id, r.id)
	}
	e.mu.Lock()
	for i, r := range runs {
		switch t := r.tenant; {
		case errs[i] == nil:
			e.install(r, rows[i])
		case errors.Is(errs[i], store.ErrNotFound):
			r.loading, r.failure = false, noRun(e.Name(r.id))
		default:
			r.loading, r.failure = false, errs[i]
			e.later(t, func(now time.Time) { t.runningFrom, t.timerFrom, t.timerAt = 1, store.Timer{}, 1 })
		}
		e.enqueue(r)
	}
}
