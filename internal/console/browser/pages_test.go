package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/weir/weir/client"
)

const markup = `<img src=x onerror=alert(1)><u>`

// furnish gives every page something to show, with markup wherever users' text can go. It returns the pages that show some.
func (s *server) furnish() (pages []string) {
	text := strconv.Quote(markup)
	must(s.PutLimit(s.ctx, "api", client.LimitSpec{Concurrency: 1}))
	must(s.PauseLimit(s.ctx, "api", client.LimitPause{Key: new(markup)}))
	s.apply("fail", fmt.Sprintf("do: [{%s: {raise: {error: {type: 'https://example.com/e', status: 500, title: %[1]s, detail: %[1]s}}}}]", text))
	s.apply("ask", fmt.Sprintf("do: [{ask: {call: approval, with: {title: %s, detail: %[1]s, choices: [%[1]s, other]}}}]", text))
	s.apply("held", fmt.Sprintf("do: [{first: {set: {a: 1}}}, {call: {metadata: {weir: {limits: [{name: api, key: %s}]}}, set: {a: 2}}}]", text))
	failed := must(s.Start(s.ctx, "test/fail", map[string]string{markup: markup}, client.StartOptions{Source: markup})).ID
	held := s.start("held", "{}")
	s.reaches(failed, client.Faulted)
	s.reaches(held, client.Waiting)
	s.reaches(s.start("ask", "{}"), client.Waiting)
	must(s.Publish(s.ctx, fmt.Appendf(nil, `{"specversion": "1.0", "id": "1", "source": "test", "type": %s}`, text)))
	must(s.PutHook(s.ctx, "hook", client.HookSpec{Workflow: "test/ask"}))
	return []string{"/", "/runs", "/runs/" + failed, "/runs/" + held, "/workflows/test/fail", "/approvals", "/limits", "/system/events"}
}

func TestMarkupStaysTextAndEveryPageFitsAPhone(t *testing.T) {
	s := newServer(t)
	pages := append(s.furnish(), "/workflows/test/fail/edit", "/system/tokens", "/system/secrets", "/system/audit")
	must(s.CreateToken(s.ctx, client.TokenSpec{Name: markup, Role: "viewer"}))
	must(s.PutSecret(s.ctx, markup, "value"))
	b := s.signedIn(adminToken)
	for _, page := range pages {
		b.visit(page)
		b.sees(markup)
		equal(t, "elements made of text on "+page, b.elements("main img, main u"), 0)
	}
	b.do(chromedp.EmulateViewport(360, 740))
	for _, page := range append(pages, "/workflows", "/workflows/new", "/system", "/system/settings", "/system/orgs", "/nowhere") {
		b.visit(page)
		equal(t, "how far "+page+" sticks out", eval[int](b, "document.documentElement.scrollWidth - document.documentElement.clientWidth"), 0)
	}
}

func TestAViewerCanChangeNothing(t *testing.T) {
	s := newServer(t)
	pages := append(s.furnish(), "/workflows", "/workflows/new", "/system", "/system/orgs", "/system/tokens")
	must(s.SetPaused(s.ctx, true))
	b := s.signedIn(s.token("viewer"))
	for _, page := range pages {
		b.visit(page)
		for _, label := range eval[[]string](b, "[...document.querySelectorAll('main button.button')].map((e) => e.ariaLabel ?? e.textContent)") {
			if !strings.HasPrefix(label, "Copy") && label != "Show" {
				t.Errorf("%s offers a viewer %q", page, label)
			}
		}
	}
	// The server refuses too, whatever the page shows.
	b.expectRefusal("403")
	for _, call := range []string{"PUT /v1/throttle", "POST /v1/runs/cancel", "POST /v1/limits/api/resume", "POST /v1/workflows", "POST /v1/session/links"} {
		method, path, _ := strings.Cut(call, " ")
		equal(t, call, eval[int](b, "fetch(%s, {method: %s, body: '{}'}).then((r) => r.status)", path, method), http.StatusForbidden)
	}
}

func TestThePolicyRefusesMarkupAndInlineScripts(t *testing.T) {
	b := newServer(t).signedIn(adminToken)
	b.expect("Trusted")
	for _, attempt := range []string{"document.body.innerHTML = '<u>'", "document.createElement('script').text = '1'"} {
		equal(t, attempt, eval[string](b, "(() => { try { "+attempt+"; return 'allowed'; } catch (error) { return error.name; } })()"), "TypeError")
	}
}

// Another port is the same site, so the browser does send the cookie.
func TestAnotherOriginsPageCanChangeNothing(t *testing.T) {
	s := newServer(t)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action="%s/workflow_engine/deactivate"><button>Go</button></form>`, s.url)
	}))
	defer other.Close()
	b := s.signedIn(adminToken)
	b.expectRefusal("403")
	b.do(chromedp.Navigate(other.URL))
	reply := must(chromedp.RunResponse(b.ctx, chromedp.Click("button")))
	equal(t, "the status", int(reply.Status), http.StatusForbidden)
	equal(t, "the task worker", must(s.Workers(s.ctx)).TaskWorker.Running, true)
}

func TestASinkThatIsBehindIsShown(t *testing.T) {
	s := newServer(t)
	must(s.PutSink(s.ctx, client.Sink{URL: s.url + "/nowhere"}))
	s.apply("one", "do: [{one: {set: {a: 1}}}]")
	s.reaches(s.start("one", "{}"), client.Completed)
	b := s.signedIn(s.token("viewer"))
	b.visit("/system/events")
	b.sees("Lifecycle events for the sink", "404")
}

func TestLongNamesAndWideGraphsHideNothing(t *testing.T) {
	s := newServer(t)
	name := strings.Repeat("long-", 12) + "est"
	s.apply(name, "schedule: {cron: 0 3 1 1 *}\ndo: [{all: {fork: {branches: [{a: {wait: PT1H59M59S}}, {b: {wait: PT3H}}, {c: {call: approval, with: {title: Go}}}]}}}]")
	run := s.start(name, "{}")
	s.reaches(run, client.Waiting)
	b := s.signedIn(adminToken)
	for _, page := range []string{"/runs", "/workflows", "/runs/" + run} {
		b.visit(page)
		equal(t, "parts that scroll sideways on "+page, eval[int](b, "[...document.querySelectorAll('.scroll, .graph')].filter((e) => e.scrollWidth > e.clientWidth).length"), 0)
	}
	b.sees("due in 1 h 59 min", "The task c waits for an approval", "Go to approvals")
}
