package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/storetest"
)

type node struct {
	*Member
	store *store.Store
}

func join(t *testing.T, db *storetest.Database, o Options) node {
	t.Helper()
	st := db.Open()
	if o.Lease == 0 {
		o.Lease = time.Minute
	}
	m, err := Join(st, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = m.Leave() // some tests have stopped the server
		st.Close()
	})
	return node{m, st}
}

func (n node) write(lists ...*store.Ops) error {
	var ops store.Ops
	ops.SetFact("writer", []byte(strconv.FormatInt(n.ID(), 10)))
	return n.store.Commit(append(lists, &ops)...)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never came true that", what)
		}
	}
}

// bothWays runs a test with real notifications, and with quiet members in virtual time.
func bothWays(t *testing.T, test func(t *testing.T, db *storetest.Database, o Options)) {
	t.Run("live", func(t *testing.T) { test(t, storetest.Postgres(t), Options{}) })
	t.Run("quiet", func(t *testing.T) {
		db := storetest.Postgres(t)
		synctest.Test(t, func(t *testing.T) { test(t, db, Options{Quiet: true}) })
	})
}

func TestAMemberAloneIsTheSteward(t *testing.T) {
	n := join(t, storetest.SQLite(t), Options{})
	if err := n.Exclusive("a", func(fence *store.Ops) error { return n.write(fence) }); err != nil || !n.Alone() || !n.IsSteward() || !n.Safe() || n.ID() != 0 {
		t.Errorf("%v, %+v", err, n.Nodes())
	}
}

func TestLeavingHandsOverRunsTheSeatAndTheStewardship(t *testing.T) {
	bothWays(t, func(t *testing.T, db *storetest.Database, o Options) {
		a, b := join(t, db, o), join(t, db, o)
		var changes atomic.Int64
		b.OnChange(func() { changes.Add(1) })
		var ops store.Ops
		ops.InsertRun(&store.Run{ID: 1, Input: []byte("{}")})
		if err := a.write(&ops); err != nil || !a.IsSteward() || b.Steward() != a.ID() || a.Seat() == b.Seat() {
			t.Fatalf("%v, %+v", err, b.Nodes())
		}
		db.Exec(fmt.Sprint("UPDATE runs SET owner = ", a.ID()))
		if err := a.Leave(); err != nil {
			t.Fatal(err)
		}
		eventually(t, "b is the steward, and knows", func() bool { return b.IsSteward() && changes.Load() > 0 })
		if c := join(t, db, o); db.Number("SELECT count(owner) FROM runs") != 0 || c.Seat() != a.Seat() || c.ID() <= b.ID() || a.write() == nil {
			t.Errorf("%+v", c.Nodes())
		}
	})
}

func TestAFrontNodeIsStewardOnlyForWantOfOthers(t *testing.T) {
	db := storetest.Postgres(t)
	synctest.Test(t, func(t *testing.T) {
		front, worker := join(t, db, Options{Quiet: true, Role: Front}), join(t, db, Options{Quiet: true, Role: Worker})
		if time.Sleep(time.Minute); front.Steward() != worker.ID() {
			t.Errorf("the steward is %d", front.Steward())
		}
		_ = worker.Leave()
		eventually(t, "the front node is the steward", front.IsSteward)
	})
}

func TestNoWriteLandsAfterItsLease(t *testing.T) {
	db := storetest.Postgres(t)
	// A quiet member does not notice the time, like a frozen one.
	stale := join(t, db, Options{Quiet: true})
	db.Exec("DELETE FROM nodes")
	if err := stale.write(); !errors.Is(err, store.ErrUnavailable) || stale.Safe() || db.Number("SELECT count(*) FROM facts") != 0 {
		t.Errorf("got %v", err)
	}
	<-stale.Lost()
}

func TestALeaseThatRunsOutIsClearedUp(t *testing.T) {
	db := storetest.Postgres(t)
	dead, live := join(t, db, Options{Quiet: true}), join(t, db, Options{})
	asked := make(chan error)
	go func() {
		_, err := live.Ask(t.Context(), dead.ID(), "never handled", nil)
		asked <- err
	}()
	db.Exec(fmt.Sprint("UPDATE nodes SET expires_at = now() WHERE id = ", dead.ID()))
	if err := <-asked; !errors.Is(err, errGone) {
		t.Errorf("got %v", err)
	}
	eventually(t, "the other takes over", live.IsSteward)
	if dead.write() == nil || live.write() != nil {
		t.Error("the wrong node can write")
	}
}

func TestANodeThatCannotRenewStops(t *testing.T) {
	db := storetest.Postgres(t)
	n := join(t, db, Options{Lease: 3 * time.Second})
	rival := db.SQL()
	defer rival.Close()
	if _, err := rival.Exec("BEGIN; LOCK nodes"); err != nil {
		t.Fatal(err)
	}
	<-n.Lost()
	if err := n.write(); n.Safe() || !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestAFullClusterIsRefused(t *testing.T) {
	db := storetest.Postgres(t)
	st := db.Open()
	defer st.Close()
	db.Exec("INSERT INTO nodes (seat, name, role, started_at, expires_at) SELECT generate_series(0, 31), '', 'all', now(), 'infinity'")
	if _, err := Join(st, Options{}); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestAClockThatIsOffIsRefused(t *testing.T) {
	db := storetest.Postgres(t)
	synctest.Test(t, func(t *testing.T) { // where it is the year 2000
		st := db.Open()
		defer st.Close()
		if _, err := Join(st, Options{}); err == nil || db.Number("SELECT count(*) FROM nodes") != 0 {
			t.Errorf("got %v", err)
		}
	})
}

func TestMessagesArriveInOrderAndBeforeTheNewsOfLeaving(t *testing.T) {
	bothWays(t, func(t *testing.T, db *storetest.Database, o Options) {
		a, b := join(t, db, o), join(t, db, o)
		var got []int
		for i := range 10_000 {
			a.Send(b.ID(), "n", []byte(strconv.Itoa(i)))
		}
		b.Handle("n", func(_ int64, data []byte) []byte {
			n, _ := strconv.Atoi(string(data))
			got = append(got, n)
			return nil
		})
		b.Handle("count", func(from int64, _ []byte) []byte { return fmt.Append(nil, from, len(got)) })
		if answer, err := a.Ask(context.Background(), b.ID(), "count", nil); err != nil || string(answer) != fmt.Sprint(a.ID(), 10_000) {
			t.Errorf("%s, %v", answer, err)
		}
		atChange := make(chan int, 4)
		b.OnChange(func() { atChange <- len(got) })
		a.Send(b.ID(), "n", []byte("10000"))
		_ = a.Leave()
		if n := <-atChange; n != 10_001 || !slices.IsSorted(got) {
			t.Errorf("%d messages", n)
		}
	})
}

func TestHintsAndReportsReachOthers(t *testing.T) {
	db := storetest.Postgres(t)
	a, b := join(t, db, Options{Poll: time.Hour}), join(t, db, Options{})
	hinted := newBell()
	a.OnHint("news", hinted.ring)
	b.Hint("news")
	<-hinted
	a.Report(func() []byte { return []byte("well") })
	eventually(t, "the report is seen", func() bool { return string(b.Nodes()[0].Report) == "well" })
}

func TestExclusiveExcludes(t *testing.T) {
	bothWays(t, func(t *testing.T, db *storetest.Database, o Options) {
		var inside, done atomic.Int64
		var group sync.WaitGroup
		for _, n := range []node{join(t, db, o), join(t, db, o), join(t, db, o)} {
			for range 10 {
				group.Go(func() {
					err := n.Exclusive("one", func(fence *store.Ops) error {
						defer inside.Add(-1)
						if inside.Add(1) != 1 {
							t.Error("two are inside")
						}
						return n.write(fence)
					})
					if err == nil {
						done.Add(1)
					}
				})
			}
		}
		if group.Wait(); done.Load() != 30 {
			t.Errorf("%d got through", done.Load())
		}
	})
}

func TestAHolderThatLostTheMutexCannotWrite(t *testing.T) {
	db := storetest.Postgres(t)
	a, b := join(t, db, Options{Quiet: true}), join(t, db, Options{})
	err := a.Exclusive("one", func(stale *store.Ops) error {
		db.Exec("UPDATE mutexes SET expires_at = now()")
		if err := b.Exclusive("one", func(fence *store.Ops) error { return b.write(fence) }); err != nil {
			t.Error(err)
		}
		return a.write(stale)
	})
	if writer, _ := b.store.Fact("writer"); !errors.Is(err, store.ErrStale) || string(writer) != fmt.Sprint(b.ID()) || !a.Safe() {
		t.Errorf("%v, and %s wrote", err, writer)
	}
}
