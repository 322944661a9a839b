package catalog

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

func TestVersionsShareRulesAndTheNewestSetsTheLimit(t *testing.T) {
	c := &Catalog{byID: map[int64]*Workflow{}, orgs: map[int64]*shelf{}}
	for i, step := range []struct {
		name, version, entries, rules string
		changed                       map[string]int64
	}{
		{"a", "1.0.0", "{key: .host, limit: 1}, {key: .site, limit: 2}, {limit: 9}", "n/a#key n/a#key2 n/a", map[string]int64{"n/a#key": 1, "n/a#key2": 2, "n/a": 9}},
		{"a", "2.0.0", "{key: .site, limit: 3}, {key: .name, limit: 4}", "n/a#key2 n/a#key", map[string]int64{"n/a#key": 4, "n/a#key2": 3}},
		{"a", "1.5.0", "{key: .host, limit: 7}, {limit: 8}", "n/a#key n/a", map[string]int64{"n/a": 8}},
		{"a", "3.0.0", "{key: .x, limit: 1}, {key: .site, limit: 1}, {key: .y, limit: 5}", "n/a#key n/a#key2 n/a#key3", map[string]int64{"n/a#key": 1, "n/a#key2": 1, "n/a#key3": 5}},
		{"b", "1.0.0", "{scope: s, key: .host, limit: 2}, {scope: s, limit: 6}", "s#key s", map[string]int64{"s#key": 2, "s": 6}},
		{"c", "1.0.0", "{scope: s, key: .name, limit: 5}", "s#key", nil},
		{"b", "2.0.0", "", "", map[string]int64{"s#key": 5}},
	} {
		def, err := workflow.Compile(fmt.Appendf(nil, "document: {dsl: 1.0.3, namespace: n, name: %s, version: %s, metadata: {weir: {concurrency: [%s]}}}\ndo: [{a: {wait: PT1S}}]",
			step.name, step.version, step.entries))
		if err != nil {
			t.Fatal(err)
		}
		want := map[string]int64{}
		maps.Copy(want, c.Rules(1))
		maps.Copy(want, step.changed)
		w := &Workflow{Def: def, Workflow: store.Workflow{ID: int64(i + 1), Org: 1, Name: "n/" + step.name, Version: step.version}}
		c.add(w)
		if got := strings.Join(w.Rules, " "); got != step.rules || !maps.Equal(c.Rules(1), want) {
			t.Fatalf("%s %s has the rules %q and the limits %v; want %q and %v", step.name, step.version, got, c.Rules(1), step.rules, want)
		}
	}
}
