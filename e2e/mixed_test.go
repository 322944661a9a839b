package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

// mixed has a timer, a retry, children and an event under way at once.
const mixed = `
do:
  - together:
      fork:
        branches:
          - sleep: {wait: {milliseconds: '${ .n * 5 }'}, output: {as: '${ "slept" }'}}
          - persist:
              try:
                - fail: {raise: {error: {type: 'https://example.com/errors/busy', status: 503}}}
              catch:
                retry: {delay: {milliseconds: 100}, limit: {attempt: {count: 3}}}
                do:
                  - giveUp: {set: '${ "gave up" }'}
          - children:
              metadata: {weir: {parallel: 2}}
              for: {in: '${ [0, 1, 2] }'}
              do:
                - child: {run: {workflow: {namespace: test, name: part, version: 1.0.0, input: {n: '${ .n }', part: '${ $item }'}}}}
          - hear:
              listen:
                to:
                  one:
                    with: {type: com.example.done}
                    correlate: {n: {from: .data.n, expect: '${ .n }'}}`

const part = `
do:
  - send: {call: http, with: {method: post, endpoint: 'DOWNSTREAM/part/{n}/{part}'}}
  - tell:
      if: $workflow.input.part == 2
      emit: {event: {with: {source: 'https://example.com/parts', type: com.example.done, data: {n: '${ $workflow.input.n }'}}}}
output: {as: $workflow.input.part}`

func TestKillsUnderLoadLoseNoTimerRetryChildOrEvent(t *testing.T) {
	const runs = 300
	for _, limit := range []int{0, 1500} {
		t.Run(fmt.Sprint("at the rate ", limit), func(t *testing.T) {
			d, s := newDownstream(t), newUser(t).with(fmt.Sprint("WEIR_TASK_WORKER_RATE_LIMIT=", limit)).serve("--threads", "4")
			s.apply("part", d.in(part))
			s.apply("mixed", mixed)
			ids := s.startNumbered("mixed", runs)
			for round := 1; round < 10; round++ {
				waitFor(t, "more parts", func() bool { return len(d.byPath()) >= round*runs*3/10 })
				s.process.kill()
				// This process dies during its boot or its recovery.
				booting := s.launch(s.args...)
				time.Sleep(time.Duration(round) * 4 * time.Millisecond)
				booting.kill()
				s.boot()
			}

			for n, id := range ids {
				sameJSON(t, s.output(id), fmt.Sprintf(`["slept", "gave up", [0, 1, 2], [{"n": %d}]]`, n))
				attempts := 0
				for _, task := range s.tasks(id) {
					if task.Name == "fail" {
						attempts++
					}
				}
				equal(t, "attempts", attempts, 4)
			}
			equal(t, "children", len(s.runs(client.RunFilter{Workflow: "test/part", Limit: 1000})), 3*runs)
			equal(t, "events", len(must(s.api.Events(s.ctx, 1000, ""))(t).Items), runs)
			for path, own := range d.byPath() {
				equal(t, "the key of the last call to "+path, own[len(own)-1].Key, own[0].Key)
			}
		})
	}
}
