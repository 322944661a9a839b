package store_test

import (
	"testing"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/storetest"
)

// Each commit begins eight runs, moves sixteen on, and ends eight.
func BenchmarkCommitOnPostgreSQL(b *testing.B) {
	st := storetest.Postgres(b).Open()
	defer st.Close()
	data, running := make([]byte, 200), store.Standing{Status: store.Running, Owner: 1}
	b.ReportAllocs()
	for last := int64(0); b.Loop(); last += 8 {
		var ops store.Ops
		for id := last + 1; id <= last+8; id++ {
			run := func(id int64, s store.Standing) *store.Run {
				return &store.Run{ID: id, Org: 1, Source: "api", Input: data[:20], State: data, History: data, Standing: s}
			}
			ops.InsertRun(run(id, running))
			ops.UpdateRun(run(id-8, running), running)
			ops.UpdateRun(run(id-16, running), running)
			ops.UpdateRun(run(id-24, store.Standing{Status: store.Completed}), running)
		}
		if err := st.Commit(&ops); err != nil {
			b.Fatal(err)
		}
	}
}
