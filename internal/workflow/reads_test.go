package workflow_test

import (
	"testing"

	"github.com/weir/weir/internal/workflow"
)

func TestMiscasedFieldsAreFoundOnlyWhereTheInputIsRead(t *testing.T) {
	input := map[string]any{"Host": "a", "ID": "7", "check": "disk"}
	for body, want := range map[string]string{
		`do: [{a: {set: {h: '${ .host }'}}}]`: "host",
		`do: [{a: {try: [{b: {call: http, with: {method: get, endpoint: 'http://x.test/{id}'}}}], catch: {}}}]`:        "id",
		"input: {from: .host}\ndo: [{a: {set: {h: 1}}}]":                                                               "host",
		`do: [{a: {set: {h: '${ .Host + .check + .other.host }'}}}]`:                                                   "",
		`do: [{a: {set: {h: '${ .host // .Host }'}}}]`:                                                                 "",
		`do: [{a: {call: http, with: {method: post, endpoint: 'http://x.host/', body: '${ . }'}, output: {as: .id}}}]`: "",
		`do: [{a: {set: {host: 1}}}, {b: {set: {h: '${ .host }'}}}]`:                                                   "",
	} {
		def, err := workflow.Compile([]byte("document: {dsl: 1.0.3, namespace: n, name: n, version: 1.0.0}\n" + body))
		if err != nil {
			t.Fatal(err)
		}
		if _, read, _ := def.Miscased(input); read != want {
			t.Errorf("%s: got %q, want %q", body, read, want)
		}
	}
}
