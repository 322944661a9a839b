package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/client"
)

// A demo is a user with a copy of the examples, and their mock on free ports.
type demo struct {
	*user
	mock *process
	url  string
}

func newDemo(t *testing.T) *demo {
	u := newUser(t)
	check(t, os.CopyFS(u.path("examples"), os.DirFS("../examples")))
	mock := u.command("mock", "-http", "0", "-smtp", "0").start()
	return &demo{u.with("WEIR_SMTP_PORT=" + mock.says("mail is at 127.0.0.1:")), mock, mock.says("HTTP is at ")}
}

// input is a sample input with the mock's address, and with other members from a JSON object.
func (d *demo) input(file, changes string) string {
	d.t.Helper()
	members := decode[map[string]any](d.t, d.read("examples/"+file))
	members["api"] = d.url
	maps.Copy(members, decode[map[string]any](d.t, changes))
	return string(must(json.Marshal(members))(d.t))
}

// asked waits for the mock to have logged a text, and counts how often it has.
func (d *demo) asked(text string) int {
	d.t.Helper()
	d.mock.says(text)
	return strings.Count(d.mock.stderr.String(), text)
}

func (d *demo) serveExamples() *server {
	d.t.Helper()
	s := d.serve("--config", "examples/mock/mail.properties")
	d.weir("apply", "examples")
	return s
}

// bothWays runs a trial with `weir run` and on a server. It gives the trial a
// way to start the first of the files, and the data folder that has the API.
func bothWays(t *testing.T, name string, files []string, trial func(d *demo, start func(input string) *process, data string)) {
	t.Run("weir run", func(t *testing.T) {
		d := newDemo(t)
		trial(d, func(input string) *process {
			return d.launch(append([]string{"run", "--input", input, "--config", "examples/mock/mail.properties", "--data", "state"}, files...)...)
		}, "state")
	})
	t.Run("server", func(t *testing.T) {
		d := newDemo(t)
		d.serveExamples()
		trial(d, func(input string) *process { return d.launch("start", name, "--input", input, "--wait") }, "weir-data")
	})
}

func TestExampleAlertRemediation(t *testing.T) {
	t.Parallel()
	const payload = "alert-remediation/alertmanager.json"
	verify := func(d *demo, output string) {
		sameJSON(d.t, output, `[
			{"host": "db-broken", "outcome": "ticket opened", "ticket": "tickets/1"},
			{"host": "web-1", "outcome": "restarted"},
			{"host": "web-flaky", "outcome": "restarted"}]`)
		equal(d.t, "tickets", d.asked("201 POST /tickets"), 1)
		equal(d.t, "restarts of a host with two alerts", d.asked("POST /hosts/web-1/restart"), 1)
		equal(d.t, "attempts to restart a flaky host", d.asked("POST /hosts/web-flaky/restart"), 2)
	}
	t.Run("weir run", func(t *testing.T) {
		d := newDemo(t)
		verify(d, d.weir("run", "examples/alert-remediation/remediate.yaml", "examples/alert-remediation/restart-host.yaml", "--input", d.input(payload, `{}`)))
	})
	t.Run("through a hook", func(t *testing.T) {
		d := newDemo(t)
		s := d.serveExamples()
		key := strings.TrimSpace(d.weir("hooks", "set", "alerts", "--workflow", "remediate"))
		s.answers(401, "POST /v1/hooks/default/alerts", d.input(payload, `{}`), "Authorization", "Bearer wrong")
		delivery := s.answers(200, "POST /v1/hooks/default/alerts", d.input(payload, `{}`), "Authorization", "Bearer "+key)
		verify(d, s.output(decode[client.Delivery](t, delivery).Runs[0]))
	})
}

func TestExampleDeviceRollout(t *testing.T) {
	t.Parallel()
	bothWays(t, "rollout", []string{"examples/device-rollout/rollout.yaml", "--limits", "examples/device-rollout/limits.yaml"}, func(d *demo, start func(string) *process, _ string) {
		const fleet = "device-rollout/fleet.json"
		contains(d.t, start(d.input(fleet, `{"devices": ["lab-broken", "spared"]}`)).exits(1).stderr.String(), "The canary was rolled back")
		d.asked(`PUT /devices/lab-broken/firmware {"version":"1.0.0"}`)

		sameJSON(d.t, start(d.input(fleet, `{}`)).exits(0).stdout.String(),
			`{"rolled back": ["graz-broken"], "upgraded": ["lab-1", "oslo-1", "oslo-2", "oslo-3", "oslo-4", "lyon-flaky", "lyon-2", "graz-2", "porto-1"]}`)
		d.asked(`PUT /devices/graz-broken/firmware {"version":"1.0.0"}`)
		first, _, _ := strings.Cut(d.mock.stderr.String(), "200 GET /devices/lab-1/health")
		if strings.Count(first, "/devices/") != strings.Count(first, "/devices/lab-") {
			d.t.Errorf("a device was touched before a canary was healthy:\n%s", first)
		}
	})
}

func TestExampleDocumentApproval(t *testing.T) {
	t.Parallel()
	bothWays(t, "review", []string{"examples/document-approval/review.yaml"}, func(d *demo, start func(string) *process, data string) {
		const document = "document-approval/document.json"
		answer := func(p *process, title, choice string) string {
			var open []client.Approval
			if data != "weir-data" {
				p.says("The API is at ")
			}
			waitFor(d.t, "the approval "+title, func() bool {
				open = items[client.Approval](d.user, "approvals --data", data)
				return len(open) == 1 && open[0].Title == title
			})
			d.weir("approvals", choice, open[0].ID, "--comment", "Read it.", "--data", data)
			return p.exits(0).stdout.String()
		}
		sameJSON(d.t, answer(start(d.input(document, `{"reviewTime": "PT1H"}`)), "Publish Travel policy?", "reject"),
			`{"outcome": "rejected", "by": "admin", "comment": "Read it."}`)
		sameJSON(d.t, start(d.input(document, `{"reviewTime": "PT0.1S", "escalationTime": "PT0.1S"}`)).exits(0).stdout.String(),
			`{"outcome": "lapsed", "by": null, "comment": "Nobody answered in time."}`)
		sameJSON(d.t, answer(start(d.input(document, `{"reviewTime": "PT0.1S"}`)), "Overdue: publish Travel policy?", "approve"),
			`{"outcome": "published", "by": "admin", "comment": "Read it."}`)

		d.asked(`MAIL to author@example.com: "Travel policy: published"`)
		equal(d.t, "mails to the author", d.asked("MAIL to author@"), 3)
		equal(d.t, "mails to the manager", d.asked("MAIL to manager@"), 2)
		equal(d.t, "publications", d.asked("POST /documents/POL-114/publish"), 1)
	})
}

func TestExamplePartnerIntake(t *testing.T) {
	t.Parallel()
	const definition = "examples/partner-intake/intake.yaml"
	verify := func(d *demo, output string) {
		sameJSON(d.t, output, `{"file": "orders.csv", "placed": 3, "rejected": [
			{"row": 3, "order": "00419", "problem": "quantity is not a whole number above 0"},
			{"row": 4, "order": "00418", "problem": "an earlier row has this order"}]}`)
		equal(d.t, "tickets", d.asked("201 POST /tickets"), 1)
		equal(d.t, "orders", d.asked("201 POST /orders"), 3)
	}
	t.Run("weir run", func(t *testing.T) {
		d := newDemo(t)
		verify(d, d.weir("run", definition, "--input", d.input("partner-intake/picked-up.json", `{}`)))
	})
	t.Run("through a pickup", func(t *testing.T) {
		d := newDemo(t)
		// A pickup's input has no place for the mock's address, so the default is changed.
		d.write(definition, strings.ReplaceAll(d.read(definition), "http://127.0.0.1:8089", d.url))
		s := d.serveExamples()
		d.write("inbox/orders.csv", d.read("examples/partner-intake/orders.csv"))
		d.weir("pickups", "set", "partners", "--folder", "inbox", "--pattern", "*.csv", "--settle", "0s", "--workflow", "intake")
		waitFor(t, "the file's run", func() bool { return len(s.runs(client.RunFilter{})) == 1 })
		verify(d, s.output(s.runs(client.RunFilter{})[0].ID))
	})
}

func TestExampleOrgsApplyAndReachOnlyTheirEgress(t *testing.T) {
	t.Parallel()
	d := newDemo(t)
	d.serveExamples()
	equal(t, "an inherited limit", reply[client.Plan](d.user, "plans get batch").Limits["runs"], "400/1m")
	input := d.input("device-rollout/fleet.json", `{"devices": ["lab-1"]}`)
	for org, code := range map[string]int{"operations": 0, "sandbox": 1} {
		d.weir("apply", "examples/device-rollout", "--org", org)
		p := d.launch("start", "rollout", "--input", input, "--wait", "--org", org).exits(code)
		contains(t, p.stdout.String()+p.stderr.String(), []string{"upgraded", "egress"}[code])
	}
}

func TestExampleTriageNeedsNoService(t *testing.T) {
	t.Parallel()
	d := newDemo(t)
	actions := outputs(t, d.weir("run", "examples/triage.yaml", "--inputs", "examples/alerts.csv"))
	equal(t, "results", len(actions), strings.Count(d.read("examples/alerts.csv"), "\n")-1)
	contains(t, jsonLines(actions), "page the on-call", "open a ticket")
}
