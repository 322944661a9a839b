package e2e

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestAlertsDashboardAndManualUseOnlyWhatIsServed(t *testing.T) {
	t.Parallel()
	s := newCollector(t).user().serve("--rate", "100/1s")
	s.answers(http.StatusOK, "PUT /v1/orgs/default", `{"plan": "paid"}`)
	s.answers(http.StatusOK, "PUT /v1/limits/api", `{"rate": "5/1s", "concurrency": 2}`)
	s.answers(http.StatusOK, "PUT /v1/sink", `{"url": "`+s.url+`/nowhere"}`)
	must(s.api.Apply(s.ctx, []byte("document: {dsl: 1.0.3, namespace: test, name: one, version: 1.0.0, metadata: {weir: {concurrency: [{limit: 1}]}}}"+double)))(t)
	served := map[string]string{} // a name's series, one after another
	for series := range s.metrics() {
		name, _, _ := strings.Cut(series, "{")
		served[name] += series
	}
	use, matcher := regexp.MustCompile(`(weir_\w+)(?:\{([^}]*)\})?`), regexp.MustCompile(`(\w+)(!=|=~|!~|=)"([^"]*)"`)
	for _, file := range []string{"../deploy/monitoring/alerts.yaml", "../deploy/monitoring/dashboard.json"} {
		uses := use.FindAllStringSubmatch(strings.ReplaceAll(string(must(os.ReadFile(file))(t)), `\"`, `"`), -1)
		if len(uses) < 10 {
			t.Errorf("%s uses only %d metrics", file, len(uses))
		}
		for _, u := range uses {
			if served[u[1]] == "" {
				t.Errorf("%s uses %s, which is not served", file, u[1])
			}
			for _, m := range matcher.FindAllStringSubmatch(u[2], -1) {
				for value := range strings.SplitSeq(m[3], "|") {
					if want := m[1] + `="` + value + `"`; m[1] != "instance" && !strings.Contains(served[u[1]], strings.TrimSuffix(want, `$org"`)) {
						t.Errorf("%s uses %s, and no series has %s", file, u[0], want)
					}
				}
			}
		}
	}
	manual := string(must(os.ReadFile("../docs/monitoring.md"))(t))
	for name := range served {
		name = regexp.MustCompile(`_(bucket|sum|count)$`).ReplaceAllString(name, "")
		if !strings.HasPrefix(name, "weir_go_") && !strings.HasPrefix(name, "weir_process_") && !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("the manual lacks %s", name)
		}
	}
	for _, u := range regexp.MustCompile("`(weir_\\w+)`").FindAllStringSubmatch(manual, -1) {
		if served[u[1]]+served[u[1]+"_count"] == "" {
			t.Errorf("the manual has %s, which is not served", u[1])
		}
	}
}
