package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/client"
)

var signInCode = regexp.MustCompile(`(http://\S+)/console/#code=(\w+)`)

// follow spends the link in a text, and returns the reply.
func follow(t *testing.T, u *user, text string) response {
	t.Helper()
	link := signInCode.FindStringSubmatch(text)
	if link == nil {
		t.Fatalf("there is no link in %q", text)
	}
	return (&server{user: u, ctx: t.Context(), url: link[1], api: client.New(link[1], "")}).request("POST /v1/session", `{"code": "`+link[2]+`"}`)
}

func TestServePrintsALinkOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	tty, screen := terminal(t)
	shown := u.command("weir", "serve", "--listen", "127.0.0.1:0", "--data", "watched")
	shown.Stderr = tty
	shown.start()
	waitFor(t, "the link", func() bool { return strings.Contains(screen.String(), "prints another") })
	contains(t, follow(t, u, screen.String()).body, `"instance":true`)
	equal(t, "the link's second use", follow(t, u, screen.String()).status, http.StatusUnauthorized)

	s := u.serve()
	token := strings.TrimSpace(u.weir("tokens", "create", "dana", "--role", "viewer"))
	contains(t, follow(t, u, u.with("WEIR_TOKEN="+token).weir("console")).body, `"name":"dana"`, `"role":"viewer"`)
	equal(t, "a link in the log", signInCode.MatchString(s.log()), false)
}
