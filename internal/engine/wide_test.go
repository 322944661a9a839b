package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/engine"
)

// wideLoop runs some tasks for all the numbers below its input at once.
func wideLoop(tasks string) string {
	return `do: [{all: {metadata: {weir: {parallel: 1000}}, for: {in: '${ [range(.)] }'}, do: [` + tasks + `]}}]`
}

func expectCounting(t *testing.T, run *client.Run, n int) {
	t.Helper()
	var got []int
	if err := json.Unmarshal(run.Output, &got); err != nil || len(got) != n || got[n-1] != n-1 || !slices.IsSorted(got) {
		t.Fatalf("the output is %.200s, want the numbers below %d", run.Output, n)
	}
}

func TestAWideLoopSurvivesCrashesAndLeavesNoPageBehind(t *testing.T) {
	inRig(t, func(r *rig) {
		const items = 120
		home := r.home()
		home.limit("api", `{"rate": "10/1s"}`)
		// Each item carries a large value of its own, which history keeps as well.
		home.define("wide", wideLoop(`{pad: {set: {text: '${ "x" * (2000 + $item) }'}}},
			{push: {metadata: {weir: {limits: [api]}}, call: http, with: {method: get, endpoint: '${ "http://mock.test/\(.text | length)" }'}, output: {as: $item}}}`))
		id := home.start("wide", fmt.Sprint(items))
		for range 3 {
			time.Sleep(2500 * time.Millisecond)
			if hold := home.run(id).HeldBy; hold == nil || hold.Limit != "api" {
				t.Fatalf("the run is held by %+v, want the limit", hold)
			}
			r.crash()
		}
		expectCounting(t, home.complete(id)[0], items)
		paths := r.paths()
		if slices.Sort(paths); len(paths) != items || len(slices.Compact(paths)) != items {
			t.Errorf("%d calls, want one for each of %d items", len(paths), items)
		}
		if tasks := home.tasks(id); len(tasks) != 2*items+1 {
			t.Errorf("%d tasks in the history, want %d", len(tasks), 2*items+1)
		}
		if blobs := r.sql("SELECT count(*) FROM blobs"); blobs > 2*items {
			t.Errorf("%d blobs are left, want only the items' values and their texts", blobs)
		}
	})
}

func TestAWideLoopCanBeReadWhileItsPagesChange(t *testing.T) {
	inRealTime(t, func(r *rig) {
		const items = 600
		home := r.home()
		home.define("wide", wideLoop(`{nap: {wait: '${ "PT0.\(100 + $item)S" }', output: {as: $item}}}`))
		id := home.start("wide", fmt.Sprint(items))
		for run := new(client.Run); !run.Ended(); run = must(r.Run(context.Background(), home.org(), id, 0)) {
			before := len(must(r.Tasks(home.org(), id, "")).Items)
			if after := len(must(r.Tasks(home.org(), id, "")).Items); after < before || after > items+1 {
				t.Fatalf("the run had %d tasks, and then %d", before, after)
			}
		}
		expectCounting(t, must(r.Run(context.Background(), home.org(), id, 0)), items)
	})
}

func TestEachReplyReachesItsBranchOfAWideLoop(t *testing.T) {
	inRig(t, func(r *rig) {
		const items = 60
		home := r.home()
		home.define("wide", wideLoop(`{hear: {listen: {to: {one: {with: {type: done}, correlate: {item: {from: .data, expect: '${ $item }'}}}}}, output: {as: '.[0]'}}}`))
		id := home.start("wide", fmt.Sprint(items))
		for i := range items {
			if waits := home.run(id).WaitsFor; len(waits) != items-i {
				t.Fatalf("after %d replies %d branches wait, want %d", i, len(waits), items-i)
			}
			event := map[string]any{"specversion": "1.0", "id": fmt.Sprint(i), "source": "test", "type": "done", "data": i * 7 % items}
			must(r.Submit(home.org(), engine.Intake{Events: []engine.Event{{Envelope: event}}}))
			if i%25 == 24 {
				r.crash()
			}
		}
		expectCounting(t, home.complete(id)[0], items)
	})
}
