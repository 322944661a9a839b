package postgres

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/store"
)

// ForManyRows returns the statement that several of one kind are merged into, or nothing.
func ForManyRows(st *store.Store, query string) (string, error) {
	row := make([]any, strings.Count(query, "?"))
	g := group{Op: store.Op{Query: query}, shape: shapeOf(query), rows: [][]any{row, row}}
	if g.shape.many == "" {
		return "", nil
	}
	s, err := g.statement(st.Server().(*Database).commits)
	return s.query, err
}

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
