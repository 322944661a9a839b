package browser

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/weir/weir/client"
)

func TestRetryARun(t *testing.T) {
	s := newServer(t)
	var open atomic.Bool
	depot := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !open.Load() {
			http.Error(w, "The depot is closed", http.StatusConflict)
		}
	}))
	defer depot.Close()
	must(s.PutOrg(s.ctx, "default", client.OrgSpec{Egress: []string{"127.0.0.1"}}))
	s.apply("ship", `do:
  - pack: {set: {packed: true}}
  - send: {call: http, with: {method: post, endpoint: '`+depot.URL+`'}}
  - thank: {set: {shipped: true}}`)
	id := s.start("ship", "{}")
	s.reaches(id, client.Faulted)
	b := s.signedIn(s.token("operator"))
	b.press("Runs")
	b.fill("search", id+kb.Enter)
	b.sees("The depot is closed", "Timeline")
	for look, want := range map[string]string{"completed": "pack", "faulted": "send", "unvisited": "thank"} {
		equal(t, "the graph's task that is "+look, eval[string](b, "document.querySelector(%s).textContent", ".step."+look+" .name"), want)
	}

	open.Store(true)
	b.press("Retry")
	s.reaches(id, client.Completed)
	b.sees(`"shipped": true`)
}

func TestBulkActionsPreviewFirst(t *testing.T) {
	s := newServer(t)
	s.apply("nap", "do: [{nap: {wait: PT1H}}]")
	s.apply("other", "do: [{nap: {wait: PT1H}}]")
	for _, name := range []string{"nap", "nap", "nap", "other"} {
		s.reaches(s.start(name, "{}"), client.Waiting)
	}
	b := s.signedIn(adminToken)
	b.press("Runs")
	b.sees("test/other")
	b.focus("tbody input", "Select")
	b.do(chromedp.KeyEvent(" "))
	b.sees("1 selected")
	b.press("Suspend")
	b.confirm("Suspend 1 run")
	equal(t, "suspended", s.count(client.Suspended), 1)

	b.visit("/runs?workflow=test/nap&since=1h")
	b.press("Cancel all")
	b.sees("3 runs would be cancelled")
	equal(t, "cancelled by the preview", s.count(client.Cancelled), 0)
	late := s.start("nap", "{}")
	b.confirm("Cancel 3 runs")
	equal(t, "cancelled", s.count(client.Cancelled), 3)
	s.reaches(late, client.Waiting) // it was not in the preview
}

func TestALongLoopIsAFewRows(t *testing.T) {
	s := newServer(t)
	s.apply("loop", `do:
  - each:
      for: {in: '${ [range(2000)] }'}
      do:
        - guard:
            try: [{check: {set: {share: '${ 1 / ($item - 1500) }'}}}]
            catch: {}`)
	id := s.start("loop", "{}")
	s.reaches(id, client.Completed)
	b := s.signedIn(adminToken)
	b.visit("/runs/" + id)
	b.sees("×2,000", "1 faulted")
	equal(t, "rows", b.elements("button.track-row"), 3)
	b.press("check, completed") // in the graph
	b.sees("1 to 10 of 2,000")
	b.press("Faulted (1)")
	b.sees("#1,501", "divide")
	if n := b.elements("*"); n > 1000 {
		t.Errorf("the page has %d elements", n)
	}
}

func TestApproveOnAPhone(t *testing.T) {
	s := newServer(t)
	s.apply("ask", "do: [{ask: {call: approval, with: {title: '${ .title }'}}}]")
	first, second := s.start("ask", `{"title": "Repaint?"}`), s.start("ask", `{"title": "Ship it?"}`)
	s.reaches(first, client.Waiting)
	s.reaches(second, client.Waiting)
	b := s.signedIn(s.token("operator"))
	b.do(chromedp.EmulateViewport(360, 740))
	b.press("Approvals")
	b.focus("article:last-of-type input", "Comment")
	b.do(chromedp.KeyEvent("Looks fine"))

	// A card above goes, and what was typed stays with its own.
	must(s.Cancel(s.ctx, first))
	eval[bool](b, "document.dispatchEvent(new Event('visibilitychange'))")
	eventually(t, func() string { return unless(b.elements("article") == 1, "the withdrawn approval is still there") })
	b.do(chromedp.KeyEvent(kb.Tab + kb.Enter))
	b.sees("a-operator answered approve")
	if output := string(s.reaches(second, client.Completed).Output); !strings.Contains(output, "Looks fine") || !strings.Contains(output, "a-operator") {
		t.Errorf("the run got %s", output)
	}
}

func TestFixAnInvalidWorkflowAndStartIt(t *testing.T) {
	s := newServer(t)
	s.apply("greet", `input: {schema: {document: {type: object, required: [name], properties: {name: {type: string}, id: {type: integer}}}}}
do:
  - greet: {set: {hello: '${ .name }'}}
`)
	b := s.signedIn(adminToken)
	b.press("Workflows")
	b.press("test/greet")
	b.press("Edit")
	b.sees("Valid: test/greet 1.0.1")
	b.focus("textarea", "Definition")
	b.do(chromedp.KeyEvent(kb.End, chromedp.KeyModifiers(kb.ModifierCtrl)), chromedp.KeyEvent("  - rest: {waitt: PT0S}"))
	b.sees("Line 5", `"waitt"`)
	equal(t, "the marked line", eval[string](b, "document.querySelector('.gutter .wrong').textContent"), "5")
	b.press("Apply") // stores nothing, and goes to the mistake
	eventually(t, func() string {
		return unless(eval[string](b, "document.activeElement.tagName") == "TEXTAREA", "the caret is not in the editor")
	})
	b.do(chromedp.KeyEvent(kb.End + strings.Repeat(kb.ArrowLeft, len(": PT0S}")) + kb.Backspace))
	b.sees("Valid: test/greet 1.0.1")
	equal(t, "tasks in the graph", b.elements(".step"), 2)
	b.press("Apply")
	b.sees("1.0.1 is stored")

	b.press("Start a run")
	b.fill(".name", "007")
	b.fill(".id", "12345678901234567891")
	b.confirm("Start")
	b.sees(`"id": 12345678901234567891`, `"hello": "007"`)
	run := must(s.Runs(s.ctx, client.RunFilter{})).Items[0]
	equal(t, "the version", run.Version, "1.0.1")
	var input struct{ ID json.Number }
	if err := json.Unmarshal(run.Input, &input); err != nil || input.ID != "12345678901234567891" {
		t.Errorf("the input is %s", run.Input)
	}
}
