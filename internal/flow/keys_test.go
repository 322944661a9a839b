package flow

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"
)

type member struct {
	id     int64
	lane   Lane
	name   string
	claims []Claim
	holds  []Hold
}

// A yard drives a backlog's keys as the engine does, with its members in a list for the oracle to search.
type yard struct {
	*Backlog
	t       *testing.T
	now     time.Time
	lastID  int64
	limits  map[string]Limit
	waiting []*member // oldest first
	running []*member
	reads   int
}

func newYard(t *testing.T, quotas Quotas, limits map[string]Limit) *yard {
	y := &yard{Backlog: NewBacklog(epoch, quotas), t: t, now: epoch, limits: limits}
	y.Ageing = 20
	y.Keys.Set(epoch, limits)
	return y
}

func (y *yard) join(source string, priority int, claims ...Claim) *member {
	y.lastID++
	m := &member{id: y.lastID, lane: Lane{Source: source, Priority: priority}, claims: claims}
	y.Join(y.now, source)
	m.name, y.waiting = y.LaneFor(y.now, m.lane, claims).Name(), append(y.waiting, m)
	y.Add(y.now, m.name, m.id, 1)
	return m
}

// fits is the oracle: it counts the running members.
func (y *yard) fits(m *member) bool {
	for _, c := range m.claims {
		var n int64
		for _, other := range y.running {
			if slices.ContainsFunc(other.claims, c.Same) {
				n++
			}
		}
		if n >= y.limits[c.Rule].Concurrency {
			return false
		}
	}
	return y.sources[m.lane.Source].room(y.now) > 0
}

// admit gives turns until there are none, and calls started before each member takes its keys.
func (y *yard) admit(started func(*member)) {
	for {
		turn, ok := y.Next(y.now)
		if !ok {
			return
		}
		var next int64
		for _, m := range slices.Clone(y.waiting) {
			if m.name != turn.Lane || m.id < turn.From {
				continue
			}
			if y.reads++; turn.Room == 0 || m.id >= turn.Before {
				next = m.id
				break
			}
			lane, refused := y.Sort(y.now, turn, m.id, m.claims)
			if refused && lane != turn.Lane {
				m.name = lane
				continue
			}
			if refused {
				next = m.id
				break
			}
			if started(m); !y.Take(y.now, turn) {
				y.t.Fatalf("%d was not taken in its turn", m.id)
			}
			turn.Room--
			m.holds, _ = y.Keys.Take(y.now, m.claims, m.id)
			y.waiting, y.running = slices.DeleteFunc(y.waiting, func(other *member) bool { return other == m }), append(y.running, m)
			y.Start(y.now, m.lane.Source)
		}
		y.Took(y.now, turn, next)
	}
}

func (y *yard) end(m *member) {
	y.running = slices.DeleteFunc(y.running, func(other *member) bool { return other == m })
	for _, h := range m.holds {
		y.Keys.Free(h)
	}
}

func TestKeysAreKeptInOrderAndNothingIdles(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 6))
		limits := func() map[string]Limit {
			return map[string]Limit{"host": {Concurrency: 1}, "site": {Concurrency: 1 + r.Int64N(2)}, "all": {Concurrency: 1 + r.Int64N(5)}}
		}
		y := newYard(t, Quotas{PerSource: pick(r, Rate{}, Rate{2, 5 * time.Second}), Buffer: -1}, limits())
		rank := func(m *member) int64 { return y.Rank(m.lane.Priority, m.id) }
		for range 300 {
			switch op := r.IntN(20); {
			case op < 9:
				claims := []Claim{{Rule: "host", Key: strconv.Itoa(r.IntN(6))}, {Rule: "site", Key: strconv.Itoa(r.IntN(2))}, {Rule: "all"}}
				y.join(pick(r, "a", "b", "c"), pick(r, 1, 5, 5, 9), slices.DeleteFunc(claims, func(Claim) bool { return r.IntN(3) == 0 })...)
			case op < 15 && len(y.running) > 0:
				y.end(pick(r, y.running...))
			case op == 15 && len(y.waiting) > 0:
				i := r.IntN(len(y.waiting))
				y.Remove(y.waiting[i].name)
				y.Leave(y.now, y.waiting[i].lane.Source, false)
				y.waiting = slices.Delete(y.waiting, i, i+1)
			case op == 16:
				y.limits = limits()
				y.Keys.Set(y.now, y.limits)
			default:
				y.now = y.now.Add(time.Second)
			}
			if r.IntN(2) == 0 {
				continue
			}
			y.admit(func(m *member) {
				able := slices.DeleteFunc(slices.Clone(y.waiting), func(other *member) bool { return !y.fits(other) })
				if !slices.Contains(able, m) {
					t.Fatalf("seed %d: %d started beyond a limit", seed, m.id)
				}
				if first := slices.MinFunc(able, func(a, b *member) int { return cmp.Compare(rank(a), rank(b)) }); rank(first) < rank(m) {
					t.Fatalf("seed %d: %d overtook %d", seed, m.id, first.id)
				}
			})
			if i := slices.IndexFunc(y.waiting, y.fits); i >= 0 {
				t.Fatalf("seed %d: %d could run, and waits in %q", seed, y.waiting[i].id, y.waiting[i].name)
			}
		}
	}
}

func TestFreeingASlotReadsOneWaiterHoweverManyWait(t *testing.T) {
	y := newYard(t, Quotas{Buffer: -1}, map[string]Limit{"host": {Concurrency: 1}, "all": {Concurrency: 1}})
	for i := range 2000 {
		y.join(strconv.Itoa(i%500), 0, Claim{Rule: "host", Key: strconv.Itoa(i)}, Claim{Rule: "all"})
	}
	y.admit(func(*member) {})
	if len(y.lanes) > 500 {
		t.Errorf("%d lanes for 500 sources behind one limit", len(y.lanes))
	}
	y.reads = 0
	for range 100 {
		y.end(y.running[0])
		y.admit(func(*member) {})
	}
	if y.reads > 200 || y.running[0].id != 101 {
		t.Errorf("100 releases read %d members, and run %d has the slot", y.reads, y.running[0].id)
	}
}

func TestWaitingAgesARunUpward(t *testing.T) {
	y := newYard(t, Quotas{Buffer: -1}, map[string]Limit{"all": {Concurrency: 1}})
	y.join("a", 9, Claim{Rule: "all"})
	y.admit(func(*member) {})
	low := y.join("a", 4, Claim{Rule: "all"})
	overtaken := 0
	for ; y.running[0] != low; overtaken++ {
		y.join("a", 6, Claim{Rule: "all"})
		y.end(y.running[0])
		y.admit(func(*member) {})
	}
	if want := 2 * int(y.Ageing); overtaken < want-1 || overtaken > want+1 {
		t.Errorf("it was overtaken %d times, want about %d", overtaken, want)
	}
}

func TestASlotIsLentToOneAndTakenUntilItsLastSharerEnds(t *testing.T) {
	var k Keys
	k.Set(epoch, map[string]Limit{"host": {Concurrency: 1}})
	plain, lent := []Claim{{Rule: "host", Key: "h"}}, []Claim{{Rule: "host", Key: "h", Loan: 7}}
	refused := func(claims []Claim) bool { _, refused := k.Refusal(epoch, claims); return refused }
	take := func(claims []Claim, slot int64) Hold { holds, _ := k.Take(epoch, claims, slot); return holds[0] }
	parent := take(plain, 1)
	share := parent
	share.Kind = Shared
	if k.Hold(share); refused(lent) || !refused(plain) {
		t.Fatal("only the child may use its parent's slot")
	}
	loan := take(lent, 2)
	if k.Free(parent); !refused(lent) || !refused(plain) {
		t.Fatal("the slot is free while a child uses it")
	}
	k.Free(loan)
	if k.Free(share); refused(plain) {
		t.Fatal("the slot is still taken")
	}
}

func TestLaneNamesReadBack(t *testing.T) {
	for _, l := range []Lane{{Source: "api", Priority: 5}, {Source: "a b", Priority: 9}, {Priority: 5, Claims: []Claim{{Rule: "r", Key: "k", Loan: -3}, {Rule: "all"}}}} {
		if got := ParseLane(l.Name()); got.Source != l.Source || got.Priority != l.Priority || !slices.Equal(got.Claims, l.Claims) {
			t.Errorf("%+v reads back as %+v", l, got)
		}
	}
}
