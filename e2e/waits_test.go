package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

func TestWaitSurvivesAKill(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	s.apply("sleep", `
do:
  - sleep: {wait: {seconds: '${ .seconds }'}}`)
	long, short := s.start("sleep", `{"seconds": 3600}`), s.start("sleep", `{"seconds": 2}`)
	until := s.parked(long, "time").Until
	s.crash()

	equal(t, "the long wait's end", s.parked(long, "time").Until, until)
	if run := s.ends(short, client.Completed); run.EndedAt.Sub(run.StartedAt.Time) < 2*time.Second {
		t.Errorf("a wait of 2 s lasted from %v to %v", run.StartedAt, run.EndedAt)
	}
}

func TestRetryDelayAndCountSurviveAKill(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).serve()
	s.apply("retry", d.in(`
do:
  - persist:
      try:
        - send: {call: http, with: {method: post, endpoint: DOWNSTREAM/fail}}
      catch:
        retry: {delay: {seconds: 3}, limit: {attempt: {count: 1}}}`))
	id := s.start("retry", `{}`)
	until := s.parked(id, "retry").Until
	s.crash()

	equal(t, "the fault's status", s.ends(id, client.Faulted).Error.Status, 503)
	calls := d.calls("/fail")
	if len(calls) != 2 || calls[1].At.Before(until.Time) || calls[1].Key != calls[0].Key {
		t.Errorf("one retry was due at %v, and the downstream saw %+v", until, calls)
	}
}

func TestTimeoutSurvivesAKill(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	s.apply("impatient", `
do:
  - sleep: {wait: {hours: 1}, timeout: {after: {seconds: 2}}}`)
	id := s.start("impatient", `{}`)
	s.parked(id, "time")
	s.crash()

	run := s.ends(id, client.Faulted)
	if run.Error.Status != 408 || run.EndedAt.Sub(run.StartedAt.Time) < 2*time.Second {
		t.Errorf("the run faulted after %v with %+v", run.EndedAt.Sub(run.StartedAt.Time), run.Error)
	}
}

func TestApprovalAndItsAnswersSurviveAKill(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	s.apply("two", `
do:
  - ask: {call: approval, with: {title: 'Ship it?', quorum: 2}}
output: {as: '${ {choice, by: [.answers[].by]} }'}`)
	id := s.start("two", `{}`)
	approval := s.approval()
	for _, name := range []string{"release", "security"} {
		s.crash()
		s.parked(id, "approval")
		token := must(s.api.CreateToken(s.ctx, client.TokenSpec{Role: "operator", Name: name}))(t).Token
		s.with("WEIR_TOKEN="+token).weir("approvals", "approve", approval.ID)
	}
	s.crash()
	sameJSON(t, s.output(id), `{"choice": "approve", "by": ["release", "security"]}`)
}

func TestChildSurvivesAKillAndStartsOnce(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	s.apply("asks", asks)
	s.apply("parent", `
do:
  - delegate: {run: {workflow: {namespace: test, name: asks, version: 1.0.0}}}`)
	id := s.start("parent", `{}`)
	approval := s.approval()
	s.crash()

	equal(t, "the child", s.parked(id, "child").Child, approval.Run)
	s.weir("approvals", "reject", approval.ID, "--comment", "not yet")
	s.crash()
	sameJSON(t, s.output(id), `{"choice": "reject", "by": "admin", "comment": "not yet"}`)
	equal(t, "children", len(s.runs(client.RunFilter{Parent: id})), 1)
}

func TestParallelForSurvivesAKill(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).serve()
	s.apply("spread", d.in(`
do:
  - each:
      metadata: {weir: {parallel: 4}}
      for: {in: '${ [range(20)] }'}
      do:
        - send:
            call: http
            with: {method: post, endpoint: 'DOWNSTREAM/${ if $item < 10 then "send" else "hold" end }/${ $item }'}
            output: {as: '${ $item }'}`))
	id := s.start("spread", `{}`)
	d.await("/hold", 4) // so the first ten have ended, and made room
	s.crash()

	d.await("/hold", 8)
	d.release()
	sameJSON(t, s.output(id), `[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19]`)
	equal(t, "calls that had finished", len(d.calls("/send")), 10)
	equal(t, "the other calls, with the four that were in flight again", len(d.calls("/hold")), 14)
	calls := d.byPath()
	for item := 10; item < 14; item++ {
		if own := calls[fmt.Sprint("/hold/", item)]; len(own) != 2 || own[0].Key != own[1].Key {
			t.Errorf("item %d arrived as %+v", item, own)
		}
	}
}

func TestCallInFlightAtAKillIsSentAgainWithItsKey(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).serve()
	s.apply("held", d.in(heldThenAfter))
	id := s.start("held", `{"n": 1}`)
	for sent := 1; sent < 3; sent++ {
		d.await("/hold", sent)
		s.crash()
	}
	d.await("/hold", 3)
	d.release()
	s.output(id)

	calls := d.calls("/")
	if len(calls) != 4 || calls[1].Key != calls[0].Key || calls[2].Key != calls[0].Key || calls[3].Key == calls[0].Key {
		t.Errorf("want one call three times and then another, got %+v", calls)
	}
}

func TestSuspendedRunStaysSuspendedAcrossAKill(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).serve()
	s.apply("held", d.in(heldThenAfter))
	id := s.start("held", `{"n": 1}`)
	d.await("/hold", 1)
	must(s.api.Suspend(s.ctx, id))(t)
	d.release()
	s.crash()

	equal(t, "the run", must(s.api.Run(s.ctx, id, 300*time.Millisecond))(t).Status, client.Suspended)
	equal(t, "later calls while suspended", len(d.calls("/after")), 0)
	must(s.api.Resume(s.ctx, id))(t)
	s.output(id)
	equal(t, "later calls", len(d.calls("/after")), 1)
}
