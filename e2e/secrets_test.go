package e2e

import (
	"encoding/base64"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/client"
)

const secret = "s3cr3t+Value/9f2c71"

func hidden(t *testing.T, value, where, text string) {
	t.Helper()
	for _, form := range []string{value, url.QueryEscape(value), base64.RawStdEncoding.EncodeToString([]byte(value))} {
		if at := strings.Index(text, form); at >= 0 {
			t.Errorf("a credential is in the clear in %s: %q", where, text[max(0, at-150):at+len(form)])
		}
	}
}

// secretHiddenOnDisk searches every file under a folder, which must hold a database.
func secretHiddenOnDisk(t *testing.T, folder string) {
	t.Helper()
	var names string
	check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names += path + "\n"
			hidden(t, secret, path, string(must(os.ReadFile(path))(t)))
		}
		return err
	}))
	contains(t, names, "weir.db")
}

// allShown is everything that the API and the CLI show of all runs.
func (s *server) allShown() string {
	s.t.Helper()
	shown := s.weir("runs") + s.weir("approvals") + s.weir("secrets")
	for _, path := range []string{"runs", "approvals", "approvals?status=closed", "audit", "config", "secrets", "arrivals"} {
		shown += s.answers(200, "GET /v1/"+path, "")
	}
	for _, run := range s.runs(client.RunFilter{}) {
		shown += s.answers(200, "GET /v1/runs/"+run.ID, "") + s.answers(200, "GET /v1/runs/"+run.ID+"/tasks", "") + s.weir("runs", "why", run.ID)
	}
	return shown
}

// leaky gets its secret back from a downstream, and then spreads it wherever it can.
const leaky = `
use: {secrets: [apiToken]}
do:
  - send:
      call: http
      with:
        method: post
        endpoint: {uri: DOWNSTREAM/echo, authentication: {bearer: {token: '${ $secrets.apiToken }'}}}
        query: {key: '${ $secrets.apiToken }'}
        body: '${ $secrets.apiToken | @base64 }'
      export: {as: .}
  - compute:
      run: {script: {language: js, arguments: {token: '${ .authorization }'}, code: 'return {token}'}}
  - delegate: {run: {workflow: {namespace: test, name: child, version: 1.0.0}}}
  - ask: {call: approval, with: {title: '${ "Use \(.token)?" }', detail: '${ .token }'}}
  - fail: {call: http, with: {method: post, endpoint: DOWNSTREAM/fail, body: '${ $context }'}}`

// leakyChild declares no secret.
const leakyChild = `
do:
  - forward: {call: http, with: {method: post, endpoint: DOWNSTREAM/echo/child, body: '${ .token }'}}
  - answer: {set: {token: '${ .body }'}}`

func TestSecretsAreNeverInTheClear(t *testing.T) {
	t.Parallel()
	d, s := newDownstream(t), newUser(t).with("WEIR_LOG_LEVEL=debug").serve()
	s.pipe(secret+"\n", "secrets", "set", "apiToken").exits(0)
	s.apply("child", d.in(leakyChild))
	s.apply("leaky", d.in(leaky))
	id := s.start("leaky", `{}`)
	approval := s.approval()
	hidden(t, secret, "what is shown of waiting runs", s.allShown())
	s.process.kill()
	secretHiddenOnDisk(t, s.path("weir-data"))

	s.boot()
	s.weir("approvals", "approve", approval.ID)
	contains(t, s.ends(id, client.Faulted).Error.Detail, "***")
	hidden(t, secret, "what is shown of ended runs", s.allShown()+s.fails(1, "runs", "wait", id))
	// Masking alters nothing: the child, and the task after the restart, had the real value.
	equal(t, "the header", d.calls("/echo")[0].Authorization, "Bearer "+secret)
	contains(t, d.calls("/echo/child")[0].Body, secret)
	contains(t, d.calls("/fail")[0].Body, secret)

	s.stop()
	hidden(t, secret, "the log", s.log())
	secretHiddenOnDisk(t, s.path("weir-data"))
}

func TestRunKeepsSecretsOutOfItsOutputAndState(t *testing.T) {
	t.Parallel()
	d, u := newDownstream(t), newUser(t).with("WEIR_LOG_LEVEL=debug")
	p := u.with("WEIR_SECRET_API_TOKEN="+secret).launch("run", u.define("leaky", d.in(leaky)), u.define("child", d.in(leakyChild)), "--data", "state")
	p.says("The API is at ")
	u.weir("approvals", "approve", u.approval("--data", "state").ID, "--data", "state")
	p.exits(1)

	contains(t, p.stderr.String(), "***")
	hidden(t, secret, "the output", p.stdout.String()+p.stderr.String())
	secretHiddenOnDisk(t, u.home)
}

func TestRunTakesSecretsFromTheEnvironmentOrAFile(t *testing.T) {
	t.Parallel()
	d, u := newDownstream(t), newUser(t)
	file := u.define("report", d.in(`
use: {secrets: [apiToken]}
do:
  - send:
      call: http
      with:
        method: get
        endpoint: {uri: DOWNSTREAM/echo, authentication: {bearer: {token: '${ $secrets.apiToken }'}}}
output: {as: .authorization}`))
	contains(t, u.fails(1, "run", file), "apiToken", "WEIR_SECRET_", "--secrets")

	u.write("secrets.env", "API_TOKEN=from-the-env-file\n")
	u.write("secrets.yaml", "apiToken: from-the-yaml-file\n")
	sameJSON(t, u.weir("run", file, "--secrets", "secrets.env"), `"Bearer ***"`)
	u.weir("run", file, "--secrets", "secrets.yaml")
	u.with("WEIR_SECRET_apiToken=from-the-environment").weir("run", file, "--secrets", "secrets.yaml")
	var sent []string
	for _, c := range d.calls("/") {
		sent = append(sent, c.Authorization)
	}
	equal(t, "the headers", sent, []string{"Bearer from-the-env-file", "Bearer from-the-yaml-file", "Bearer from-the-environment"})
}

func TestServerRefusesToBootWithAnotherSecretsKey(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	must(s.api.PutSecret(s.ctx, "apiToken", secret))(t)
	s.stop()
	other := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("k", 32)))
	report := s.with("WEIR_SECRETS_KEY="+other).fails(2, s.args...)
	contains(t, report, "WEIR_SECRETS_KEY")
	hidden(t, other, "the error", report)
}

func TestMissingSecretOrChildSaysWhatToFixAndCanBeRetried(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve()
	s.apply("needs-secret", `
use: {secrets: [apiToken]}
do:
  - measure: {set: {length: '${ $secrets.apiToken | length }'}}`)
	parent := s.define("needs-child", `
do:
  - delegate: {run: {workflow: {namespace: test, name: double, version: 1.0.0}}}`)
	s.weir("apply", parent)
	noSecret, noChild := s.start("needs-secret", `{}`), s.start("needs-child", `{"n": 4}`)
	contains(t, s.ends(noSecret, client.Faulted).Error.Detail, "apiToken", "weir secrets set")
	contains(t, s.ends(noChild, client.Faulted).Error.Detail, "test/double", "apply")
	contains(t, s.fails(1, "run", parent), "test/double", "weir run")

	must(s.api.PutSecret(s.ctx, "apiToken", secret))(t)
	s.apply("double", double)
	s.weir("runs", "retry", noSecret, noChild)
	sameJSON(t, s.output(noSecret), `{"length": 19}`)
	sameJSON(t, s.output(noChild), `{"twice": 8}`)
}
