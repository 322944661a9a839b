package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

func TestACycleFaultsNoRunWhileItHasAWayOut(t *testing.T) {
	inner, brief := child("inner", "{host: '${ .other }'}"), child("brief", "{host: '${ .other }'}")
	timed := "{timeout: {after: PT1M}, " + inner[1:]
	fork := func(compete bool, a, b string) string {
		return fmt.Sprintf("{fork: {compete: %t, branches: [{a: %s}, {b: %s}]}}", compete, a, b)
	}
	caught := func(task string) string {
		return "{try: [{it: " + task + "}], catch: {when: '${ .detail | test(\"cycle\") | not }'}}"
	}
	// Only the older run has the task, and the younger one's child is the youngest of the cycle.
	for name, c := range map[string]struct {
		task   string
		faults bool
		after  time.Duration
	}{
		"a rival branch":          {fork(true, inner, "{wait: PT1M}"), false, time.Minute},
		"a rival child":           {fork(true, inner, child("nap", "{}")), false, time.Minute},
		"a branch that ends all":  {fork(false, inner, "{wait: PT1M, then: end}"), false, time.Minute},
		"a caught timeout":        {caught(timed), false, time.Minute},
		"a caught expiry":         {caught(brief), false, time.Minute},
		"an attempt's limit":      {"{try: [{it: " + inner + "}], catch: {retry: {limit: {attempt: {count: 0, duration: PT1M}}}, do: [{fine: {set: {a: 1}}}]}}", false, time.Minute},
		"an uncaught timeout":     {timed, true, 0},
		"a try with no clock":     {caught(inner), true, 0},
		"a branch that only ends": {fork(false, inner, "{wait: PT1M}"), true, 0},
		"a rival that is stuck":   {fork(true, inner, inner), true, 0},
		"a way out that closes":   {caught(fork(false, inner, "{wait: PT1M}")), true, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				home := r.home()
				home.defineWith("inner", anyHost, oneSet)
				home.defineWith("brief", anyHost+", expire: PT1M", oneSet)
				home.define("nap", "do: [{nap: {wait: PT1M}}]")
				home.defineWith("older", anyHost, "do: [{nap: {wait: PT1S}}, {call: "+c.task+"}]")
				home.defineWith("younger", anyHost, "do: [{nap: {wait: PT2S}}, {call: "+inner+"}]")
				older, younger := home.start("older", `{"host": "a", "other": "b"}`), home.start("younger", `{"host": "b", "other": "a"}`)
				run := must(r.Run(r.t.Context(), home.org(), younger, 2*time.Minute))
				if took := time.Since(r.began); took < c.after || took > c.after+10*time.Second {
					t.Errorf("the younger run ended after %v", took)
				}
				if named := run.Error != nil && strings.Contains(run.Error.Detail, "cycle"); named != c.faults || !named && run.Status != client.Completed {
					t.Errorf("the younger run is %s: %+v", run.Status, run.Error)
				}
				home.complete(older)
				r.expectNothingHeld()
			})
		})
	}
}

func TestACycleThroughNamedLimitsWaitsForARivalBranch(t *testing.T) {
	inRig(t, func(r *rig) {
		home := r.home()
		home.limit("db", `{"concurrency": 1}`)
		key := "{name: db, key: '${ .host }'}"
		home.define("child", "do: [{nap: {wait: PT1S}}, {race: {fork: {compete: true, branches: [{call: "+limited(key, get("/"))+"}, {cache: {wait: PT1M}}]}}}]")
		home.define("parent", "do: [{call: "+limited(key, child("child", "{host: '${ .other }'}"))+"}]")
		home.complete(home.start("parent", `{"host": "a", "other": "b"}`), home.start("parent", `{"host": "b", "other": "a"}`))
		r.expectNothingHeld()
	})
}
