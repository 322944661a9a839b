package console

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/workflow"
)

// outline spells steps as name>next,next[group|group].
func outline(groups ...client.StepGroup) string {
	var spelt []string
	for _, group := range groups {
		words := strings.Fields(group.Label)
		for _, step := range group.Tasks {
			var next []string
			for _, place := range step.Next {
				next = append(next, path.Base(place))
			}
			word := step.Name + ">" + strings.Join(next, ",")
			if step.Groups != nil {
				word += fmt.Sprintf("[%s]", outline(step.Groups...))
			}
			words = append(words, word)
		}
		spelt = append(spelt, strings.Join(words, " "))
	}
	return strings.Join(spelt, "|")
}

func TestGraph(t *testing.T) {
	graph := Graph(must(workflow.Compile([]byte(`
document: {dsl: 1.0.3, namespace: test, name: graph, version: 1.0.0}
use:
  functions: {noted: {set: {a: 1}}}
  extensions: [{log: {extend: wait, after: [{logged: {set: {a: 1}}}]}}]
do:
  - pick: {switch: [{a: {when: .a, then: both}}, {otherwise: {then: end}}]}
  - fail: {raise: {error: {type: 'https://example.com/e', status: 500}}}
  - both: {fork: {branches: [{left: {call: noted}}, {right: {wait: PT1S}}]}}
  - guard: {try: [{risky: {call: noted, then: exit}}], catch: {do: [{mend: {set: {a: 1}}}]}}
  - again: {if: .more, set: {a: 1}, then: pick}
`))))
	want := "pick>both,end fail> both>continue[left>continue|right>continue] guard>continue[risky>exit|catch mend>continue] again>pick,continue"
	if got := outline(client.StepGroup{Tasks: graph.Tasks}); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got, want := outline(graph.Reused...), "function noted>continue|extension, after logged>continue"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
