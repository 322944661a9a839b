package workflow_test

import (
	"fmt"
	"strings"
	"testing"
)

// wantOne checks that a source has a single error, which is placed at the ‸ in
// the source and says what is wrong and what would be right.
func wantOne(t *testing.T, source, want string) {
	t.Helper()
	before, after, _ := strings.Cut(source, "‸")
	line, column := 1+strings.Count(before, "\n"), len(before)-strings.LastIndex(before, "\n")
	errs := mistakes(t, before+after)
	if e := errs[0]; len(errs) != 1 || e.Line != line || e.Column != column || !strings.Contains(e.Message, want) || !strings.Contains(e.Message, "; ") {
		t.Errorf("%.400s\ngave %v\nwant %d:%d: %s", source, errs, line, column, want)
	}
}

func TestTaskErrors(t *testing.T) {
	for _, test := range [][2]string{
		{"‸ste: {a: 1}", `unknown key "ste"; did you mean "set"?`},
		{"set: {a: 1}\n‸colour: red", `unknown key "colour"; "t" takes if, input`},
		{"set:\n‸colour: red", `unknown key "colour"`},
		{"set: {a: 1}\n‸wait: PT1S", `both "set" and "wait"`},
		{"set: {a: 1}\n‸while: .a", `"while" belongs to a "for" task`},
		{"set: {a: 1}\nthen: ‸ned", `did you mean "end"?`},
		{"set: {a: 1}\n‸then:", `"then" is empty`},
		{"set: {a: 1}\noutput: ‸.a", `put the expression under "as"`},
		{"set: {a: 1}\ntimeout: ‸PT5S", `put a duration under "after"`},
		{"set: ‸hello", `unknown function hello/0`},
		{"set:\n  a: ${ .a + ‸* 2 }", `unexpected token "*"`},
		{"set:\n  a: |\n    Dear ${ .name },\n    you owe ${ .sum | ‸flor }.", `flor/0`},
		{"set:\n  a: '${ ‸$contxt.a }'", `did you mean $context?`},
		{"set:\n  a: ‸${ .a # }", "never closed"},
		{"set:\n  a: ${ ‸}", "the expression is empty"},
		{"set:\n  a: ${ ‸$secrets.key }", "add the secret's name to use.secrets"},
		{"set: {a: 1}\nif: .a == ‸'x'", "double quotes"},
		{"set: {a: 1}\nif: ‸${ .a } == 1", "one ${ } around the whole"},
		{"wait: ‸5s", "not an ISO 8601 duration"},
		{"wait: ‸5", "is a number; it must be a duration"},
		{"wait: {‸second: 5}", `did you mean "seconds"?`},
		{"wait: {seconds: ‸-5}", "negative"},
		{"wait: ‸P999Y", "too long"},
		{"for: {in: ‸$item}\ndo: []", "unknown variable $item"},
		{"for: {in: .a, each: ‸$x}\ndo: [{a: {set: $x}}]", "not a variable's name"},
		{"for: {in: .a, each: ‸input}\ndo: []", "$input already has a meaning"},
		{"for: {in: .a}\ndo: []\noutput: {as: ‸$index}", "unknown variable $index"},
		{"for: {in: .a, ‸do: []}", `unknown key "do"`},
		{"for: {in: .a}\n‸while: .b\ndo: []\nmetadata: {weir: {parallel: 2}}", `cannot have "while"`},
		{"for: {in: .a}\ndo: []\nmetadata: {weir: {parallel: ‸0}}", "whole number from 1"},
		{"set: {a: 1}\nmetadata: {weir: {‸parallel: 2}}", "move it to the loop"},
		{"do: [{b: {wait: PT1S}}]\nmetadata: {weir: {‸limits: [a]}}", "tasks inside it"},
		{"set: {a: 1}\nmetadata: {weir: {limits: [a, ‸a]}}", "already has the limit"},
		{"set: {a: 1}\nmetadata: {weir: {limits: [{name: a, cost: ‸0.5}]}}", "whole number from 1"},
		{"set: {a: 1}\nmetadata: {weir: {limits: [{name: a, ‸kye: .b}]}}", `did you mean "key"?`},
		{"set: {a: 1}\nmetadata: {weir: {‸limits: [a, b, c, d, e, f, g, h, i]}}", "up to 8"},
		{"do: [{a: {set: {a: 1}, then: ‸t}}]", `no task "t" in this list`},
		{"do: [{a: {wait: PT1S}}, {a: {wait: PT1S, then: ‸a}}]", "several tasks"},
		{"do:\n- ‸call: http\n  with: {}", "has no name"},
		{"do:\n- a:\n  ‸wait: PT1S\n- b: {wait: PT1S, then: a}", "indent it further"},
		{"do:\n  ‸a: {wait: PT1S}", "must be a list"},
		{"fork: {branches: [{a: {switch: [{c: {then: ‸a}}]}}]}", "a branch of a fork cannot jump"},
		{"switch: [{a: {then: end}}, {‸b: {then: end}}]", "second default"},
		{"switch: [{‸a: {when: .a}}]", `has no "then"`},
		{"try: [{a: {set: ‸$error}}]\ncatch: {as: e, when: $e == $error}", "unknown variable $error"},
		{"try: []\ncatch: {retry: {backoff: ‸exponential}}", "{exponential: {}}"},
		{"try: []\ncatch: {retry: {jitter: {from: PT2S, to: ‸PT1S}}}", "swap them"},
		{"try: []\ncatch: {errors: {with: {type: ‸'${ .a }'}}}", `use the catch's "when"`},
		{"raise: {error: ‸gone}", `no "gone" in use.errors`},
		{"raise: {‸error: {type: 'urn:a'}}", `no "status"`},
		{"call: ‸htp", `did you mean "http"?`},
		{"call: ‸grpc\nwith: {a: 1}", "not supported"},
		{"call: ‸log:1.0.0@default", "not supported"},
		{"call: http\nwith: {method: get, ‸url: 'http://example.com'}", `did you mean "endpoint"?`},
		{"call: http\nwith: {method: ‸get it, endpoint: 'http://example.com'}", "not an HTTP method"},
		{get + "‸example.com/a", "start it with https://"},
		{get + "‸file:///etc/hosts", "not supported"},
		{get + "‸'{base}/a'", "start it with ${ .base }"},
		{get + "http://example.com/‸{id", "not a placeholder"},
		{get + "http://example.com\n  headers: {A: '${ .a }', ‸'B c': '${ .b }'}", "not a header's"},
		{get + "http://example.com\n  headers: {‸A: \"x\\ny\"}", "line break"},
		{get + "http://example.com\n  output: ‸respons", `did you mean "response"?`},
		{get + "{uri: 'http://example.com', authentication: {use: ‸a}}", "use.authentications"},
		{get + "{uri: 'http://example.com', authentication: {‸basic: {username: a}}}", `no "password"`},
		{get + "{uri: 'http://example.com', authentication: {oidc: {authority: 'http://example.com', grant: ‸pasword}}}", `did you mean "password"?`},
		{"call: email\nwith: {to: ‸ops, subject: a}", "not an email address"},
		{"call: approval\nwith: {title: a, approvers: [x, x], quorum: ‸2}", "lower it to 1"},
		{"emit: {event: {‸with: {source: a}}}", `no "type"`},
		{"emit: {event: {with: {type: a, ‸time: today}}}", "not a time"},
		{"listen: {to: {one: {with: {type: ‸'*.done'}}}}", "not a valid regular expression"},
		{"listen: {to: {one: {with: {type: a}, correlate: {k: {from: ‸$input.id}}}}}", "sees only the event"},
		{"listen: {to: {all: ‸[]}}", "lists no events"},
		{"run: {‸container: {image: a}}", "not supported"},
		{"run: {script: {language: ‸python, code: a}}", "not supported"},
		{"run: {script: {language: js, code: ‸'${ .code }'}}", "data would run as code"},
		{"run: {script: {language: js, code: ‸" + strings.Repeat("a", 256<<10+1) + "}}", "over the scriptSize limit of 256KiB"},
		{"run: {shell: {command: '${ ‸.command }'}}", "data cannot choose the command"},
		{"run: {shell: {command: 'echo $(( ${ ‸.n } ))'}}", `pass the value in "environment"`},
		{"run: {workflow: {namespace: a, name: b, version: ‸1.0}}", "not a semantic version"},
		{"wait: PT1S\ninput: {schema: {resource: {endpoint: ‸'file:///schema.json'}}}", "not supported; start it with https://"},
		{"wait: PT1S\noutput: {schema: {resource: {endpoint: {uri: ‸'classpath:schema.json'}}}}", "not supported; start it with https://"},
		{"wait: PT1S\nexport: {schema: {resource: {endpoint: ‸schema.json}}}", "not supported; start it with https://"},
		{"wait: PT1S\ninput: {schema: {document: ‸{$ref: 'file:///etc/hosts'}}}", "not supported"},
		{"wait: PT1S\ninput: {schema: {document: ‸{$ref: '#/$defs/a'}}}", "invalid JSON Schema"},
		{"wait: PT1S\ninput: {schema: {document: ‸{$ref: '#'}}}", "go in a circle"},
		{"wait: PT1S\ninput: {schema: {document: {properties: {a: {type: ‸text}}}}}", "not valid JSON Schema"},
		{"wait: PT1S\ninput: {‸schema: {type: object}}", "under schema.document"},
	} {
		wantOne(t, oneTask(test[0])+header, test[1])
	}
}

func TestWorkflowErrors(t *testing.T) {
	for _, test := range [][2]string{
		{"‸steps: []", `did you mean "do"?`},
		{"evaluate: {language: ‸js}\ndo: [{a: {set: '${ a?.b }'}}]", "not supported"},
		{"use: {‸functoins: {f: {wait: PT1S}}}\ndo: [{a: {call: f}}]", `did you mean "functions"?`},
		{"use: {functions: ‸[f]}\ndo: [{a: {call: f}}]", "must be an object"},
		{"use: {functions: {f: {call: g}, g: {do: [{a: {call: ‸f}}]}}}\ndo: []", "call itself"},
		{"use: {functions: {f: {set: ‸$item}}}\ndo: [{a: {for: {in: .a}, do: [{b: {call: f}}]}}]", "unknown variable $item"},
		{"use: {functions: {f: {do: [{b: {wait: PT1S}}]}}}\ndo: [{a: {call: f, metadata: {weir: {‸limits: x}}}}]", "runs other tasks"},
		{"use: {functions: {f: {wait: PT1S, ‸export: {as: .}}}}\ndo: [{a: {for: {in: .a}, metadata: {weir: {parallel: 2}}, do: [{b: {call: f}}]}}]", "parallel loop"},
		{"use: {retries: {r: {when: $e.status}}}\ndo: [{a: {try: [], catch: {retry: ‸r}}}]", "$e, which is unknown here"},
		{"use: {secrets: [token]}\ndo: [{a: {set: ‸$secrets.tokn}}]", `did you mean "token"?`},
		{"use: {‸catalogs: {a: {endpoint: 'http://example.com'}}}\ndo: []", "not supported"},
		{"do: [{a: &a {wait: ‸soon}}, {b: *a}]", "ISO 8601"},
		{"do: []\nschedule: {cron: ‸'61 * * * *'}", "is invalid"},
		{"do: []\nschedule: {cron: ‸'0 0 30 2 *'}", "never fires"},
		{"do: []\nschedule: {every: ‸PT0S}", "too short"},
		{"do: []\nschedule: {every: ‸'${ .a }'}", "cannot be an expression"},
		{"do: []\nschedule: {every: PT1S, ‸read: raw}", `add "on"`},
		{"do: []\nschedule: {on: {any: [], ‸until: .a}}", "not supported"},
		{steps(2000) + "- ‸extra: {wait: PT1S}", "2001 steps, over the steps limit of 2000; move some into a child workflow"},
	} {
		wantOne(t, test[0]+header, test[1])
	}
}

func TestDocumentErrors(t *testing.T) {
	const valid = "do: []\ndocument: {dsl: 1.0.0-alpha5, namespace: a, name: b, version: 1.0.0, "
	for _, test := range [][2]string{
		{"‸", "the file is empty"},
		{"‸just text", "must be an object"},
		{"‸do: []", `no "document"`},
		{"id: a\n‸specVersion: '0.8'\nstates: []", "not supported"},
		{"do: []\n‸do: []", "already on line 1"},
		{"do: []\ndocument: {dsl: ‸2.0.0, namespace: a, name: b, version: 1.0.0}", "not supported"},
		{"do: []\ndocument: {dsl: 1.1.0, namespace: a, name: ‸b/c, version: 1.0.0}", "not a valid name"},
		{valid + "metadata: {weir: {priority: ‸10}}}", "from 1 to 9"},
		{valid + "metadata: {weir: {concurrency: ‸5}}}", "{limit: 5}"},
		{valid + "metadata: {weir: {concurrency: {limit: ‸0}}}}", "whole number from 1"},
		{valid + "metadata: {weir: {concurrency: {limit: 1, whenFull: ‸drop}}}}", "queue, skip or replace"},
		{valid + "metadata: {weir: {concurrency: [{key: .a, limit: 1}, ‸{key: .a, limit: 2}]}}}", "same key and scope"},
		{valid + "metadata: {weir: {debounce: {period: PT1M, maxWait: ‸PT1S}}}}", "at least as long"},
		{valid + "metadata: {weir: {‸debounce: {key: .a}}}}", `has no "period"`},
		{valid + "metadata: {weir: {expire: ‸PT0S}}}", "is zero"},
		{valid + "metadata: {weir: {‸timezon: UTC}}}", `did you mean "timezone"?`},
		{valid + "metadata: {weir: {timezone: ‸Local}}}", "not a time zone"},
	} {
		wantOne(t, test[0], test[1])
	}
}

func TestAllErrorsInOrder(t *testing.T) {
	var got []string
	for _, e := range mistakes(t, "do:\n- a: {set: $secrets.a}\n- b: {wiat: soon}\nuse: {timeouts: {t: {}}}"+header) {
		got = append(got, fmt.Sprint(e.Line, ":", e.Column, e.Path))
	}
	if got, want := strings.Join(got, " "), "2:12/do/0/a/set 3:7/do/1/b/wiat 3:13/do/1/b/wiat 4:18/use/timeouts/t"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLimits(t *testing.T) {
	bomb := "do: []\ninput: {schema: {document: {items: {$ref: '#/$defs/d0'}, $defs: {d40: {}"
	for i := range 40 {
		bomb += fmt.Sprintf(", d%d: {allOf: [{$ref: '#/$defs/d%d'}, {$ref: '#/$defs/d%[2]d'}]}", i, i+1)
	}
	for source, want := range map[string]string{
		oneTask("listen: {to: {one: {with: {type: '" + strings.Repeat("a{1000}", 1000) + "'}}}}"): "states in its regular expressions",
		bomb + "}}}}": "more than 5000 subschemas",
		"do: []\ninput: {schema: {document: {allOf: [" + strings.Repeat("{}, ", 5000) + "]}}}": "more than 5000 objects",
		"do:\n" + strings.Repeat("- a: {do: []}\n", 20_001):                                    "more than 20000 tasks",
		"do:\n" + strings.Repeat("- a: {wait: soon}\n", 1500):                                  "more than 1000 errors",
		"do:\n- ? " + strings.Repeat("a", 5000) + "\n  : {do: []}":                             "longer than 4096 bytes",
	} {
		if errs := mistakes(t, source+header); !strings.Contains(errs[len(errs)-1].Message, want) {
			t.Errorf("got %v, want %s", errs[len(errs)-1], want)
		}
	}
}
