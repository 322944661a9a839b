package postgres

import (
	"testing"

	"github.com/weir/weir/internal/store"
)

func TestABatchOfManyRunsIsAFewStatements(t *testing.T) {
	var ops store.Ops
	for id := range int64(300) {
		run := &store.Run{ID: id + 1}
		switch id % 3 {
		case 0:
			ops.InsertRun(run)
		case 1:
			ops.UpdateRun(run, run.Standing)
		case 2:
			ops.UpdateRun(run, store.Standing{Status: store.Running})
		}
		ops.PutBlob(id, 1, nil)
		ops.DeleteLetter(id)
	}
	var m merger
	list, _ := ops.Contents()
	for _, op := range list {
		m.add(op)
	}
	if len(m.groups) != 5 {
		t.Errorf("%d statements", len(m.groups))
	}
}
