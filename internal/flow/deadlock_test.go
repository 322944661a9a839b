package flow

import (
	"slices"
	"testing"
)

func TestOnlyWaitsThatNothingCanEndAreADeadlock(t *testing.T) {
	wait := func(run int64, wants string, loan int64, pins ...Hold) Wait {
		return Wait{run, []Claim{{Rule: "host", Key: wants, Loan: loan}}, pins}
	}
	slot := func(key string, id int64) Hold { return Hold{Rule: "host", Key: key, Slot: id, Kind: Shared, Size: 1} }
	loan := func(key string, id int64) Hold { return Hold{Rule: "host", Key: key, Slot: id, Kind: Borrowed} }
	never := func(int, func(Claim) bool) bool { return false }
	for name, c := range map[string]struct {
		limit int64
		waits []Wait
		want  []int64
	}{
		"crosswise":            {1, []Wait{wait(3, "b", 0, slot("a", 1)), wait(4, "a", 0, slot("b", 2))}, []int64{4, 3}},
		"with room":            {2, []Wait{wait(3, "b", 0, slot("a", 1)), wait(4, "a", 0, slot("b", 2))}, nil},
		"a chain":              {1, []Wait{wait(3, "b", 0, slot("a", 1)), wait(4, "c", 0, slot("b", 2))}, nil},
		"behind a cycle":       {1, []Wait{wait(9, "a", 0, slot("z", 8)), wait(3, "b", 0, slot("a", 1)), wait(4, "a", 0, slot("b", 2))}, []int64{4, 3}},
		"siblings, one slot":   {2, []Wait{wait(3, "b", 0, slot("a", 1)), wait(5, "b", 0, slot("a", 1)), wait(4, "a", 0, slot("b", 2), slot("b", 6))}, nil},
		"waiting for a loan":   {1, []Wait{wait(3, "a", 7, slot("a", 1))}, nil},
		"the borrower is held": {1, []Wait{wait(6, "a", 7, slot("a", 1), slot("b", 2)), wait(5, "b", 0, slot("a", 1), loan("a", 7))}, []int64{6, 5}},
	} {
		var got []int64
		for _, link := range Deadlock(c.waits, func(string) Limit { return Limit{Concurrency: c.limit} }, never) {
			got = append(got, link.Run)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the cycle is %v, want %v", name, got, c.want)
		}
	}
}
