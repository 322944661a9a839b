package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/weir/weir/client"
)

// aimed points an example at the mock, for inputs that have no place for its address.
func (d *demo) aimed(file string) string {
	return d.write("examples/"+file, strings.ReplaceAll(d.read("examples/"+file), "http://127.0.0.1:8089", d.url))
}

func TestExampleRolloutSlowsDownForTheFleetsAPI(t *testing.T) {
	t.Parallel()
	d := newDemo(t)
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPut, d.url+"/capacity", strings.NewReader(`{"perSecond": 6}`)))(t)
	answer, err := http.DefaultClient.Do(request)
	check(t, err)
	defer answer.Body.Close()
	equal(t, "the mock's answer", answer.StatusCode, http.StatusOK)
	output := d.weir("run", "examples/device-rollout/rollout.yaml", "--limits", "examples/device-rollout/limits.yaml",
		"--input", d.input("device-rollout/fleet.json", `{"devices": ["lab-1", "a-1", "b-1", "c-1", "d-1"]}`))
	sameJSON(t, output, `{"upgraded": ["lab-1", "a-1", "b-1", "c-1", "d-1"]}`)
	equal(t, "installations", d.asked("200 PUT /devices/"), 5)
}

func TestExampleAlertStorm(t *testing.T) {
	t.Parallel()
	d := newDemo(t)
	printed := d.weir("run", d.aimed("alert-storm/page.yaml"), "--inputs", "examples/alert-storm/alerts.csv")
	equal(t, "merged alerts", strings.Count(printed, `"debounced"`), 54)
	d.asked(`"service":"images"`)
	equal(t, "pages of ten alerts", d.asked(`POST /pages {"alerts":10`), 6)
	// The first page may have found the pager free before any other was due.
	for _, page := range strings.Split(d.mock.stderr.String(), "POST /pages")[4:] {
		if strings.Contains(page, `"severity":1`) {
			t.Errorf("severity 1 waited behind others:\n%s", d.mock.stderr.String())
		}
	}
}

func TestExampleDocumentNumbersHaveNoGapAcrossACrash(t *testing.T) {
	t.Parallel()
	d := newDemo(t)
	d.aimed("document-numbers/number.yaml")
	s := d.serveExamples()
	d.weir("start", "number", "--inputs", "examples/document-numbers/documents.csv")
	d.asked("PUT /register/5 ")
	s.crash()
	runs := s.runs(client.RunFilter{Workflow: "number"})
	equal(t, "runs", len(runs), 20)
	for i, run := range runs {
		sameJSON(t, s.output(run.ID), fmt.Sprintf(`{"number": %d, "title": "Invoice for order %d"}`, 20-i, 436-i))
	}
}
