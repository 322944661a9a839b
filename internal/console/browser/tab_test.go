package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/weir/weir/client"
)

// A tab is worked by the keyboard alone, and whatever its page writes to the browser's
// console fails the test. Tests take turns with it, and no server can read another's cookie.
type tab struct {
	*server
	ctx context.Context

	mu sync.Mutex
	// expected holds parts of the messages that the test provokes.
	expected []string
}

func (s *server) newTab() *tab {
	if chromium == nil && os.Getenv("CI") != "" {
		s.t.Fatal("chromium is not on the PATH")
	} else if chromium == nil {
		s.t.Skip("chromium is not on the PATH")
	}
	ctx, cancel := context.WithTimeout(chromium, 3*time.Minute)
	b := &tab{server: s, ctx: ctx}
	var reading sync.WaitGroup
	messages := chromedp.Console(ctx)
	reading.Go(func() {
		for m, err := range messages {
			b.mu.Lock()
			expected := slices.ContainsFunc(b.expected, func(part string) bool { return strings.Contains(m.Text, part) })
			b.mu.Unlock()
			// The browser itself asks for an icon on the pages that are not the console's.
			if err == nil && m.Type != chromedp.ConsoleDebug && !expected && !strings.HasSuffix(m.URL, "/favicon.ico") {
				s.t.Errorf("the page logged %v (%s:%d)", m, m.URL, m.Line+1)
			}
		}
	})
	s.t.Cleanup(func() {
		defer reading.Wait()
		defer cancel()
		b.open("/assets/weir.svg") // which polls nothing, and keeps the browser's process for the next test
	})
	b.do(chromedp.EmulateViewport(1280, 900))
	return b
}

// signedIn returns a tab that has followed a token's link.
func (s *server) signedIn(token string) *tab {
	b := s.newTab()
	b.do(chromedp.Navigate(must(client.New(s.url, token).ConsoleLink(s.ctx)).URL))
	b.sees("Overview")
	return b
}

func (b *tab) expectRefusal(status string) { b.expect("status of " + status) }

func (b *tab) expect(message string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expected = append(b.expected, message)
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) open(path string) { b.do(chromedp.Navigate(b.url + "/console" + path)) }

// visit moves to a page as a link would, and waits until all of it has loaded.
func (b *tab) visit(path string) {
	b.t.Helper()
	eval[bool](b, "import('/console/assets/core/address.js').then((address) => address.go(%s)).then(() => new Promise((drawn) => setTimeout(drawn, 0, true)))", "/console"+path)
	eventually(b.t, func() string { return unless(b.elements(".loading") == 0, "%s is still loading", path) })
}

// eval gives the value of a script in which each %s is one of the texts.
func eval[T any](b *tab, script string, texts ...string) T {
	b.t.Helper()
	literals := make([]any, len(texts))
	for i, text := range texts {
		literals[i] = must(json.Marshal(text))
	}
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, literals...), chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatal(err)
	}
	return v
}

func (b *tab) text() string { return eval[string](b, "document.body.innerText") }

func (b *tab) elements(selector string) int {
	return eval[int](b, "document.querySelectorAll(%s).length", selector)
}

// sees waits for the page to show some texts.
func (b *tab) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		eventually(b.t, func() string {
			shown := b.text()
			return unless(strings.Contains(shown, text), "the page does not show %q:\n%.3000s", text, shown)
		})
	}
}

// focus waits for a control that Tab can reach and whose label begins with some words. An open dialog hides the others.
func (b *tab) focus(selector, label string) {
	b.t.Helper()
	const script = `(() => {
		const control = [...(document.querySelector('dialog') ?? document).querySelectorAll(%s)]
			.find((e) => e.tabIndex >= 0 && !e.ariaBusy && new RegExp(%s).test(e.ariaLabel ?? e.textContent));
		control?.focus();
		return control === document.activeElement;
	})()`
	eventually(b.t, func() string {
		return unless(eval[bool](b, script, selector, "^"+regexp.QuoteMeta(label)+"(?!(?<=.)[a-z])"), "there is no %s %q", selector, label)
	})
}

func (b *tab) press(label string) {
	b.t.Helper()
	b.focus("button, a, [role=button]", label)
	b.do(chromedp.KeyEvent(kb.Enter))
}

// confirm presses a dialog's button, and waits for the dialog to close.
func (b *tab) confirm(label string) {
	b.t.Helper()
	b.focus("dialog button", label)
	b.do(chromedp.KeyEvent(kb.Enter))
	eventually(b.t, func() string { return unless(b.elements("dialog") == 0, "the dialog is still open") })
}

// fill types over what a field holds.
func (b *tab) fill(name, text string) {
	b.t.Helper()
	b.focus(fmt.Sprintf("[name=%q]", name), "")
	eval[bool](b, "(document.activeElement.select(), true)")
	b.do(chromedp.KeyEvent(text))
}
