package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/examples"
)

const (
	taskRate = 40
	// The traffic repeats after so many seconds.
	cycle = 60
	// trialOrg is on the plan trial in the examples' orgs.yaml.
	trialOrg = "sandbox"
)

// A cue sends something at a second of each cycle, and again every so many if that is set.
type cue struct {
	at, every int
	say       string
	send      func(*traffic, context.Context) error
}

var cues = []cue{
	{send: func(t *traffic, ctx context.Context) error { return t.stage.setCapacity(ctx, 0) }},
	{every: 1, send: func(t *traffic, ctx context.Context) error {
		return alerts(ctx, t.client, "monitoring", 1+rand.IntN(3))
	}},
	{at: 0, every: 10, send: (*traffic).notify},
	{at: 1, send: example("rollout", "release", "device-rollout/fleet.json")},
	{at: 3, every: 30, send: (*traffic).pages},
	{at: 1, send: example("review", "intranet", "document-approval/document.json")},
	{at: 2, every: 20, send: example("intake", "partners", "partner-intake/picked-up.json")},
	{
		at: 8, say: fmt.Sprintf("A storm of 500 alerts arrives, with two tasks each, and the node starts %d tasks a second.", taskRate),
		send: func(t *traffic, ctx context.Context) error { return alerts(ctx, t.client, "storm", 500) },
	},
	{
		at: 38, say: "A roll-out to 20 devices begins, and their API answers 429 above 5 calls a second.",
		send: (*traffic).rollOut,
	},
	{at: 44, send: (*traffic).tellOfFleet},
	{
		at: 50, say: "The org " + trialOrg + " sends 150 runs. Its plan starts 20 a minute from one source and lets 100 wait.",
		send: (*traffic).overflow,
	},
}

// traffic plays the cues, and tells what comes of them.
type traffic struct {
	stage         *Stage
	client, trial *client.Client
	out           io.Writer
	began         time.Time
	url           string
	hook          *client.Hook
	refused       int // since that was last told
	throttled     bool
}

// Play sends traffic to a server that has the examples, until ctx ends.
func (s *Stage) Play(ctx context.Context, url string, server *client.Client, out io.Writer) error {
	own, trial := *server, *server
	own.Patience, trial.Patience, trial.Org = 0, 0, trialOrg // refusals are the point
	t := &traffic{stage: s, url: url, client: &own, trial: &trial, out: out, began: time.Now()}
	err := t.furnishTrial(ctx)
	if err == nil {
		t.hook, err = own.PutHook(ctx, "alertmanager", client.HookSpec{Workflow: "examples/remediate"})
	}
	ticks := time.NewTicker(time.Second)
	defer ticks.Stop()
	for second := 0; err == nil; second = (second + 1) % cycle {
		for _, c := range cues {
			if since := second - c.at; since == 0 || since > 0 && c.every > 0 && since%c.every == 0 {
				t.play(ctx, c)
			}
		}
		err = t.comment(ctx)
		select {
		case <-ticks.C:
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (t *traffic) furnishTrial(ctx context.Context) error {
	definition, err := fs.ReadFile(examples.Files, "triage.yaml")
	if err == nil {
		_, err = t.trial.Apply(ctx, definition)
	}
	return err
}

// play goes on after any error, since the visitor is free to change or delete what a cue needs.
func (t *traffic) play(ctx context.Context, c cue) {
	if c.say != "" {
		t.tell("%s", c.say)
	}
	switch err := c.send(t, ctx); {
	case answered(err, http.StatusServiceUnavailable), answered(err, http.StatusTooManyRequests):
		t.refused++
	case err != nil && ctx.Err() == nil:
		t.tell("A start failed: %v", err)
	}
}

func answered(err error, status int) bool {
	p, ok := errors.AsType[*client.Problem](err)
	return ok && p.Status == status
}

func example(workflow, source, inputFile string) func(*traffic, context.Context) error {
	return func(t *traffic, ctx context.Context) error {
		input, err := fs.ReadFile(examples.Files, inputFile)
		if err == nil {
			_, err = t.client.Start(ctx, "examples/"+workflow, json.RawMessage(input), client.StartOptions{Source: source})
		}
		return err
	}
}

// notify posts to the hook, as Alertmanager would.
func (t *traffic) notify(ctx context.Context) error {
	payload, err := fs.ReadFile(examples.Files, "alert-remediation/alertmanager.json")
	if err != nil {
		return err
	}
	return send(ctx, http.MethodPost, t.url+t.hook.Path, t.hook.Key, payload)
}

func alerts(ctx context.Context, c *client.Client, source string, count int) error {
	inputs := make([]json.RawMessage, count)
	for i := range inputs {
		inputs[i] = fmt.Appendf(nil, `{"host": "web-%03d", "check": %q, "severity": %q}`,
			rand.IntN(200), []string{"latency", "disk", "certificate"}[rand.IntN(3)], []string{"critical", "warning", "warning"}[rand.IntN(3)])
	}
	_, err := c.StartBatch(ctx, "examples/triage", inputs, client.StartOptions{Source: source})
	return err
}

// pages sends alerts that debounce merges into one page for each service.
func (t *traffic) pages(ctx context.Context) error {
	inputs := make([]json.RawMessage, 9)
	for i := range inputs {
		inputs[i] = fmt.Appendf(nil, `{"service": %q, "check": "latency", "severity": %d}`, []string{"search", "mail", "billing"}[i%3], 1+i%3)
	}
	_, err := t.client.StartBatch(ctx, "examples/page", inputs, client.StartOptions{Source: "pager"})
	return err
}

func (t *traffic) rollOut(ctx context.Context) error {
	if err := t.stage.setCapacity(ctx, 5); err != nil {
		return err
	}
	input := struct {
		Version string   `json:"version"`
		Devices []string `json:"devices"`
	}{Version: "3.0.0"}
	for n := range 20 {
		input.Devices = append(input.Devices, fmt.Sprintf("site%d-%d", n%5, n))
	}
	_, err := t.client.Start(ctx, "examples/rollout", input, client.StartOptions{Source: "release"})
	return err
}

func (t *traffic) tellOfFleet(ctx context.Context) error {
	fleet, err := t.client.Limit(ctx, "fleet")
	if err == nil && fleet.CurrentRate != fleet.Rate {
		t.tell("The adaptive limit fleet has gone from %s to %s, and the refused calls wait their turn again. Try: weir limits get fleet", fleet.Rate, fleet.CurrentRate)
	}
	return err
}

func (t *traffic) overflow(ctx context.Context) error {
	full := 0
	for range 150 {
		if err := alerts(ctx, t.trial, "script", 1); answered(err, http.StatusTooManyRequests) {
			full++
		} else if err != nil {
			return err
		}
	}
	t.tell("%d were accepted, and %d got 429 with Retry-After. The other orgs are not held up. Try: weir usage --org %s", 150-full, full, trialOrg)
	return nil
}

// comment tells when the system throttle engages and releases.
func (t *traffic) comment(ctx context.Context) error {
	status, err := t.client.Status(ctx)
	if err != nil {
		return err
	}
	switch throttle := status.Throttle; {
	case throttle.Engaged && !t.throttled:
		t.tell("The system throttle is engaged (%s), with %d runs waiting. New starts get 503 while accepted work finishes. Try: weir status", throttle.Reasons[0], status.Runs.Pending)
	case !throttle.Engaged && t.throttled:
		t.tell("The system throttle is released, with %d runs still waiting. It turned %d requests away.", status.Runs.Pending, t.refused)
		t.refused = 0
	}
	t.throttled = status.Throttle.Engaged
	return nil
}

func (t *traffic) tell(format string, args ...any) {
	seconds := int(time.Since(t.began).Seconds())
	fmt.Fprintf(t.out, "%2d:%02d  %s\n", seconds/60, seconds%60, fmt.Sprintf(format, args...))
}
