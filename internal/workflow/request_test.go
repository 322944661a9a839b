package workflow_test

import (
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/workflow"
)

// request builds a task's request. The input is also the secret named s.
func request(t *testing.T, task string, input any) (effect.Request, error) {
	t.Helper()
	env := &expr.Env{Scope: variables{"secrets": map[string]any{"s": input}}}
	return compile(t, oneTask(task)).Tasks["/do/0/t"].Body.(*workflow.Action).Request(input, env)
}

const get = "call: http\nwith:\n  method: get\n  endpoint: "

func TestURLs(t *testing.T) {
	for _, test := range [][3]string{
		{"http://h/{a}/x?q={a}", `{"a": "b/c?d#e&f=é %"}`, "http://h/b%2Fc%3Fd%23e%26f%3D%C3%A9%20%25/x?q=b%2Fc%3Fd%23e%26f%3D%C3%A9%20%25"},
		{"http://h/café au lait/{a}", `{"a": "b/c"}`, "http://h/caf%C3%A9%20au%20lait/b%2Fc"},
		{"http://h/{a.b}-{n}-{t}-{none}", `{"a.b": "x", "n": 12345678901234567890, "t": true}`, "http://h/x-12345678901234567890-true-"},
		{"http://{host}/{host}", `{"host": "h:80"}`, "http://h:80/h%3A80"},
		{"http://h/{a}", `{"a": "{b}", "b": "c"}`, "http://h/%7Bb%7D"},
		{"${ .base }/${ .a }?q=${ .q }", `{"base": "http://h/v1/", "a": "b/c", "q": ""}`, "http://h/v1/b%2Fc?q="},
		{"${ . }", `"http://h/a?q=b c"`, "http://h/a?q=b%20c"},
		{"http://h/?a=1\n  query: {c: [1, 'x&y'], b: '${ .n }', d: '${ .none }'}", `{"n": 1.50}`, "http://h/?a=1&b=1.50&c=1&c=x%26y"},
		{"http://h/a/{a}/b", `{"a": ".."}`, `has ".." as a segment`},
		{"http://h/a/{a}{a}", `{"a": "."}`, `has ".." as a segment`},
		{`${ "http://h/a/\(.)" }`, `"%2e%2E/b"`, `has ".." as a segment`},
		{"http://h{a}/", `{"a": "@other"}`, "not a valid URL"},
		{"http://h/{a}", `{"a": []}`, "{a} in the URI is an array"},
		{"http://h/${ .a }", `{}`, "in the URI is null"},
		{"${ .a }", `{}`, `"endpoint" is null`},
		{"http://h/\n  headers: {A: '${ . }'}", `"a\r\nB: c"`, `line break or control character in "A"`},
		{"http://h/\n  headers: ${ . }", `{"A: b\r\nC": "d"}`, "not a header's"},
	} {
		r, err := request(t, get+test[0], decode(t, test[1]))
		if err == nil && r.(*effect.HTTP).URL.String() != test[2] || err != nil && !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%s on %s gave %v, %v; want %s", test[0], test[1], r, err, test[2])
		}
	}
}

func TestRequestsShareNoURLOrHeader(t *testing.T) {
	build := compile(t, oneTask(get+"http://h/\n  query: {a: 1}\n  headers: {x-a: 1, x-b: null}")).Tasks["/do/0/t"].Body.(*workflow.Action).Request
	for range 2 {
		built, err := build(nil, &expr.Env{})
		r := built.(*effect.HTTP)
		if err != nil || r.Method != http.MethodGet || r.URL.String() != "http://h/?a=1" || !reflect.DeepEqual(r.Header, http.Header{"X-A": {"1"}}) {
			t.Errorf("got %+v, %v", r, err)
		}
		r.Header.Set("Added", "later")
	}
}

func TestAuthentication(t *testing.T) {
	const endpoint = get + "\n    uri: http://h/\n    authentication: "
	const client = `{"authority": "http://h/r", "grant": "password", "client": {"id": "i", "secret": "c"}, "scopes": ["a"], "endpoints": {"token": "/t"}}`
	oauth2 := &effect.OAuth2{Authority: "http://h/r", Grant: "password", ClientID: "i", ClientSecret: "c", Scopes: []string{"a"}, TokenEndpoint: "/t"}
	for _, test := range []struct {
		policy, input string
		want          effect.Auth
	}{
		{`{basic: {username: '${ . }', password: 01234}}`, `"u"`, &effect.Basic{Username: "u", Password: "01234"}},
		{`{digest: {use: s}}`, `{"username": "u", "password": "${ p }"}`, &effect.Digest{Username: "u", Password: "${ p }"}},
		{`{bearer: {use: s}}`, `"t\n"`, &effect.Bearer{Token: "t"}},
		{`{bearer: {use: s}}`, `{"token": "t"}`, &effect.Bearer{Token: "t"}},
		{`{oauth2: {use: s}}`, client, oauth2},
		{`{oauth2: ` + client + `}`, `null`, oauth2},
		{`{oidc: {authority: 'http://h/{realm}', grant: client_credentials}}`, `{"realm": "a b"}`,
			&effect.OAuth2{Authority: "http://h/a%20b", Grant: "client_credentials", Discover: true}},
	} {
		r, err := request(t, endpoint+test.policy, decode(t, test.input))
		if err != nil || !reflect.DeepEqual(r.(*effect.HTTP).Auth, test.want) {
			t.Errorf("%s gave %+v, %v", test.policy, r, err)
		}
	}
	for _, test := range [][3]string{
		{"basic", `null`, `the secret "s" is not set`},
		{"basic", `"hunter2"`, "is a string; it must be an object"},
		{"basic", `{"password": "hunter2"}`, `has no "username"`},
		{"bearer", `"hunter2\nA: b"`, "line break"},
		{"oauth2", `{"authority": "hunter2", "grant": "password"}`, `"authority" that is a relative URL`},
		{"oidc", `{"authority": "http://h", "grant": "hunter2"}`, `"grant" that is unknown`},
	} {
		_, err := request(t, endpoint+"{"+test[0]+": {use: s}}", decode(t, test[1]))
		f, ok := errors.AsType[*fault.Fault](err)
		if !ok || f.Type != fault.Configuration.Type() || !strings.Contains(f.Detail, test[2]) || strings.Contains(f.Detail, "hunter2") {
			t.Errorf("%s from %s gave %v", test[0], test[1], err)
		}
	}
}

func TestRequests(t *testing.T) {
	input := decode(t, `{"n": 2, "text": "a<b\nc", "people": ["a@example.com", "B <b@example.com>"]}`)
	for task, want := range map[string]effect.Request{
		"call: email\nwith: {to: '${ .people }', cc: 'c@example.com, d@example.com', subject: '${ .text }', html: '<p>${ .text }</p>'}": &effect.Email{
			To: []string{"a@example.com", `"B" <b@example.com>`}, Cc: []string{"c@example.com", "d@example.com"}, Subject: "a<b c", HTML: "<p>a&lt;b\nc</p>",
		},
		`call: email` + "\n" + `with: {bcc: a@example.com, html: '${ "<p>\(.text)" + @html "<i>\(.text)" }'}`: &effect.Email{
			Bcc: []string{"a@example.com"}, HTML: "<p>a&lt;b\nc<i>a&lt;b\nc",
		},
		"call: approval\nwith: {title: Go?}": &effect.Approval{Title: "Go?", Choices: []string{"approve", "reject"}, Quorum: 1},
		"call: approval\nwith: {title: Go?, choices: [yes, no], approvers: [a, b], quorum: '${ .n }'}": &effect.Approval{
			Title: "Go?", Choices: []string{"yes", "no"}, Approvers: []string{"a", "b"}, Quorum: 2,
		},
		"emit: {event: {with: {type: a, id: '${ .n }', time: '${ .n }', subject: '${ .none }', data: {n: '${ .n }'}}}}": &effect.Emit{
			Event: map[string]any{"type": "a", "id": "2", "time": "1970-01-01T00:00:02Z", "data": map[string]any{"n": 2}},
		},
		"emit: {event: {type: a}}":                                            &effect.Emit{Event: map[string]any{"type": "a"}},
		"run: {workflow: {namespace: a, name: b, version: latest}}":           &effect.Child{Namespace: "a", Name: "b", Input: input},
		"run: {workflow: {namespace: a, name: b, version: 1.0.0, input: {}}}": &effect.Child{Namespace: "a", Name: "b", Version: "1.0.0", Input: map[string]any{}},
		"run: {script: {language: js, code: 'return `${ n }`', arguments: {n: '${ .n }'}}}": &effect.Script{
			Code: "return `${ n }`", Globals: map[string]any{"n": 2},
		},
		"run: {return: all, script: {language: JavaScript, code: a, arguments: ['${ .n }', {a: 1}], stdin: '${ [.n] }', environment: {N: 1}}}": &effect.Script{
			Code: "a", Process: effect.Process{Args: []string{"2", `{"a":1}`}, Stdin: "[2]", Env: map[string]string{"N": "1"}, Return: effect.All},
		},
		"run: {shell: {command: 'echo ${HOME}', arguments: {z: null, '${ .n }': null, --n: '${ .n }'}}}": &effect.Shell{
			Command: "echo ${HOME}", Process: effect.Process{Args: []string{"z", "2", "--n=2"}},
		},
	} {
		if got, err := request(t, task, input); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s\ngave %+v, %v\nwant %+v", task, got, err, want)
		}
	}
	for task, want := range map[string]string{
		"call: email\nwith: {to: '${ .none }', subject: a}":         "no recipient",
		"call: approval\nwith: {title: a, approvers: '${ .none }'}": `"approvers" is empty`,
		"emit: {event: {with: {type: '${ .none }'}}}":               `no "type"`,
		"run: {shell: {command: 'ls /srv/${ .none }'}}":             "in the command is null",
	} {
		if _, err := request(t, task, input); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %s", task, err, want)
		}
	}
}

func TestOpenAPIRequest(t *testing.T) {
	built, err := request(t, `call: openapi
with: {document: {endpoint: 'http://h/api.json'}, operationId: find, parameters: {id: '${ . }'}, authentication: {bearer: {token: t}}, output: raw}`, 7)
	r, ok := built.(*effect.OpenAPI)
	if !ok || r.Document.URL.String() != "http://h/api.json" || r.Document.Auth != nil || r.OperationID != "find" ||
		r.Parameters["id"] != 7 || *r.Auth.(*effect.Bearer) != (effect.Bearer{Token: "t"}) || r.Output != effect.Raw {
		t.Errorf("got %+v, %v", built, err)
	}
}

func TestDataInACommandStaysOneWord(t *testing.T) {
	const data = "a  'b' \"c\" $(echo d) `echo e` * ; echo f \\"
	for command, want := range map[string]string{
		`printf '[%s]' ${ . } x${ . }`:               "[" + data + "][x" + data + "]",
		`printf '[%s]' "it's ${ . }" '"${ . }'`:      "[it's " + data + `]["` + data + "]",
		`printf '[%s]' "$(printf %s '${ . }')"`:      "[" + data + "]",
		"# it's a comment\nprintf '[%s]' \\' ${ . }": "['][" + data + "]",
		`${ "printf '[%s]' " + . + " \(.)" }`:        "[" + data + "][" + data + "]",
	} {
		built, err := request(t, fmt.Sprintf("run: {shell: {command: %q}}", command), data)
		if err != nil {
			t.Fatal(err)
		}
		r := built.(*effect.Shell)
		sh := exec.CommandContext(t.Context(), "sh", "-c", r.Command)
		for name, v := range r.Env {
			sh.Env = append(sh.Env, name+"="+v)
		}
		if got, err := sh.CombinedOutput(); err != nil || string(got) != want {
			t.Errorf("%s became %s and gave %s, %v", command, r.Command, got, err)
		}
	}
}
