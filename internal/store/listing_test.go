package store_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/storetest"
)

func TestListingsAgreeWithReadingEveryRun(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *storetest.Database) {
		st, random := db.Open(), rand.New(rand.NewPCG(1, 2))
		defer st.Close()
		sources := []string{"api", "api", "api", "hook", "cron"}
		var ops store.Ops
		for family := range int64(6) {
			ops.InsertWorkflow(&store.Workflow{ID: family + 1, Family: family + 1, Org: family%2 + 1, Name: string(rune('a' + family)), Source: []byte("x")})
		}
		var runs []*store.Run
		for id := int64(1 << 40); len(runs) < 1500; id += 1 + random.Int64N(1<<random.IntN(24)) {
			family := random.Int64N(6)
			run := &store.Run{ID: id, Org: family%2 + 1, Family: family + 1, Source: sources[random.IntN(5)], Parent: random.Int64N(3), Input: []byte("1")}
			run.Status = store.Status(random.IntN(7) * random.IntN(2))
			runs = append(runs, run)
			ops.InsertRun(run)
		}
		for range 3 {
			if err := st.Commit(&ops); err != nil {
				t.Fatal(err)
			}
			for more := true; more; {
				var err error
				if more, err = st.Tidy(); err != nil {
					t.Fatal(err)
				}
			}
			for range 150 {
				f := store.Filter{Org: 1 + random.Int64N(2), Oldest: random.IntN(2) == 0, TopLevel: random.IntN(8) == 0, Limit: 1 + random.IntN(40)}
				f.Family = random.Int64N(2) * (f.Org + 2*random.Int64N(3))
				f.Source = []string{"", "", "api", "cron", "none"}[random.IntN(5)]
				f.Parent = random.Int64N(3) * random.Int64N(2)
				f.After = random.Int64N(2) * runs[random.IntN(len(runs))].ID
				for range random.IntN(3) {
					f.Statuses = append(f.Statuses, store.Status(random.IntN(7)*random.IntN(2)))
				}
				checkListing(t, st, f, runs)
			}
			ops = store.Ops{}
			for _, run := range runs {
				if before := run.Standing; random.IntN(2) == 0 {
					run.Status = store.Status(random.IntN(7))
					ops.UpdateRun(run, before)
				}
			}
		}
	})
}

func checkListing(t *testing.T, st *store.Store, f store.Filter, runs []*store.Run) {
	var got, want []int64
	for run, err := range st.Runs(f) {
		if err != nil {
			t.Fatalf("%+v: %v", f, err)
		}
		got = append(got, run.ID)
	}
	for _, run := range runs {
		if run.Org == f.Org && run.Family == cmp.Or(f.Family, run.Family) && run.Source == cmp.Or(f.Source, run.Source) &&
			run.Parent == cmp.Or(f.Parent, run.Parent) && (!f.TopLevel || run.Parent == 0) &&
			(f.Statuses == nil || slices.Contains(f.Statuses, run.Status)) &&
			(f.After == 0 || run.ID != f.After && run.ID > f.After == f.Oldest) {
			want = append(want, run.ID)
		}
	}
	if !f.Oldest {
		slices.Reverse(want)
	}
	if want = want[:min(len(want), f.Limit)]; !slices.Equal(got, want) {
		t.Fatalf("%+v lists\n%v, want\n%v", f, got, want)
	}
}
