package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestALargeMemberThatStepsPassOnIsStoredOnce(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.define("carry", `
do:
- each:
    for: {in: '${ [range(6)] }'}
    do:
    - count: {set: '${ .n += 1 }'}
    - pause: {if: $index == 2, wait: PT1M}`)
		var rows []string
		for n := range 20_000 {
			rows = append(rows, fmt.Sprint(n*n))
		}
		output := func(n int) string { return fmt.Sprintf(`{"a":[%s],"n":%d}`, strings.Join(rows, ","), n) }
		id := home.start("carry", output(0))
		time.Sleep(25 * time.Second)
		r.crash()
		time.Sleep(100 * time.Second)
		home.complete(id)
		counted := 0
		for _, task := range home.tasks(id) {
			if task.Name == "count" {
				if counted++; string(task.Output) != output(counted) {
					t.Errorf("step %d gave %.40s", counted, task.Output)
				}
			}
		}
		// The input, and the member once for each time that the run was in memory.
		if large := r.sql(`SELECT count(*) FROM blobs WHERE length(data) > 1000`); counted != 6 || large > 3 {
			t.Errorf("%d steps stored %d large blobs", counted, large)
		}
	})
}
