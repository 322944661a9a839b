package store_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/storetest"
)

func onBoth(t *testing.T, test func(*testing.T, *store.Store)) {
	storetest.Each(t, func(t *testing.T, db *storetest.Database) {
		st := db.Open()
		defer st.Close()
		test(t, st)
	})
}

func commit(st *store.Store, write func(*store.Ops)) error {
	var ops store.Ops
	write(&ops)
	return st.Commit(&ops)
}

func commitOrFail(t *testing.T, st *store.Store, write func(*store.Ops)) {
	t.Helper()
	if err := commit(st, write); err != nil {
		t.Fatal(err)
	}
}

func hasFact(r *store.Reader) bool {
	_, err := r.Fact("a")
	return err == nil
}

func TestACommitThatFailsSaysWhyAndWritesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, st *store.Store) {
		key := store.StartKey{Key: "k", Digest: []byte{}}
		commitOrFail(t, st, func(o *store.Ops) { o.PutStartKey(key) })
		swap := func(o *store.Ops) {
			o.Require(`UPDATE start_keys SET first_run = 1 WHERE first_run = ? RETURNING 1`, int64(0))
		}
		commitOrFail(t, st, swap)
		for _, c := range []struct {
			write func(*store.Ops)
			want  error
		}{
			{swap, store.ErrStale},
			{func(o *store.Ops) { o.Require(`SELECT 1 FROM start_keys WHERE key = ?`, "other") }, store.ErrStale},
			{func(o *store.Ops) { o.PutStartKey(key) }, store.ErrConflict},
		} {
			if err := commit(st, func(o *store.Ops) { o.SetFact("a", []byte("1")); c.write(o) }); !errors.Is(err, c.want) || hasFact(st.Reader) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		}
	})
}

func TestAnyBytesAreText(t *testing.T) {
	onBoth(t, func(t *testing.T, st *store.Store) {
		texts := []string{"a\x00b", "a\x00c", "\xff\xfe", "\xf4", "\U0010FF00", "\x00", "\uFFFD", "é?'\\x41", "\U00100000\xc3"}
		for _, alone := range []bool{true, false} {
			var ops store.Ops
			for _, text := range texts {
				if ops.KeepFact(text, []byte(text)); alone {
					ops.SetFact(text, []byte(text))
				}
			}
			commitOrFail(t, st, func(o *store.Ops) { o.Append(&ops) })
			for _, text := range texts {
				if value, err := st.Fact(text); string(value) != text {
					t.Errorf("%q has %q: %v", text, value, err)
				}
			}
			names, err := store.Claim(st.Claimer)
			if slices.Sort(names); !slices.Equal(names, slices.Sorted(slices.Values(texts))) {
				t.Errorf("%q, %v", names, err)
			}
		}
	})
}

func TestASnapshotDeletesOnlyIfItSucceeds(t *testing.T) {
	onBoth(t, func(t *testing.T, st *store.Store) {
		commitOrFail(t, st, func(o *store.Ops) { o.SetFact("a", []byte("1")) })
		for _, outcome := range []error{errors.New("no"), nil} {
			err := st.Snapshot(func(r *store.Reader) error {
				if names, err := store.Claim(r); len(names) != 1 {
					t.Errorf("%q, %v", names, err)
				}
				return outcome
			})
			if !errors.Is(err, outcome) || hasFact(st.Reader) != (outcome != nil) {
				t.Errorf("got %v after %v", err, outcome)
			}
		}
	})
}

func TestASnapshotDoesNotSeeLaterCommits(t *testing.T) {
	st := storetest.Postgres(t).Open()
	defer st.Close()
	err := st.Snapshot(func(r *store.Reader) error {
		before := hasFact(r)
		commitOrFail(t, st, func(o *store.Ops) { o.SetFact("a", []byte("1")) })
		if before || hasFact(r) || !hasFact(st.Reader) {
			t.Error("it saw the fact")
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestPagesMissNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, st *store.Store) {
		const runs = 700
		commitOrFail(t, st, func(o *store.Ops) {
			for id := range int64(runs) {
				o.InsertRun(&store.Run{ID: id + 1, Org: 1, Input: []byte{}, Standing: store.Standing{Lane: "api", WakeAt: 1 + id/100}})
			}
		})
		for _, rows := range []func(func(*store.Run, error) bool){st.Lane(1, "api", 0), st.Timers(1, store.Timer{})} {
			var n int64
			for row, err := range rows {
				if n++; err != nil || row.ID != n {
					t.Fatalf("row %d is %+v: %v", n, row, err)
				}
			}
			if n != runs {
				t.Errorf("%d rows", n)
			}
		}
	})
}

// SQLite runs each statement in its place, so it is the oracle for PostgreSQL's merging.
func TestMergedWritesComeOutAsIfInOrder(t *testing.T) {
	outcome := func(db *storetest.Database) (seen []any) {
		st := db.Open()
		defer st.Close()
		random := rand.New(rand.NewPCG(1, 2))
		var runs int64
		blobs := map[int64]bool{}
		for range 10 {
			commitOrFail(t, st, func(o *store.Ops) {
				for range 200 {
					id, data := max(1, runs-random.Int64N(8)), fmt.Append(nil, random.Int())
					run := &store.Run{ID: id, Org: 1, Input: data, State: data, Standing: store.Standing{Status: store.Status(random.IntN(3))}}
					switch n := random.IntN(40); {
					case n < 5:
						runs++
						run.ID = runs
						o.InsertRun(run)
					case n < 15:
						o.UpdateRun(run, run.Standing)
					case n < 25:
						o.UpdateRun(run, store.Standing{HeldBy: "other"})
					case n == 25:
						o.PostToWaiting(1, data)
					case n < 30:
						o.PostLetter(1, id, data)
					case blobs[id]:
						o.DeleteBlob(id, 1)
						blobs[id] = false
					default:
						o.PutBlob(id, 1, data)
						blobs[id] = true
					}
				}
			})
		}
		letters, err := st.Letters(1, 0, 10_000, false)
		for id := range runs {
			run, _ := st.Run(1, id+1)
			blob, _ := st.Blob(id+1, 1)
			seen = append(seen, run.Status, string(run.State), string(blob))
		}
		return append(seen, letters, err)
	}
	if embedded, shared := outcome(storetest.SQLite(t)), outcome(storetest.Postgres(t)); len(embedded) < 100 || !reflect.DeepEqual(embedded, shared) {
		t.Errorf("SQLite has\n%v\nand PostgreSQL\n%v", embedded, shared)
	}
}

func TestACursorMissesNoLetterOfSeveralNodes(t *testing.T) {
	db := storetest.Postgres(t)
	const nodes, each = 3, 100
	var writers sync.WaitGroup
	for range nodes {
		st := db.Open()
		defer st.Close()
		writers.Go(func() {
			for range each {
				if err := commit(st, func(o *store.Ops) { o.PostLetter(1, 1, []byte{}); o.Require(`SELECT pg_sleep(random() / 500)`) }); err != nil {
					t.Error(err)
				}
			}
		})
	}
	done := make(chan struct{})
	go func() { writers.Wait(); close(done) }()
	st := db.Open()
	defer st.Close()
	var read int
	for after, last := int64(0), false; !last; {
		select {
		case <-done:
			last = true
		default:
		}
		letters, _ := st.Letters(1, after, nodes*each, false)
		for _, l := range letters {
			after, read = l.ID, read+1
		}
	}
	if read != nodes*each {
		t.Errorf("%d letters were read", read)
	}
}

func TestAStoreWhoseConnectionBrokeWritesNoMore(t *testing.T) {
	db := storetest.Postgres(t)
	st := db.Open()
	defer st.Close()
	db.Exec(`SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'weir'`)
	for range 2 {
		if err := commit(st, func(o *store.Ops) { o.SetFact("a", []byte("1")) }); !errors.Is(err, store.ErrUnavailable) {
			t.Errorf("got %v", err)
		}
	}
	if _, err := store.Claim(st.Claimer); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}
