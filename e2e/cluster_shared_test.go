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

func TestClusterSettingsMadeOnOneNodeReachAll(t *testing.T) {
	t.Parallel()
	f, d := newFleet(t, 3), newDownstream(t)
	f.nodes[0].apply("double", double)
	for i, s := range f.nodes {
		next := f.at(i + 1)
		must(s.api.SetPaused(s.ctx, true))(t)
		f.onEach("the pause", func(s *server) bool { return s.throttledFor("manual") })
		next.answers(503, startDouble, `{"n": 1}`)
		must(next.api.SetPaused(s.ctx, false))(t)
		f.onEach("the restart", func(s *server) bool { return s.request(startDouble, `{"n": 1}`).status < 300 })

		must(s.api.SetDeliveryThrottle(s.ctx, i))(t)
		f.onEach("the delivery throttle", func(s *server) bool { return s.status().Delivery.Throttle == i })
		must(next.api.ResetDeliveryThrottle(s.ctx))(t)
		f.onEach("the settings' delivery throttle", func(s *server) bool { return s.status().Delivery.Throttle == 15 })

		bearer := "Bearer " + must(s.api.CreateToken(s.ctx, client.TokenSpec{Role: "viewer", Name: "ci"}))(t).Token
		for _, s := range f.nodes {
			s.answers(200, "GET /v1/runs", "", "Authorization", bearer) // a new token works at once
		}
		check(t, next.api.RevokeToken(s.ctx, "ci"))
		f.onEach("the revocation", func(s *server) bool { return s.request("GET /v1/runs", "", "Authorization", bearer).status == 401 })

		s.weir("plans", "set", "custom", fmt.Sprint("iterations=", i+1))
		next.weir("orgs", "set", "default", "--plan", "custom")
		f.onEach("the plan", func(s *server) bool {
			return must(s.api.Usage(s.ctx))(t).Plan == "custom" &&
				decode[struct{ Limits struct{ Iterations int } }](t, s.answers(200, "GET /v1/plans/custom", "")).Limits.Iterations == i+1
		})
	}

	must(f.nodes[1].api.PutSecret(t.Context(), "apiToken", secret))(t)
	f.nodes[2].apply("signed", d.in(`
use: {secrets: [apiToken]}
do:
  - send: {call: http, with: {method: post, endpoint: DOWNSTREAM/send, headers: {Authorization: '${ $secrets.apiToken }'}}}`))
	for turn := range 6 {
		f.at(turn).output(f.at(turn).start("signed", `{}`))
		equal(t, "the secret that was sent", d.calls("/")[turn].Authorization, secret)
	}
}

func TestClusterFiresAScheduleOnceAcrossAChangeOfSteward(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 3)
	last, applied := f.nodes[2], time.Now()
	last.apply("ticks", `
schedule: {cron: '* * * * * *'}
do:
  - tick: {set: {ticked: true}}`)
	var runs []client.Run
	awaitTicks := func(more int) {
		want := len(last.allRuns("test/ticks")) + more
		waitFor(t, "ticks", func() bool { runs = last.allRuns("test/ticks"); return len(runs) >= want })
	}
	awaitTicks(2)
	f.nodes[0].stop()
	awaitTicks(2)
	if seconds := runs[0].CreatedAt.Unix() - applied.Unix(); int64(len(runs)) > seconds {
		t.Errorf("%d runs in %d seconds", len(runs), seconds)
	}
}

func TestClusterStartsOneRunForEachFileInASharedFolder(t *testing.T) {
	t.Parallel()
	f, share := newFleet(t, 3), newUser(t)
	last := f.nodes[2]
	last.apply("file", `
do:
  - read: {set: '${ .content.n }'}`)
	check(t, os.Mkdir(share.path("inbox"), 0o700))
	last.weir("pickups", "set", "files", "--folder", share.path("inbox"), "--workflow", "file", "--interval", "10ms", "--settle", "0s")
	var want []int
	for _, leaving := range []*server{nil, f.nodes[0], f.nodes[1]} {
		for range 40 {
			name := share.path(fmt.Sprintf("inbox/%d.json", len(want)))
			check(t, os.WriteFile(name+".part", fmt.Appendf(nil, `{"n": %d}`, len(want)), 0o600))
			check(t, os.Rename(name+".part", name))
			want = append(want, len(want))
		}
		if leaving != nil {
			leaving.stop()
		}
		waitFor(t, "the folder to empty", func() bool { return must(filepath.Glob(share.path("inbox/*.json")))(t) == nil })
	}
	var got []int
	for _, run := range last.allRuns("test/file") {
		got = append(got, decode[int](t, last.output(run.ID)))
	}
	slices.Sort(got)
	equal(t, "the files that ran", got, want)
	equal(t, "files in done", len(must(os.ReadDir(share.path("inbox/done")))(t)), len(want))
}

func TestClusterDrainWaitsForEveryNode(t *testing.T) {
	t.Parallel()
	f, d := newFleet(t, 2), newDownstream(t)
	busy, front := f.nodes[1], f.add("--role", "front")
	busy.apply("held", d.in(heldThenAfter))
	id := busy.start("held", `{"n": 1}`)
	d.await("/hold", 1)

	drain := front.launch("throttle", "drain")
	equal(t, "active runs", drain.says("Draining: "), "1")
	for _, s := range f.nodes {
		s.answers(503, "POST /v1/workflows/test/held/runs", "{}")
	}
	d.release()
	contains(t, drain.exits(0).stdout.String(), "Drained", "any of the 3 nodes")
	equal(t, "the run once drained", front.run(id).Status, client.Completed)
}
