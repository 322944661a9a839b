package cli

import (
	"strings"
	"testing"
)

func TestColumnsStayAlignedAroundARowThatEndsInEmptyCells(t *testing.T) {
	var out strings.Builder
	table(&out, []string{"ID", "NEXT", "LAST"}, []string{"a", "tomorrow", ""}, []string{"b", "now", "today"})
	if want := "ID  NEXT      LAST\na   tomorrow\nb   now       today\n"; out.String() != want {
		t.Errorf("got\n%s", &out)
	}
}
