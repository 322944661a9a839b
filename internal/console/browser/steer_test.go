package browser

import (
	"slices"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/weir/weir/client"
)

const plain = "do: [{greet: {set: {hello: '${ .name }'}}}]"

func TestPauseAndRestartPickups(t *testing.T) {
	s := newServer(t)
	b := s.signedIn(adminToken)
	b.press("Pause pickups")
	b.confirm("Pause")
	b.sees("New work is refused: pickups are paused", "Closed")
	equal(t, "paused", slices.Contains(must(s.Status(s.ctx)).Throttle.Reasons, "manual"), true)

	b.press("Runs") // every page carries the warning and its remedy
	b.sees("No runs yet", "pickups are paused")
	b.press("Restart pickups")
	b.sees("Pickups are restarted")
	equal(t, "engaged", must(s.Status(s.ctx)).Throttle.Engaged, false)
}

func TestTheOverviewNamesALimitAndChangesIt(t *testing.T) {
	s := newServer(t)
	must(s.PutLimit(s.ctx, "cmdb", client.LimitSpec{Rate: "1/1h"}))
	s.apply("sync", "do: [{first: {set: {a: 1}}}, {push: {metadata: {weir: {limits: [cmdb]}}, set: {a: 2}}}]")
	s.reaches(s.start("sync", "{}"), client.Completed)
	held := s.start("sync", "{}")
	b := s.signedIn(adminToken)
	b.sees("1 task waits for the limit cmdb")

	b.press("Change limit")
	b.expectRefusal("422")
	b.fill("rate", "fast"+kb.Enter)
	b.sees(`Rate is "fast"`)
	b.fill("rate", "100/1s")
	b.press("Simulate")
	b.sees("Longest wait for cmdb\t1 h", "2 runs accepted since")
	equal(t, "the rate after a simulation", must(s.Limit(s.ctx, "cmdb")).Rate, "1/1h")
	b.confirm("Apply")
	s.reaches(held, client.Completed)
	b.sees("Nothing is holding work back")

	b.visit("/runs/" + held)
	b.sees("for the limit cmdb") // the timeline still names it
	b.press("Limits")
	b.press("Pause")
	b.sees("The limit cmdb is paused")
	equal(t, "paused", must(s.Limit(s.ctx, "cmdb")).Paused, true)
}

func TestRaisingABuiltInQuotaMakesAPlan(t *testing.T) {
	s := newServer(t)
	must(s.PutOrg(s.ctx, "acme", client.OrgSpec{Plan: "trial", Weight: 3}))
	b := s.signedIn(adminToken)
	s.Org = "acme"
	must(s.PutPlan(s.ctx, "acme-custom", client.PlanSpec{})) // someone else's, which must stay as it is
	s.apply("greet", plain)
	var last string
	for range 25 {
		last = s.start("greet", "{}")
	}
	b.press("acme: 5 waiting")
	b.sees("5 runs wait for a source’s quota", "20/1m")
	b.press("Change quotas")
	b.fill("runsPerSource", "90/1m")
	b.confirm("Apply")
	s.reaches(last, client.Completed)
	org := must(s.GetOrg(s.ctx, "acme"))
	equal(t, "the org's plan", org.Plan, "acme-custom-2")
	equal(t, "its weight", org.Weight, 3)
	equal(t, "the quota that was left alone", must(s.Plan(s.ctx, org.Plan)).Limits["runs"], "50/20m")
}

func TestTheOverviewNamesKeysAndTheStepRate(t *testing.T) {
	s := newServer(t)
	must(s.PutPlan(s.ctx, "slow", client.PlanSpec{Limits: map[string]client.PlanLimit{"stepRate": "1/1h"}}))
	must(s.PutOrg(s.ctx, "default", client.OrgSpec{Plan: "slow"}))
	must(s.Apply(s.ctx, []byte(`document: {dsl: 1.0.3, namespace: test, name: fix, version: 1.0.0, metadata: {weir: {concurrency: [{key: web-1, limit: 1}]}}}
do: [{first: {set: {a: 1}}}, {second: {set: {a: 2}}}]`)))
	for range 3 {
		s.start("fix", "{}")
	}
	s.signedIn(adminToken).sees("2 runs wait for a concurrency key", "for the key web-1", "At least 1 run waits for the step rate")
}

func TestSteerTheNode(t *testing.T) {
	s := newServer(t)
	b := s.signedIn(adminToken)
	b.press("System")
	b.press("Change task rate")
	b.fill("rateLimit", "7")
	b.confirm("Apply")
	b.press("Change delivery throttle")
	b.fill("throttle", "3")
	b.confirm("Apply")
	b.press("Deactivate task worker")
	b.confirm("Deactivate")
	status := must(s.Status(s.ctx))
	equal(t, "the rate", status.RateLimit.RateLimit, 7)
	equal(t, "the delivery throttle", status.Delivery.Throttle, 3)
	equal(t, "the task worker", status.Workers.TaskWorker.Running, false)

	b.press("Activate task worker")
	b.sees("The task worker is activated")
	b.press("Settings")
	b.sees("task_worker_rate_limit\t7\t", "API, until the next restart")
	b.press("Audit")
	b.sees("workers.rate", "workers.activate")
}

func TestManageOrgsTokensAndSecrets(t *testing.T) {
	s := newServer(t)
	b := s.signedIn(adminToken)
	b.visit("/system/orgs")
	b.press("Edit")
	b.fill("weight", "4")
	b.confirm("Apply")
	equal(t, "the weight", must(s.GetOrg(s.ctx, "default")).Weight, 4)

	b.press("Tokens")
	b.press("New token")
	b.fill("name", "dana"+kb.Enter)
	b.sees("never shown again")
	dana := client.New(s.url, eval[string](b, "document.querySelector('[name=token]').value"))
	must(dana.Status(s.ctx))
	b.confirm("Close")
	b.press("Revoke the token dana")
	b.confirm("Revoke")
	if _, err := dana.Status(s.ctx); err == nil {
		t.Error("the revoked token works")
	}

	b.press("Secrets")
	b.press("Set a secret")
	b.fill("name", "api key")
	b.fill("value", "hunter2")
	b.confirm("Store")
	equal(t, "the secret", must(s.Secrets(s.ctx)).Items[0].Name, "api key")
}
