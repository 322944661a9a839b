package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"time"

	"github.com/weir/weir/bench/internal/stats"
	"github.com/weir/weir/bench/internal/trial"
)

// listen ends with its event's data, which is one more than its input.
var listen = trial.Program{Name: "listen", Steps: 1}

// A crowd is a server on which a constant number of runs wait, each for its own event.
type crowd struct {
	*weir
	waiting []listener
	next    int // the first number not yet used
	wakes   []time.Duration
}

type listener struct {
	id     string
	number int
}

// measureEvents wakes runs in a small crowd and a large one by turns, so that both meet the same machine.
func measureEvents(ctx context.Context, b *bench, dir string) ([]finding, error) {
	const few, warmup, tolerance = 100, 50, 1.25
	many := b.sized(100_000)
	small, err := b.gather(ctx, dir, few)
	if err != nil {
		return nil, err
	}
	defer small.Kill()
	large, err := b.gather(ctx, dir, many)
	if err != nil {
		return nil, err
	}
	defer large.Kill()

	crowds := []*crowd{small, large}
	random := rand.New(rand.NewPCG(1, 1))
	for turn := range 2 * (warmup + b.sized(1000)) {
		c := crowds[turn%2]
		if err := c.wake(ctx, random.IntN(len(c.waiting))); err != nil {
			return nil, err
		}
	}
	what := fmt.Sprintf("%d runs awaiting correlated events", many)
	memory, err := large.memory(what)
	if err != nil {
		return nil, err
	}
	// No event may have woken a run that it was not meant for.
	for _, c := range crowds {
		if err := c.expectRuns(ctx, "waiting", len(c.waiting)); err != nil {
			return nil, err
		}
	}
	amongFew, amongMany := millis(stats.Median(small.wakes[warmup:])), millis(stats.Median(large.wakes[warmup:]))
	return []finding{memory, {
		fmt.Sprintf("%s: waking one, against one among %d", what, few),
		fmt.Sprintf("%sx (%s ms and %s ms)", figure(amongMany/amongFew), figure(amongMany), figure(amongFew)),
		fmt.Sprintf("1x, up to %gx", tolerance), amongMany <= tolerance*amongFew,
	}}, nil
}

func (b *bench) gather(ctx context.Context, parent string, count int) (*crowd, error) {
	dir, err := os.MkdirTemp(parent, "crowd-")
	if err != nil {
		return nil, err
	}
	c := &crowd{}
	if c.weir, err = b.serveWeir(ctx, dir, "", nil, listen.Name); err != nil {
		return nil, err
	}
	if c.waiting, err = c.join(ctx, count); err != nil {
		c.Kill()
		return nil, err
	}
	return c, nil
}

// join starts more runs and returns once they wait.
func (c *crowd) join(ctx context.Context, count int) (joined []listener, err error) {
	ids, err := c.submit(ctx, listen.Name, c.next, count)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		joined = append(joined, listener{id, c.next})
		c.next++
	}
	return joined, c.settle(ctx)
}

// wake times one run from its event to its result, then puts a new run in its place.
func (c *crowd) wake(ctx context.Context, place int) error {
	l := c.waiting[place]
	event := fmt.Appendf(nil, `{"specversion":"1.0","type":"bench.reply","source":"urn:bench","id":"%[1]d","subject":"%[1]d",`+
		`"datacontenttype":"application/json","data":{"n":%d}}`, l.number, l.number+1)
	sent := time.Now()
	if err := c.api.Send(ctx, http.MethodPost, "/v1/events", "application/cloudevents+json", event, nil); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := c.check(ctx, listen, l.number, l.id); err != nil {
		return fmt.Errorf("after its event: %w", err)
	}
	c.wakes = append(c.wakes, time.Since(sent))
	joined, err := c.join(ctx, 1)
	copy(c.waiting[place:], joined)
	return err
}
