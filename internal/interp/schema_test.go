package interp_test

import (
	"testing"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/workflow"
)

func (d *driver) Schema(source effect.Endpoint) (workflow.Schema, error) {
	name := source.URL.Path
	if bearer, ok := source.Auth.(*effect.Bearer); ok {
		name = bearer.Token + "@" + name
	}
	text, ok := d.schemas[name]
	if !ok {
		return nil, fault.Communication.New("%s is down", name)
	}
	return workflow.CompileSchema([]byte(text))
}

func TestExternalSchemas(t *testing.T) {
	serve := func(d *driver) {
		d.schemas = map[string]string{"/text": "type: string", "/object": "type: object", "hush@/private": "type: object"}
	}
	at := func(path string) string { return "schema: {resource: {endpoint: 'http://schemas.test/" + path + "'}}" }
	task := func(stage string) string { return `do: [{a: {GET(a), ` + stage + `}}]` }
	down := []string{"communication at /do/0/a"}
	check(t, []scenario{
		{name: "all stages match", given: serve, want: `"a"`, effects: "a@0",
			source: task("input: {" + at("object") + "}, output: {" + at("text") + "}, export: {" + at("object") + "}")},
		{name: "input", given: serve, source: task("input: {" + at("text") + "}"), want: "validation at /do/0/a"},
		{name: "output", given: serve, source: task("output: {" + at("object") + "}"), want: "validation at /do/0/a", effects: "a@0"},
		{name: "export", given: serve, source: task("export: {as: ., " + at("object") + "}"), want: "validation at /do/0/a", effects: "a@0"},
		{name: "the endpoint sees the input", given: serve, input: `{"kind": "object"}`, want: `"a"`, effects: "a@0",
			source: task("input: {from: {kind: text}, " + at("{kind}") + "}, output: {" + at("{kind}") + "}")},
		{name: "authentication", given: serve, want: `"a"`, effects: "a@0", source: `
use: {secrets: [token], authentications: {registry: {bearer: {token: '${ $secrets.token }'}}}}
input: {schema: {resource: {endpoint: {uri: 'http://schemas.test/private', authentication: {use: registry}}}}}
do: [{a: {GET(a)}}]`},
		{name: "a failed fetch can be caught", want: `"b"`, effects: "b@0",
			source: `do: [{t: {try: [{a: {GET(a), input: {` + at("text") + `}}}], catch: {errors: {with: {type: communication}}, do: [{b: {GET(b)}}]}}}]`},
		{name: "retry at the workflow's input", source: "input: {" + at("object") + "}\ndo: [{a: {GET(a)}}]",
			faults: []string{"communication at /"}, mend: serve, want: `"a"`, effects: "a@0"},
		{name: "retry at an output keeps it", source: task("output: {" + at("text") + "}"), faults: down, mend: serve, want: `"a"`, effects: "a@0"},
		{name: "retry at an export too", source: task("export: {" + at("object") + "}"), faults: down, mend: serve, want: `"a"`, effects: "a@0"},
		{name: "an output that is then refused is asked for again", source: task("output: {" + at("object") + "}"), mend: serve,
			faults: append(down, "validation at /do/0/a"), want: "validation at /do/0/a", effects: "a@0 a@0"},
	})
}
