package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

// chain makes three calls, and outputs the serial numbers of the answers that it kept.
const chain = `
input: {from: '${ {n, kept: []} }'}
do:
  - each:
      for: {each: step, in: '${ [0, 1, 2] }'}
      do:
        - send:
            call: http
            with: {method: post, endpoint: 'DOWNSTREAM/chain/${ .n }/${ $step }'}
            output: {as: '${ {n: $input.n, kept: ($input.kept + [.])} }'}
output: {as: .kept}`

// A load starts runs, singly and in batches, and remembers those that were acknowledged.
type load struct {
	mu           sync.Mutex
	next         int
	acknowledged map[int]string
}

// offer starts up to so many runs, a few requests at once, until the server dies.
func (l *load) offer(ctx context.Context, api *client.Client, most int) (wait func()) {
	var group sync.WaitGroup
	end := l.next + most
	for _, size := range []int{1, 1, 1, 10} {
		group.Go(func() {
			for l.send(ctx, api, size, end) {
				time.Sleep(time.Duration(size) * time.Millisecond)
			}
		})
	}
	return group.Wait
}

func (l *load) send(ctx context.Context, api *client.Client, size, end int) (more bool) {
	l.mu.Lock()
	first := l.next
	l.next += size
	l.mu.Unlock()
	inputs := make([]json.RawMessage, size)
	for i := range inputs {
		inputs[i] = fmt.Appendf(nil, `{"n":%d}`, first+i)
	}
	var ids []string
	if size > 1 {
		if started, err := api.StartBatch(ctx, "test/chain", inputs, client.StartOptions{}); err == nil {
			ids = started.IDs
		}
	} else if run, err := api.Start(ctx, "test/chain", inputs[0], client.StartOptions{}); err == nil {
		ids = []string{run.ID}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, id := range ids {
		l.acknowledged[first+i] = id
	}
	return ids != nil && l.next < end
}

func (l *load) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.acknowledged)
}

func TestKillsUnderLoadLoseNoRunAndRepeatNoRecordedEffect(t *testing.T) {
	for _, c := range []struct {
		name                        string
		limit, runsEach, callsFirst int
	}{{"no rate limit", 0, 600, 300}, {"300 a second", 300, 50, 60}} {
		t.Run(c.name, func(t *testing.T) {
			d, s := newDownstream(t), newUser(t).with(fmt.Sprint("WEIR_TASK_WORKER_RATE_LIMIT=", c.limit)).serve("--threads", "2")
			s.apply("chain", d.in(chain))
			l := &load{acknowledged: map[int]string{}}
			for round := range 8 {
				calls, runs := len(d.calls("/")), l.count()
				wait := l.offer(s.ctx, s.api, c.runsEach)
				waitFor(t, "acknowledgements", func() bool { return l.count() > runs+20 })
				d.await("/", calls+c.callsFirst+7*round)
				s.process.kill()
				wait()
				d.settle()
				s.boot()
			}

			outputs, starts := map[int][]int{}, []time.Time{}
			for n, id := range l.acknowledged {
				outputs[n] = decode[[]int](t, s.output(id))
				for _, task := range s.tasks(id) {
					if task.Name == "send" {
						starts = append(starts, task.StartedAt.Time)
					}
				}
			}
			t.Logf("%d runs, %d redeliveries", len(outputs), checkDeliveries(t, d.byPath(), outputs))
			if c.limit > 0 {
				keepsLimit(t, starts, c.limit, time.Second)
			}
		})
	}
}

// checkDeliveries rests on this: a call starts only once the result before it is
// recorded, so no step may arrive again after the next one has arrived.
func checkDeliveries(t *testing.T, calls map[string][]call, outputs map[int][]int) (redeliveries int) {
	owners := map[string]string{}
	for n, kept := range outputs {
		if len(kept) != 3 {
			t.Fatalf("run %d kept the answers %v", n, kept)
		}
		previous := -1
		for step, serial := range kept {
			path := fmt.Sprintf("/chain/%d/%d", n, step)
			own := calls[path]
			if len(own) == 0 || own[0].Serial < previous || own[len(own)-1].Serial != serial {
				t.Fatalf("%s kept answer %d, the step before it %d, and the downstream saw %+v", path, serial, previous, own)
			}
			for _, c := range own {
				if c.Key != own[0].Key || owners[c.Key] != "" {
					t.Fatalf("%s came with the keys %q and %q; the latter is also that of %q", path, own[0].Key, c.Key, owners[c.Key])
				}
			}
			owners[own[0].Key], previous = path, serial
			redeliveries += len(own) - 1
		}
	}
	return redeliveries
}

func TestIdempotentStartSurvivesAKill(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	s.apply("double", double)
	s.write("inputs.jsonl", jsonLines(numbered(5)))
	start := func() string {
		return s.weir("start", "double", "--input", `{"n": 1}`, "--idempotency-key", "one") +
			s.weir("start", "double", "--inputs", "inputs.jsonl", "--idempotency-key", "five")
	}
	ids := start()
	s.crash()
	equal(t, "the ids", start(), ids)
	equal(t, "runs", len(s.runs(client.RunFilter{})), 6)
}

func TestGracefulShutdownLetsCallsFinish(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).with("WEIR_SHUTDOWN_GRACE=80s").serve()
	s.apply("held", d.in(heldThenAfter))
	ids := s.startNumbered("held", 20)
	d.await("/hold", 20)

	check(t, s.process.Process.Signal(syscall.SIGTERM))
	s.process.says("Shutting down")
	d.release()
	s.process.exits(0)

	s.boot()
	for _, id := range ids {
		s.output(id)
	}
	equal(t, "calls that were in flight", len(d.calls("/hold")), 20)
	equal(t, "calls after them", len(d.calls("/after")), 20)
}

func TestShutdownLeavesACallThatOutlastsTheGraceToTheNextBoot(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).with("WEIR_SHUTDOWN_GRACE=100ms").serve()
	s.apply("held", d.in(heldCall))
	id := s.start("held", `{"n": 1}`)
	d.await("/hold", 1)
	s.stop()

	d.release()
	s.boot()
	s.output(id)
	calls := d.await("/hold", 2)
	equal(t, "the redelivery's key", calls[1].Key, calls[0].Key)
}

func TestSecondProcessOnADataFolderIsRefused(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	file := s.define("double", double)
	for _, command := range []string{"serve --listen 127.0.0.1:0", "run " + file + " --data weir-data"} {
		contains(t, s.fails(2, strings.Fields(command)...), "weir-data", "in use by another Weir process")
	}
	s.weir("apply", file)
	sameJSON(t, s.weir("start", "double", "--input", `{"n": 4}`, "--wait"), `{"twice": 8}`)
}

func TestOneThreadKeepsFiveThousandCallsInFlight(t *testing.T) {
	d, s := newDownstream(t), newUser(t).serve("--threads", "1")
	s.apply("held", d.in(heldCall))
	s.apply("double", double)
	ids := s.startNumbered("held", 5000)
	d.await("/hold", 5000)
	equal(t, "calls in flight", s.status().Tasks.InFlight, 5000)
	sameJSON(t, s.output(s.start("double", `{"n": 1}`)), `{"twice": 2}`)

	d.release()
	for _, id := range ids {
		s.output(id)
	}
	equal(t, "calls", len(d.calls("/hold")), 5000)
}
