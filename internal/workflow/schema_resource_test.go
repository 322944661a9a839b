package workflow_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/internal/workflow"
)

func TestFetchedSchemas(t *testing.T) {
	for _, text := range []string{
		`{"$schema": "http://json-schema.org/draft-07/schema#", "required": ["n"]}`,
		"\ufeff$ref: '#/$defs/a'\r\n$defs: {a: {required: [n]}}\r\n",
		`{"$id": "https://schemas.test/a", "$ref": "https://schemas.test/a#/$defs/a", "$defs": {"a": {"required": ["n"]}}}`,
	} {
		schema, err := workflow.CompileSchema([]byte(text))
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if schema.Validate(decode(t, `{"n": 1}`)) != nil || schema.Validate(decode(t, `{}`)) == nil {
			t.Errorf("%s does not require n", text)
		}
	}
	if schema, err := workflow.CompileSchema([]byte("pattern: 'a{1000}'")); err != nil || schema.Weight() < 10_000 {
		t.Errorf("a large pattern weighs little: %v, %v", schema, err)
	}
}

func TestRefusedFetchedSchemas(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range [][2]string{
		{"", "is empty"},
		{`{"type": `, "cannot be read as JSON or YAML"},
		{"<html>Sign in</html>", `"schema" is not valid JSON Schema`},
		{"properties:\n  a: {type: text}", `2:13: "type" is not valid JSON Schema`},
		{"$ref: file://" + filepath.ToSlash(file), "outside the schema"},
		{"$ref: other.json", "outside the schema"},
		{"$ref: '#'", "go in a circle"},
		{"allOf: [" + strings.Repeat("{}, ", 5000) + "]", "more than 5000 objects"},
		{"pattern: '" + strings.Repeat("a{1000}", 1001) + "'", "the schema has more than 1000000 states"},
	} {
		if _, err := workflow.CompileSchema([]byte(c[0])); !strings.Contains(fmt.Sprint(err), c[1]) {
			t.Errorf("%.60s: got %v, want %s", c[0], err, c[1])
		}
	}
}
