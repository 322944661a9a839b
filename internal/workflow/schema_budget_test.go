package workflow_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

func TestARecursiveSchemaChecksOrGivesUpPromptly(t *testing.T) {
	def, err := workflow.Compile([]byte(`
document: {dsl: 1.0.3, namespace: n, name: n, version: 1.0.0}
input:
  schema:
    document:
      oneOf:
        - {type: integer}
        - {type: array, minItems: 2, items: {$ref: '#'}}
        - {type: array, maxItems: 1, items: {$ref: '#'}}
do: [{a: {set: {n: 1}}}]`))
	if err != nil {
		t.Fatal(err)
	}
	nested := func(depth int, core string) string {
		return strings.Repeat("[", depth) + core + strings.Repeat("]", depth)
	}
	var checks sync.WaitGroup
	for text, want := range map[string]string{
		nested(8, "1"): "", nested(2, strings.Repeat("1,", 20_000)+"1"): "", nested(2, `"x"`): "want integer", nested(60, "1"): "too many steps",
	} {
		checks.Go(func() {
			v, _ := value.Decode([]byte(text))
			if err := def.Root.Input.Schema.Validate(v); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%.70s: got %v, want %q", text, err, want)
			}
		})
	}
	checks.Wait()
}
