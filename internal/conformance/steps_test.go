package conformance

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/value"
)

// take carries out one step, which may come with a text in YAML.
func (e *execution) take(step, text string) {
	var word []string
	is := func(pattern string) bool {
		word = regexp.MustCompile("^" + pattern + "$").FindStringSubmatch(step)
		return word != nil
	}
	switch {
	case is(`a workflow with definition:`):
		e.definition = text
	case is(`given the workflow input is:`):
		e.input = e.yaml(text)
	case is(`the workflow is executed`):
		e.execute()
	case is(`the workflow should complete`):
		e.ended("completed")
	case is(`the workflow should complete with output:`):
		e.same(step, e.output(), e.yaml(text))
	case is(`the workflow should fault`):
		e.ended("faulted")
	case is(`the workflow should fault with error:`):
		e.ended("faulted")
		fault, err := json.Marshal(e.run.Error)
		must(e.t, err)
		e.same(step, value.Trusted(fault).Value(), e.yaml(text))
	case is(`the workflow output should have properties '(.*)'`):
		for path := range strings.SplitSeq(word[1], "', '") {
			e.property(path)
		}
	case is(`the workflow output should have a '(.*)' property with value:`):
		e.same(step, e.property(word[1]), e.yaml(text))
	case is(`the workflow output should have a '(.*)' property containing (\d+) items`):
		items, _ := e.property(word[1]).([]any)
		e.same(step, strconv.Itoa(len(items)), word[2])
	case is(`(\w+) should run first`):
		e.same(step, e.place(word[1]), 0)
	case is(`(\w+) should run last`):
		e.same(step, e.place(word[1]), len(e.tasks)-1)
	case is(`(\w+) should run after (\w+)`):
		e.same(step, e.place(word[1]) > e.place(word[2]), true)
	default:
		e.t.Fatalf("unknown step: %s", step)
	}
}

func (e *execution) yaml(text string) any {
	n, err := syntax.Parse([]byte(text))
	must(e.t, err)
	return n.Value()
}

func (e *execution) same(step string, got, want any) {
	if got, want := string(value.Of(got).Encoded()), string(value.Of(want).Encoded()); got != want {
		e.t.Errorf("%s\n got %s\nwant %s", step, got, want)
	}
}

func (e *execution) ended(status string) {
	if e.run.Status != status {
		e.t.Fatalf("the run is %s, want %s; its error is %+v", e.run.Status, status, e.run.Error)
	}
}

func (e *execution) output() any {
	e.ended("completed")
	v, err := value.Decode(e.run.Output)
	must(e.t, err)
	return v
}

func (e *execution) property(path string) any {
	v := e.output()
	for name := range strings.SplitSeq(path, ".") {
		members, _ := v.(map[string]any)
		if v = members[name]; v == nil {
			e.t.Fatalf("the output has no %s: %s", path, e.run.Output)
		}
	}
	return v
}

func (e *execution) place(task string) int {
	place := slices.Index(e.tasks, task)
	if place < 0 {
		e.t.Fatalf("%s did not run; these did: %v", task, e.tasks)
	}
	return place
}
