package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

var kills = flag.Int("kills", 5, "how many times TestManyKillsLoseNothingAndExceedNoWindow kills the server")

// The limits of the ordeal, each of which holds work up. The rates are for a second.
const (
	ordealTaskRate = 120
	ordealAPIRate  = 15
	ordealRunRate  = 20
	ordealHosts    = 8
	ordealBatch    = 3
)

// ordeal takes a key, calls under a named limit, has all kinds of wait, and calls again.
const ordeal = `
document:
  dsl: 1.0.3
  namespace: test
  name: ordeal
  version: 1.0.0
  metadata: {weir: {concurrency: {key: '${ .n %% %d }', limit: 1}}}
do:
  - limited:
      metadata: {weir: {limits: [api]}}
      call: http
      with: {method: post, endpoint: 'DOWNSTREAM/chain/{n}/0'}
      export: {as: '${ {kept: [.]} }'}
  - together:
      input: {from: $workflow.input}
      fork:
        branches:
          - nap: {wait: {milliseconds: 20}, output: {as: '${ "slept" }'}}
          - persist:
              try: [{fail: {raise: {error: {type: 'https://example.com/errors/busy', status: 503}}}}]
              catch: {retry: {delay: {milliseconds: 10}, limit: {attempt: {count: 1}}}, do: [{giveUp: {set: '${ "gave up" }'}}]}
          - child: {run: {workflow: {namespace: test, name: part, version: 1.0.0, input: {n: '${ .n }', part: 2}}}}
          - hear: {listen: {to: {one: {with: {type: com.example.done}, correlate: {n: {from: .data.n, expect: '${ .n }'}}}}}}
      export: {as: '${ $context + {together: .} }'}
  - rest:
      for: {each: step, in: '${ [1, 2] }'}
      do:
        - send:
            call: http
            with: {method: post, endpoint: 'DOWNSTREAM/chain/${ $workflow.input.n }/${ $step }'}
            export: {as: '${ $context + {kept: ($context.kept + [.])} }'}
output: {as: $context}`

// The long form is: go test ./e2e -run ManyKills -kills 1000 -timeout 30m
func TestManyKillsLoseNothingAndExceedNoWindow(t *testing.T) {
	d, s := newDownstream(t), newUser(t).with(fmt.Sprint("WEIR_TASK_WORKER_RATE_LIMIT=", ordealTaskRate)).serve()
	s.weir("plans", "set", "metered", fmt.Sprintf("runs=%d/1s", ordealRunRate))
	must(s.api.PutOrg(s.ctx, "default", client.OrgSpec{Plan: "metered"}))(t)
	must(s.api.PutLimit(s.ctx, "api", client.LimitSpec{Rate: fmt.Sprintf("%d/1s", ordealAPIRate), Concurrency: 4}))(t)
	s.apply("part", d.in(part))
	must(s.api.Apply(s.ctx, []byte(d.in(fmt.Sprintf(ordeal, ordealHosts)))))(t)

	ids := s.endure(d, *kills)
	outputs := map[int][]int{}
	for n, id := range ids {
		output := decode[struct {
			Kept     []int
			Together json.RawMessage
		}](t, s.output(id))
		sameJSON(t, output.Together, fmt.Sprintf(`["slept", "gave up", 2, [{"n": %d}]]`, n))
		outputs[n] = output.Kept
	}
	t.Logf("%d kills, %d runs, %d redeliveries", *kills, len(ids), checkDeliveries(t, d.byPath(), outputs))
	s.keptOrdealLimits(len(ids))
	equal(t, "what holds the named limit", must(s.api.Limit(s.ctx, "api"))(t).Holding, 0)
}

// endure kills the server at random moments while runs are offered, and returns their ids by number.
// A batch whose answer a kill cut off is offered again, with its key.
func (s *server) endure(d *downstream, kills int) (ids []string) {
	offer := func() bool {
		inputs := make([]json.RawMessage, ordealBatch)
		for i := range inputs {
			inputs[i] = fmt.Appendf(nil, `{"n":%d}`, len(ids)+i)
		}
		started, err := s.api.StartBatch(s.ctx, "test/ordeal", inputs, client.StartOptions{IdempotencyKey: fmt.Sprint(len(ids))})
		if err == nil {
			ids = append(ids, started.IDs...)
		}
		return err == nil
	}
	random := rand.New(rand.NewPCG(10, 0))
	upTo := func(most time.Duration) time.Duration { return time.Duration(random.Int64N(int64(most))) }
	for round := range kills {
		life, lead, offered := upTo(300*time.Millisecond), upTo(15*time.Millisecond), make(chan struct{})
		// The backlog stays short, so that little is left to wait for after the last kill.
		if len(ids)-len(d.calls("/part/")) < 4*ordealHosts {
			offer()
		}
		time.Sleep(life)
		go func() {
			defer close(offered)
			if round%4 == 0 {
				offer()
			}
		}()
		time.Sleep(lead)
		s.process.kill()
		<-offered
		d.settle()
		s.boot()
	}
	if !offer() {
		s.t.Fatal("the last batch was refused")
	}
	return ids
}

func (s *server) keptOrdealLimits(parents int) {
	var runStarts, taskStarts, apiStarts []time.Time
	byHost := map[int][]client.Run{}
	for cursor := new(""); cursor != nil; {
		page := must(s.api.Runs(s.ctx, client.RunFilter{Limit: 1000, Cursor: *cursor}))(s.t)
		for _, run := range page.Items {
			if runStarts = append(runStarts, run.StartedAt.Time); run.Parent == "" {
				host := decode[struct{ N int }](s.t, run.Input).N % ordealHosts
				byHost[host] = append(byHost[host], run)
			}
			for _, task := range s.tasks(run.ID) {
				if task.Name == "limited" {
					apiStarts = append(apiStarts, task.StartedAt.Time)
				}
				if !slices.Contains([]string{"for", "fork", "try"}, task.Kind) {
					taskStarts = append(taskStarts, task.StartedAt.Time)
				}
			}
		}
		cursor = page.Next
	}
	equal(s.t, "runs and their children", len(runStarts), 2*parents)
	for _, window := range []struct {
		what   string
		starts []time.Time
		limit  int
	}{{"runs", runStarts, ordealRunRate}, {"tasks", taskStarts, ordealTaskRate}, {"limited calls", apiStarts, ordealAPIRate}} {
		most := busiest(window.starts, time.Second)
		if s.t.Logf("at most %d %s in a second, of %d", most, window.what, window.limit); most > window.limit {
			s.t.Errorf("the limit on %s was exceeded", window.what)
		}
	}
	for host, runs := range byHost { // newest first
		for i, older := range runs[1:] {
			if runs[i].StartedAt.Before(older.EndedAt.Time) {
				s.t.Errorf("on the key %d, %s started before %s had ended", host, runs[i].ID, older.ID)
			}
		}
	}
}
