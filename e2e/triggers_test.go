package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

// awaitsPayment outputs the data of the event whose order is its input's.
const awaitsPayment = `
do:
  - paid:
      listen:
        to:
          one:
            with: {type: com.example.paid}
            correlate:
              order: {from: .data.order, expect: '${ .n }'}`

func (u *user) pay(order int, flags ...string) client.Delivery {
	u.t.Helper()
	return reply[client.Delivery](u, fmt.Sprintf(`events send com.example.paid --id payment-%d --input {"order":%[1]d}`, order), flags...)
}

func TestListenAndItsEventsSurviveAKill(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	s.apply("payment", awaitsPayment)
	ids := s.startNumbered("payment", 2)
	s.parked(ids[0], "event")
	s.parked(ids[1], "event")
	s.crash()

	equal(t, "the runs that the event woke", s.pay(1).Runs, ids[1:])
	s.crash()
	sameJSON(t, s.output(ids[1]), `[{"order": 1}]`)
	equal(t, "the same event again is a duplicate", s.pay(1).Events[0].Duplicate, true)
	s.parked(ids[0], "event")
	s.pay(0)
	sameJSON(t, s.output(ids[0]), `[{"order": 0}]`)
}

func TestRunTakesAnEventWhileItRuns(t *testing.T) {
	t.Parallel()
	d, u := newDownstream(t), newUser(t)
	p := u.launch("run", u.define("payment", d.in(oneCall+`
  - paid: {listen: {to: {one: {with: {type: com.example.paid}}}}}`)), "--input", `{"n": 1}`)
	d.await("/send", 1)
	u.pay(7, "--data", p.says("--data "))
	sameJSON(t, p.exits(0).stdout.String(), `[{"order": 7}]`)
}

func TestScheduleSurvivesAKillAndMakesUpMissedTicksOnce(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	applied := time.Now()
	s.apply("ticks", `
schedule: {cron: '* * * * * *'}
do:
  - tick: {set: {ticked: true}}`)
	var ticks []time.Time
	awaitTicks := func(count int) {
		waitFor(t, "ticks", func() bool {
			ticks = nil
			for _, run := range slices.Backward(s.runs(client.RunFilter{})) {
				ticks = append(ticks, run.CreatedAt.Time)
			}
			return len(ticks) >= count
		})
	}
	awaitTicks(1)
	for range 3 {
		s.crash()
	}
	s.process.kill()
	time.Sleep(3 * time.Second) // three ticks are missed
	booted := time.Now()
	s.boot()
	awaitTicks(0)
	awaitTicks(len(ticks) + 2)

	// Each second that begins gives at most one run, and one more stands for all that were missed.
	after := slices.IndexFunc(ticks, booted.Before)
	if int64(after) > ticks[after-1].Unix()-applied.Unix() || int64(len(ticks)-after) > ticks[len(ticks)-1].Unix()-booted.Unix()+1 {
		t.Errorf("applied at %v and last booted at %v, with more runs than ticks: %v", applied, booted, ticks)
	}
}

func TestPickupStartsOneRunForEachFileAcrossKills(t *testing.T) {
	t.Parallel()
	const rounds, each = 8, 60
	s := newUser(t).serve()
	s.apply("file", `
do:
  - read: {set: '${ .content.n }'}`)
	check(t, os.Mkdir(s.path("inbox"), 0o700))
	s.weir("pickups", "set", "files", "--folder", "inbox", "--workflow", "file", "--interval", "10ms", "--settle", "0s")
	s.write("inbox/unfinished.json.part", `{"n": -1}`)
	var want []int
	for round := range rounds {
		s.process.kill()
		for range each {
			n := len(want)
			s.write(fmt.Sprintf("inbox/%d.json", n), fmt.Sprintf(`{"n": %d}`, n))
			want = append(want, n)
		}
		s.boot()
		// The next kill comes a little later in each round, while files are being taken.
		time.Sleep(time.Duration(round) * 2 * time.Millisecond)
	}
	waitFor(t, "the folder to empty", func() bool { return must(filepath.Glob(s.path("inbox/*.json")))(t) == nil })

	var got []int
	for _, run := range s.runs(client.RunFilter{Limit: 1000}) {
		got = append(got, decode[int](t, s.output(run.ID)))
	}
	slices.Sort(got)
	equal(t, "the files that ran", got, want)
	equal(t, "files in done", len(must(os.ReadDir(s.path("inbox/done")))(t)), len(want))
	equal(t, "the unfinished file", s.read("inbox/unfinished.json.part"), `{"n": -1}`)
}

func TestCommandsManageHooksPickupsAndTriggers(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	u := s.user
	s.apply("double", double)
	hook := reply[client.Hook](u, "hooks set sums --workflow double")
	post := func() response { return s.request("POST "+hook.Path, `{"n": 2}`, "Authorization", "Bearer "+hook.Key) }
	equal(t, "the key, later", reply[client.Hook](u, "hooks get sums").Key, "")
	equal(t, "enabled", reply[client.Trigger](u, "triggers disable hook:sums").Enabled, false)
	contains(t, post().body, "disabled")
	equal(t, "enabled", reply[client.Trigger](u, "triggers enable hook:sums").Enabled, true)
	s.crash()
	id := decode[client.Delivery](t, post().body).Runs[0]
	sameJSON(t, s.output(id), `{"twice": 4}`)
	equal(t, "runs", len(s.runs(client.RunFilter{})), 1)
	equal(t, "the last run", reply[client.Trigger](u, "triggers get hook:sums").LastRun, id)
	equal(t, "hooks", len(items[client.Hook](u, "hooks")), 1)

	contains(t, u.fails(1, "pickups", "set", "files", "--folder", "inbox", "--workflow", "double"), "inbox", "does not exist")
	check(t, os.Mkdir(u.path("inbox"), 0o700))
	equal(t, "the pickup", reply[client.Pickup](u, "pickups set files --folder inbox --workflow double").Outcome, client.Created)
	equal(t, "its workflow", reply[client.Pickup](u, "pickups get files").Workflow, "test/double")
	equal(t, "pickups", len(items[client.Pickup](u, "pickups")), 1)
	equal(t, "triggers", len(items[client.Trigger](u, "triggers")), 2)

	u.pay(1)
	equal(t, "an event that nothing awaits", items[client.Event](u, "events")[0].Outcome, client.EventUnmatched)
	equal(t, "the outbox", reply[client.Outbox](u, "events outbox").Backlog, 0)
	reply[map[string]any](u, "hooks delete sums")
	reply[map[string]any](u, "triggers delete pickup:files")
	equal(t, "triggers", len(items[client.Trigger](u, "triggers")), 0)
}

func TestEmittedSecretIsNeverInTheClear(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).with("WEIR_LOG_LEVEL=debug").serve()
	must(s.api.PutSecret(s.ctx, "apiToken", secret))(t)
	must(s.api.PutSink(s.ctx, client.Sink{URL: d.URL + "/sink", Tasks: true}))(t)
	const forwards = `
  - forward: {call: http, with: {method: post, endpoint: DOWNSTREAM/echo, body: '${ . }'}}`
	s.apply("started", d.in("\nschedule: {on: {one: {with: {type: com.example.paid}}}}\ndo:"+forwards))
	s.apply("woken", d.in(awaitsPayment+forwards))
	s.apply("emits", `
use: {secrets: [apiToken]}
do:
  - tell:
      emit:
        event:
          with:
            type: com.example.paid
            id: ${ $secrets.apiToken }
            source: ${ "https://example.com/" + $secrets.apiToken }
            subject: ${ $secrets.apiToken }
            data: {order: 1, token: '${ $secrets.apiToken }'}`)
	s.parked(s.start("woken", `{"n": 1}`), "event")
	s.start("emits", `{}`)
	waitFor(t, "three runs", func() bool { return len(s.runs(client.RunFilter{Status: client.Completed})) == 3 })
	for _, c := range d.await("/echo", 2) {
		contains(t, c.Body, secret)
	}

	shown := s.allShown() + s.weir("events") + s.weir("triggers", "--json")
	for _, event := range items[client.Event](s.user, "events") {
		shown += s.weir("events", "get", event.ID, "--json")
	}
	contains(t, shown, "com.example.paid")
	hidden(t, secret, "what is shown", shown)
	waitFor(t, "the sink to catch up", func() bool { return must(s.api.Outbox(s.ctx))(t).Backlog == 0 })
	hidden(t, secret, "lifecycle events", fmt.Sprint(d.await("/sink", 1)))
	s.process.kill()
	hidden(t, secret, "the log", s.log())
	secretHiddenOnDisk(t, s.path("weir-data"))
}
