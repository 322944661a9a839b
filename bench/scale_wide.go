package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"time"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/trial"
	"github.com/weir/weir/client"
)

var (
	measurePayloads = growing(payloadOf(1<<10), payloadOf(100<<10), payloadOf(largestInput/tenfold))
	measureShapes   = growing(
		growth{what: "a fork of %d and %d calls", size: 150, job: fork},
		growth{what: "a loop of %d and %d steps", size: 10_000, workflows: []string{"count"}, job: doubling("count")},
		growth{what: "a loop of %d and %d scripts", size: 200, workflows: []string{"scripted"}, job: doubling("scripted")},
		growth{what: "%d and %d children, 50 at a time", size: 200, workflows: []string{oneCall.Name, "children"}, job: doubling("children")},
		growth{what: "children nested %d and %d deep", size: 3, workflows: []string{"nest"}, job: doubling("nest")},
	)
	measureTrickle = growing(
		growth{what: "%d and %d parallel calls that a limit lets through one by one", size: 1000, alone: true, job: trickle},
		growth{what: "%d and %d parallel listeners whose events come one by one", size: 500, workflows: []string{"replies"}, alone: true, job: replies},
	)
	measureFanOut  = growing(growth{what: "one event that wakes %d and %d runs, until all have ended", size: 1000, workflows: []string{"broadcast"}, job: fanOut})
	measureTimers  = growing(growth{what: "%d and %d timers due together, until all runs have ended", size: 10_000, workflows: []string{"alarm"}, alone: true, job: timers})
	measureBatches = growing(growth{what: "accepting a batch of %d and %d", size: largestBatch / tenfold, workflows: []string{trial.Steps.Name}, job: batch})
	measureCompile = growing(growth{what: "applying a definition of %d and %d steps", size: 200, job: compile})
)

func number(n int) json.RawMessage { return fmt.Appendf(nil, `{"n":%d}`, n) }

// gives times a run on the sitting's size, which must give a number.
func (s *sitting) gives(ctx context.Context, workflow string, want int) (time.Duration, error) {
	var output json.RawMessage
	took, err := timed(func() (err error) {
		output, err = s.run(ctx, workflow, number(s.size))
		return err
	})
	var got mock.Number
	if err == nil && (json.Unmarshal(output, &got) != nil || got.N != want) {
		err = fmt.Errorf("%s gave %.200s; want %d", workflow, output, want)
	}
	return took, err
}

// doubling is for the workflows that add one for each of n pieces of work.
func doubling(workflow string) func(context.Context, *sitting) (time.Duration, error) {
	return func(ctx context.Context, s *sitting) (time.Duration, error) { return s.gives(ctx, workflow, 2*s.size) }
}

func payloadOf(size int) growth {
	return growth{what: "a payload of %d and %d bytes through 10 steps", size: size, workflows: []string{"carry"}, job: payload}
}

// payload carries records of random words and numbers, which compress as little as real ones.
func payload(ctx context.Context, s *sitting) (time.Duration, error) {
	random := rand.New(rand.NewPCG(1, uint64(s.round)))
	records := []byte("[")
	for len(records) < s.size-200 {
		records = fmt.Appendf(records, `{"id":%d,"name":"Zoë \"%x\"","price":%d.5,"tags":["%x",null,true]},`, random.Uint32(), random.Uint64(), random.IntN(1000), random.Uint32())
	}
	records = append(bytes.TrimSuffix(records, []byte(",")), ']')
	input := fmt.Appendf(nil, `{"n":0,"text":%s}`, records)
	var output json.RawMessage
	took, err := timed(func() (err error) {
		output, err = s.run(ctx, "carry", input)
		return err
	})
	if err != nil {
		return 0, err
	}
	var got, want any
	if json.Unmarshal(output, &got) != nil || json.Unmarshal(fmt.Appendf(nil, `{"n":10,"text":%s}`, records), &want) != nil || !reflect.DeepEqual(got, want) {
		return 0, fmt.Errorf("the payload did not come back whole: %.300s", output)
	}
	return took, nil
}

// generated is a new version of a definition, with a piece for each number below the size.
func (s *sitting) generated(head string, piece func(n int) string, tail string) []byte {
	text := fmt.Appendf(nil, "document: { dsl: 1.0.3, namespace: bench, name: generated, version: 1.0.%d }\ndo:\n%s", s.round, head)
	for n := range s.size {
		text = append(text, piece(n)...)
	}
	return append(text, tail...)
}

func fork(ctx context.Context, s *sitting) (time.Duration, error) {
	if err := s.apply(ctx, s.generated("  - all:\n      fork:\n        branches:\n", func(n int) string {
		return fmt.Sprintf("          - b%d: { call: http, with: { method: post, endpoint: 'http://%s/next', body: { n: %[1]d } } }\n", n, s.mock.Address())
	}, "      output: { as: { n: '${ map(.n) | add }' } }\n")); err != nil {
		return 0, err
	}
	took, err := s.gives(ctx, "generated", s.size*(s.size+1)/2)
	if err != nil {
		return 0, err
	}
	return took, s.mock.Expect((s.round + 1) * s.size)
}

// compile gives every step expressions of its own, in every round, so that no cache helps.
func compile(ctx context.Context, s *sitting) (time.Duration, error) {
	definition := s.generated("", func(n int) string {
		return fmt.Sprintf("  - step%d:\n      if: .n != -%d\n      set:\n        n: ${ .n + 1 }\n        note: ${ [.n, %[2]d] | map(tostring) | join(\"-\") }\n", n, 1+n+s.round*s.size)
	}, "")
	took, err := timed(func() error { return s.apply(ctx, definition) })
	if err == nil {
		_, err = s.gives(ctx, "generated", 2*s.size)
	}
	return took, err
}

func batch(ctx context.Context, s *sitting) (time.Duration, error) {
	inputs := make([]json.RawMessage, s.size)
	for n := range inputs {
		inputs[n] = number(n)
	}
	var ids []string
	took, err := timed(func() (err error) {
		ids, err = s.batch(ctx, trial.Steps.Name, inputs)
		return err
	})
	if err != nil {
		return 0, err
	} else if len(ids) != s.size {
		return 0, fmt.Errorf("the batch gave %d ids", len(ids))
	}
	return took, s.ended(ctx, trial.Steps, s.size-1, ids[s.size-1])
}

// ended waits for all of the round's runs, and checks one.
func (s *sitting) ended(ctx context.Context, program trial.Program, input int, id string) error {
	if err := s.server.drain(ctx, (s.round+1)*s.size); err != nil {
		return err
	}
	return s.server.check(ctx, program, input, id)
}

func fanOut(ctx context.Context, s *sitting) (time.Duration, error) {
	ids, err := s.server.submit(ctx, "broadcast", 0, s.size)
	if err == nil {
		err = s.server.settle(ctx)
	}
	if err != nil {
		return 0, err
	}
	return timed(func() error {
		event := fmt.Appendf(nil, `{"specversion":"1.0","type":"bench.all","source":"urn:bench","id":"%d","data":{"n":1}}`, s.round)
		if err := s.publish(ctx, event); err != nil {
			return err
		}
		return s.ended(ctx, trial.Program{Name: "broadcast", Steps: 1}, s.size-1, ids[s.size-1])
	})
}

func trickle(ctx context.Context, s *sitting) (time.Duration, error) {
	if err := s.server.api.Put(ctx, "/v1/limits/single", client.LimitSpec{Concurrency: 1}); err != nil {
		return 0, err
	}
	if err := s.server.define(ctx, "trickle", s.mock.Address()); err != nil {
		return 0, err
	}
	return s.gives(ctx, "trickle", 2*s.size)
}

// replies sends each event once the last has been handled, in an order that jumps about.
func replies(ctx context.Context, s *sitting) (time.Duration, error) {
	ids, err := s.server.submit(ctx, "replies", s.size, 1)
	if err == nil {
		err = s.server.settle(ctx)
	}
	if err != nil {
		return 0, err
	}
	return timed(func() error {
		for _, n := range rand.New(rand.NewPCG(1, 0)).Perm(s.size) {
			event := fmt.Appendf(nil, `{"specversion":"1.0","type":"bench.reply","source":"urn:bench","id":"%d.%d","data":{"n":%[2]d}}`, s.round, n)
			if err := s.server.api.Send(ctx, http.MethodPost, "/v1/events", client.EventType, event, nil); err != nil {
				return err
			}
		}
		return s.server.check(ctx, trial.Program{Name: "replies"}, s.size*(s.size-1)/2, ids[0])
	})
}

// timers gives each run the same moment as its input, and fails if they are not all asleep by then.
func timers(ctx context.Context, s *sitting) (time.Duration, error) {
	due := time.Now().Add(3*time.Second + time.Duration(s.size)*200*time.Microsecond)
	moment := int(due.UnixMilli())
	var ids []string
	for sent := 0; sent < s.size; sent += len(ids) {
		inputs := make([]mock.Number, min(largestBatch, s.size-sent))
		for i := range inputs {
			inputs[i].N = moment
		}
		var err error
		if ids, err = s.server.submitBatch(ctx, "alarm", inputs); err != nil {
			return 0, err
		}
	}
	if err := s.server.settle(ctx); err != nil {
		return 0, err
	}
	if time.Now().After(due) {
		return 0, fmt.Errorf("the runs were asleep only %v after their timers were due", time.Since(due))
	}
	if err := pause(ctx, time.Until(due)); err != nil {
		return 0, err
	}
	err := s.ended(ctx, trial.Program{Name: "alarm", Steps: 1}, moment, ids[0])
	return time.Since(due), err
}
