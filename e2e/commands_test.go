package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/client"
)

// reply runs a command with --json, and decodes what it prints.
func reply[T any](u *user, command string, args ...string) T {
	u.t.Helper()
	return decode[T](u.t, u.weir(append(strings.Fields(command), append(args, "--json")...)...))
}

func items[T any](u *user, command string, args ...string) []T {
	u.t.Helper()
	return reply[client.Page[T]](u, command, args...).Items
}

func TestCommandsFindTheServerByItsFolderOrTheEnvironment(t *testing.T) {
	t.Parallel()
	s, stranger := newUser(t).serve(), newUser(t)
	for _, name := range []string{"admin.token", "secrets.key"} {
		equal(t, "the mode of "+name, must(os.Stat(s.path("weir-data/"+name)))(t).Mode(), 0o600)
	}
	contains(t, stranger.weir("status", "--data", s.path("weir-data")), "accepting runs")
	remote := stranger.with("WEIR_URL=" + s.url)
	contains(t, remote.with("WEIR_TOKEN="+s.token).weir("status"), "accepting runs")
	contains(t, remote.fails(2, "status"), "WEIR_TOKEN")
	contains(t, remote.with("WEIR_TOKEN=wrong").fails(1, "status"), "token")
	s.answers(200, "GET /healthz", "", "Authorization", "")
	s.answers(401, "GET /v1/status", "", "Authorization", "")
}

func TestCommandsApplyStartAndInspectRuns(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	u, file := s.user, s.define("picky", picky)
	contains(t, u.weir("validate", file), "valid")
	equal(t, "created", reply[client.Workflow](u, "apply", file).Created, true)
	contains(t, u.weir("apply", file), "test/picky 1.0.0 unchanged")
	contains(t, u.fails(1, "apply", u.write("edited.yaml", workflow("picky", double))), "1.0.0", "version")
	equal(t, "the name", items[client.Workflow](u, "workflows")[0].Name, "picky")
	equal(t, "the definition", reply[client.Workflow](u, "workflows picky").Definition, u.read(file))

	id := reply[client.Run](u, `start picky --input {"n":4} --source helpdesk`).ID
	sameJSON(t, reply[client.Run](u, "runs wait", id).Output, `{"twice": 8}`)
	equal(t, "the source", reply[client.Run](u, "runs get", id).Source, "helpdesk")
	tasks := items[client.Task](u, "runs tasks", id)
	equal(t, "the last task", tasks[len(tasks)-1].Path, "/do/1/double")
	contains(t, u.weir("runs", "get", id)+u.weir("runs", "tasks", id), "completed", `{"twice":8}`, "/do/1/double")

	u.write("inputs.jsonl", jsonLines(numbered(3)))
	ids := reply[client.Started](u, "start test/picky --inputs inputs.jsonl").IDs
	equal(t, "the fault", decode[client.Run](t, u.launch("runs", "wait", ids[1], "--json").exits(1).stdout.String()).Error.Status, 422)
	equal(t, "the faulted run", items[client.Run](u, "runs --status faulted")[0].ID, ids[1])
	equal(t, "runs from one source", len(items[client.Run](u, "runs list --source helpdesk")), 1)
	page := reply[client.Page[client.Run]](u, "runs --limit 3")
	equal(t, "the oldest run", items[client.Run](u, "runs --cursor", *page.Next)[0].ID, id)

	equal(t, "what --wait prints", u.launch("start", "picky", "--inputs", "inputs.jsonl", "--wait").exits(1).stdout.String(),
		u.launch("run", file, "--inputs", "inputs.jsonl").exits(1).stdout.String())
	contains(t, u.fails(1, "start", "absent"), "no workflow absent")
	contains(t, u.fails(1, "runs", "get", "absent"), "no run")
}

func TestCommandsSteerRuns(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).serve()
	u := s.user
	s.apply("asks", asks)
	s.apply("fails", d.in(oneCall+`
  - fail: {call: http, with: {method: post, endpoint: DOWNSTREAM/fail}}`))

	id := s.start("asks", `{}`)
	approval := u.approval()
	contains(t, u.weir("runs", "why", id), "waits for an approval")
	equal(t, "the wait", reply[client.Run](u, "runs why", id).WaitsFor[0].For, "approval")
	equal(t, "suspended", reply[client.Run](u, "runs suspend", id).Status, client.Suspended)
	equal(t, "resumed", reply[client.Run](u, "runs resume", id).Status, client.Waiting)
	equal(t, "cancelled", reply[client.Run](u, "runs cancel", id).Status, client.Cancelled)
	equal(t, "its approval", reply[client.Approval](u, "approvals get", approval.ID).Status, "withdrawn")
	contains(t, u.fails(1, "approvals", "approve", approval.ID), "closed")

	s.start("asks", `{}`)
	approval = u.approval()
	contains(t, u.fails(1, "approvals", "answer", approval.ID, "maybe"), "approve, reject")
	equal(t, "the choice", reply[client.Approval](u, "approvals answer", approval.ID, "reject").Choice, "reject")
	equal(t, "closed approvals", len(items[client.Approval](u, "approvals list --closed")), 2)

	id = s.start("fails", `{"n": 1}`)
	s.ends(id, client.Faulted)
	d.release()
	equal(t, "the retried run", reply[client.Run](u, "runs retry", id).ID, id)
	s.output(id)
	equal(t, "calls before the failed task", len(d.calls("/send")), 1)
	equal(t, "calls of the failed task", len(d.calls("/fail")), 2)
}

func TestCommandsShowAndChangeTheNode(t *testing.T) {
	t.Parallel()
	type workers struct {
		client.Workers
		client.RateLimit
	}
	u := newUser(t).serve().user
	limit := client.RateLimit{RateLimit: 50, RateLimitPeriod: 60, ThreadCount: 2}
	equal(t, "the new limit", reply[workers](u, "workers set --rate 50/1m --threads 2").RateLimit, limit)
	equal(t, "the task worker", reply[workers](u, "workers deactivate").TaskWorker.Running, false)
	equal(t, "the job worker", reply[workers](u, "workers deactivate --jobs").JobWorker.Running, false)
	equal(t, "the task worker", reply[workers](u, "workers activate").TaskWorker.Running, true)
	equal(t, "the limit", reply[workers](u, "workers").RateLimit, limit)
	equal(t, "the limit", reply[client.Status](u, "status").RateLimit, limit)
	contains(t, u.weir("status"), "50/60s", "new runs are refused")
	equal(t, "the first setting", items[client.Setting](u, "config")[0].Key, "task_worker_rate_limit")
	equal(t, "the plan", reply[client.Usage](u, "usage").Plan, "standard")
	equal(t, "the last change", items[client.Change](u, "audit")[0].Action, "workers.activate")
}

func TestCommandsManagePlansOrgsTokensAndSecrets(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).serve()
	u, acme := s.user, s.with("WEIR_ORG=acme")
	equal(t, "the plan", reply[client.Plan](u, "plans set team --extends paid runs=400/1m").Outcome, client.Created)
	equal(t, "an inherited limit", reply[client.Plan](u, "plans get team").Limits["buffer"], "500")
	equal(t, "plans", len(items[client.Plan](u, "plans")), 4)
	equal(t, "the org", reply[client.Org](u, "orgs set acme --plan team").Outcome, client.Created)
	equal(t, "its plan", reply[client.Org](u, "orgs get acme").Plan, "team")
	equal(t, "orgs", len(items[client.Org](u, "orgs")), 2)

	viewer := u.with("WEIR_TOKEN=" + reply[client.Token](acme, "tokens create dashboard --role viewer").Token)
	equal(t, "the token", items[client.Token](acme, "tokens")[0].Name, "dashboard")
	equal(t, "the viewer's org", reply[client.Usage](viewer, "usage").Org, "acme")
	contains(t, viewer.fails(1, "apply", u.define("double", double)), "admin")
	s.apply("double", double)
	contains(t, viewer.fails(1, "runs", "get", s.start("double", `{"n": 1}`)), "no run")

	equal(t, "the secret", reply[client.Secret](acme, "secrets set sinkToken --file", u.write("secret.txt", secret)).Outcome, client.Created)
	equal(t, "secrets", len(items[client.Secret](acme, "secrets")), 1)
	equal(t, "the sink", reply[client.Sink](acme, "sink set --secret sinkToken", d.URL).Outcome, client.Created)
	equal(t, "its URL", reply[client.Sink](acme, "sink").URL, d.URL)

	for _, command := range []string{"sink delete", "secrets delete sinkToken", "tokens revoke dashboard"} {
		reply[map[string]any](acme, command)
	}
	contains(t, viewer.fails(1, "usage"), "token")
	contains(t, u.fails(1, "plans", "delete", "team"), "acme")
	reply[map[string]any](u, "orgs delete acme")
	reply[map[string]any](u, "plans delete team")
	equal(t, "the last change", items[client.Change](u, "audit")[0].Action, "plan.delete")
}
