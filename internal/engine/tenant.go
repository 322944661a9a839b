package engine

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/gammazero/deque"

	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/store"
)

// A tenant is one org's part of the engine. Every queue and cursor is per org,
// which is what keeps one org's flood from standing in front of another's runs.
type tenant struct {
	id  int64
	org atomic.Pointer[directory.Org]

	live  map[int64]*run
	bytes int64

	backlog *flow.Backlog
	// line holds the admitted runs in order. Those that have left are skipped.
	line       deque.Deque[*run]
	lined      int64 // those in it that have not left
	headQueued bool  // the head of the line has a ticket
	pacer      *run  // see lineOpen
	emails     flow.Window

	lent      map[int64]*loan
	lentTo    map[int64]int64 // their weight, by node
	waiters   flow.Waiters
	grants    map[grantKey]*grant // on their way to their runs
	enlisting int                 // waiters on their way to the disk
	pausedAt  int64               // when the steward last told of a pause
	opening   int                 // runs whose start is on its way to the disk, and whose first call waits for that
	rulesUpTo int64               // the newest workflow whose rules the backlog is known to have
	cycles    cycleSearch
	// The last turn had to move some members, so the next reads a whole page.
	sifting, siftingWaiters bool

	work          flow.Queue[*run]
	ready         flow.Queue[ticket]
	issued, spent int64 // tickets, for positions
	callTurn      flow.Queue[*tenant]
	callWaiters   deque.Deque[ticket]
	inFlight      int

	// Where to look on disk for runs that need to be loaded. Zero is nowhere.
	screenFrom      int64
	burstAt         time.Time // when the first burst is due
	runningFrom     int64
	rewinds         int // looks at the disk that are put off after a failure
	timerFrom       store.Timer
	timerAt         int64 // when the first of those timers is due
	letterAfter     int64
	oldestLetter    int64     // at the last sweep
	claimAfter      time.Time // until when it leaves due runs to other nodes
	hasLetters      bool
	timersBehind    bool // the last load left some that were due
	hungry, starved bool
	// A started run, or the next in line, is too large to be loaded now.
	stuck, lineStuck bool
	breather         time.Time // until when it admits no runs from disk
	alarm            alarm

	started atomic.Int64 // tasks, since boot
	left    int64        // runs that have left the backlog
	cadence cadence
	trend   flow.Trend
	load    load
	busy    bool

	deliveries deliveries
	counts     Counts
	oldest     oldest
	// Runs ended since boot, by status.
	ended, endedTopLevel [store.Cancelled + 1]int64
}

func (e *Engine) tenant(org *directory.Org, now time.Time) *tenant {
	t := e.tenants[org.ID]
	if t == nil {
		t = &tenant{id: org.ID, live: map[int64]*run{}}
		t.org.Store(org)
		e.clearLimits(t, now)
		t.adopt(org, now)
		e.tenants[org.ID] = t
	}
	return t
}

// clearLimits gives a tenant limits with nothing waiting and nothing taken.
func (e *Engine) clearLimits(t *tenant, now time.Time) {
	org := t.org.Load()
	t.backlog, t.waiters, t.grants = flow.NewBacklog(now, org.Plan.Quotas()), flow.NewWaiters(now), map[grantKey]*grant{}
	t.lent, t.lentTo, t.emails = map[int64]*loan{}, map[int64]int64{}, flow.Window{}
	t.emails.Set(now, org.Plan.Emails)
	t.backlog.Ageing = store.FirstID(time.UnixMicro(e.Settings.PriorityAgeing.Microseconds()))
	t.waiters.Ageing = t.backlog.Ageing
	t.waiters.Keys.Set(now, org.Limits)
	e.adoptRules(t, now)
}

func (e *Engine) adoptRules(t *tenant, now time.Time) {
	limits := map[string]flow.Limit{}
	for rule, limit := range e.Catalog.Rules(t.id) {
		limits[rule] = flow.Limit{Concurrency: limit}
	}
	if t.backlog.Keys.Set(now, limits) {
		e.recall(t, math.MinInt64, now)
		e.crave(t, now)
	}
}

// followRules sees to it that a run never meets the backlog before the rules of its definition do.
func (e *Engine) followRules(t *tenant, workflow int64, terms *terms, now time.Time) {
	if len(terms.claims()) > 0 && workflow > t.rulesUpTo {
		t.rulesUpTo = workflow
		e.adoptRules(t, now)
	}
}

// workflowAdded applies a new version's concurrency limits to all that waits, at once.
func (e *Engine) workflowAdded(w *catalog.Workflow) {
	if len(w.Rules) == 0 && len(e.Catalog.Rules(w.Org)) == 0 {
		return
	}
	org := e.Directory.OrgByID(w.Org)
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	e.adoptRules(e.tenant(org, now), now)
}

func (t *tenant) adopt(org *directory.Org, now time.Time) {
	t.org.Store(org)
	t.work.Weight, t.ready.Weight, t.callTurn.Weight = org.Weight, org.Weight, org.Weight
	t.emails.Set(now, org.Plan.Emails)
}

// orgChanged applies a new plan to all that waits, at once.
func (e *Engine) orgChanged(org *directory.Org) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	t := e.tenant(org, now)
	old := t.org.Load().Plan
	t.adopt(org, now)
	if old.Quotas() != org.Plan.Quotas() {
		t.backlog.Set(now, org.Plan.Quotas())
		e.recall(t, math.MinInt64, now)
	}
	c := &change{tenant: t}
	if t.waiters.Keys.Set(now, org.Limits) {
		var memory time.Duration
		for name := range org.Limits {
			memory = max(memory, t.waiters.Keys.Memory(name))
		}
		c.ops.RememberGrants(t.id, limitsQuota, now, memory)
	}
	if old != org.Plan {
		c.ops.RememberGrants(t.id, runsQuota, now, t.backlog.Memory())
		c.ops.RememberGrants(t.id, emailsQuota, now, t.emails.Memory())
		c.ops.RememberGrants(t.id, catalog.CreatesQuota, now, org.Plan.Creates.Period)
	}
	if old.StepRate != org.Plan.StepRate || old.RunTime != org.Plan.RunTime {
		c.letters = true
		c.ops.PostToWaiting(t.id, letter{Kind: review}.encode())
		for _, r := range t.live {
			e.post(r, mail{letter: letter{Kind: review}})
		}
	}
	if c.ops.Len() > 0 && e.steward { // every node is told, and one writes
		e.submit(c)
	}
	e.crave(t, now)
}

func (t *tenant) stopTimers() {
	t.alarm.Stop()
	for _, r := range t.live {
		r.alarm.Stop()
	}
}

// unknown has the directory read an org that another node has only just made, and
// reports whether that failed. It tells the engine of the org, so it is called without the mutex.
func (e *Engine) unknown(org int64) bool { return e.Directory.OrgByID(org) == nil }

// tenantOf also finds an org that has been deleted, and left records behind. Under
// the mutex it is only for an org that is not unknown.
func (e *Engine) tenantOf(org int64) *tenant { return e.tenant(e.Directory.OrgByID(org), e.booted) }
