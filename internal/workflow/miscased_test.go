package workflow_test

import (
	"testing"

	"github.com/weir/weir/internal/workflow"
)

func TestMiscasedFieldsAreFoundWhereverTheInputIsRead(t *testing.T) {
	const call, read = `call: http, with: {method: get, endpoint: 'http://x.test/'}`, `{z: {set: {h: '${ .host }'}}}`
	check := func(find func(*workflow.Definition, any) (string, string, bool), cases map[string]string) {
		for body, want := range cases {
			def, err := workflow.Compile([]byte("document: {dsl: 1.0.3, namespace: n, name: n, version: 1.0.0}\n" + body))
			if err != nil {
				t.Fatal(err)
			}
			if _, read, _ := find(def, map[string]any{"Host": "a", "ID": "7", "Name": "n", "check": "disk", "Size (GB)": "2", "_key": "k"}); read != want {
				t.Errorf("%s: got %q, want %q", body, read, want)
			}
		}
	}
	check((*workflow.Definition).Miscased, map[string]string{
		`do: [` + read + `]`: "host",
		`do: [{a: {try: [{b: {call: http, with: {method: get, endpoint: 'http://x.test/{id}'}}}], catch: {}}}]`: "id",
		"input: {from: .host}\ndo: [{a: {set: {h: 1}}}]":                                                        "host",
		`do: [{a: {wait: PT1S}}, {b: {set: '${ . + {n: 1} }'}}, ` + read + `]`:                                  "host",
		`do: [{a: {switch: [{s: {when: .check, then: z}}]}}, {b: {set: {n: 1}, then: end}}, ` + read + `]`:      "host",
		`do: [{a: {fork: {branches: [{b: {set: {n: 1}}}, ` + read + `]}}}]`:                                     "host",
		`do: [{a: {` + call + `}}, {b: {set: {h: '${ $workflow.input.host }'}}}]`:                               "host",
		`do: [{a: {` + call + `}}, {b: {set: {h: '${ $context.id }'}}}]`:                                        "id",
		`do: [{a: {` + call + `, export: {as: .}}}, {b: {set: {h: '${ $context.id }'}}}]`:                       "",
		`do: [{a: {set: {h: '${ .Host + .check + .other.host }'}}}]`:                                            "",
		`do: [{a: {set: {h: '${ .host // .Host }'}}}]`:                                                          "",
		`do: [{a: {` + call + `, output: {as: .id}}}]`:                                                          "",
		`do: [{a: {set: {h: '${ .size_gb }'}}}]`:                                                                "size_gb",
		`do: [{a: {set: {h: '${ .size_gb // .["Size (GB)"] // .key }'}}}]`:                                      "",
		`do: [{a: {set: {host: 1}}}, ` + read + `]`:                                                             "",
	})
	check((*workflow.Definition).MiscasedRow, map[string]string{
		`do: [{a: {set: {h: '${ .content | map(.host) }'}}}]`:                                                                     "host",
		`do: [{a: {for: {each: row, in: .content}, do: [{b: {set: {h: '${ $row.id }'}}}]}}]`:                                      "id",
		`do: [{a: {run: {script: {language: js, arguments: {rows: '${ .content }'}, code: 'return rows.map(({ id }) => id)'}}}}]`: "id",
		`do: [{a: {for: {each: row, in: .content}, do: [{b: {` + call + `, output: {as: .id}}}]}}]`:                               "",
		`do: [{a: {set: {h: '${ [.name, .content] }'}}}]`:                                                                         "",
	})
}
