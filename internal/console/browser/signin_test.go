package browser

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestALinkSignsInOnce(t *testing.T) {
	s := newServer(t)
	link := must(s.ConsoleLink(s.ctx)).URL
	b := s.newTab()
	b.do(chromedp.Navigate(link))
	b.sees("Nothing is holding work back", "instance admin")
	equal(t, "the address", eval[string](b, "location.href"), s.url+"/console/")
	equal(t, "the cookies that scripts can read", eval[string](b, "document.cookie"), "")
	b.press("Runs")
	b.sees("No runs yet")
	b.press("Sign out")
	b.sees("Sign in to Weir")

	b.expectRefusal("401")
	b.do(chromedp.Navigate(link))
	b.sees("Sign in to Weir", "This link has been used")
}

func TestATokenSignsInUntilItIsRevoked(t *testing.T) {
	s := newServer(t)
	b := s.newTab()
	b.expectRefusal("401")
	b.open("/runs")
	b.fill("token", "wrong"+kb.Enter)
	b.sees("The token is unknown or revoked")
	b.fill("token", s.token("operator")+kb.Enter)
	b.sees("No runs yet", "a-operator")

	if err := s.RevokeToken(s.ctx, "a-operator"); err != nil {
		t.Fatal(err)
	}
	b.press("Workflows")
	b.sees("The session has ended")
}
