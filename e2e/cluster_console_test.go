package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/weir/weir/client"
)

func TestClusterSharesLinksAndSessions(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2)
	first, second := f.nodes[0], f.nodes[1]
	token := must(first.api.CreateToken(first.ctx, client.TokenSpec{Role: "viewer", Name: "dana"}))(t).Token
	_, code, _ := strings.Cut(must(client.New(first.url, token).ConsoleLink(first.ctx))(t).URL, "#code=")
	signIn := `{"code": "` + code + `"}`
	cookie := must(http.ParseSetCookie(second.request("POST /v1/session", signIn).header.Get("Set-Cookie")))(t)
	first.answers(http.StatusUnauthorized, "POST /v1/session", signIn)

	browser := []string{"Authorization", "", "Cookie", cookie.Name + "=" + cookie.Value}
	for _, s := range f.nodes {
		contains(t, s.answers(http.StatusOK, "GET /v1/session", "", browser...), `"name":"dana"`)
	}
	check(t, first.api.RevokeToken(first.ctx, "dana"))
	f.onEach("the session's end", func(s *server) bool {
		return s.request("GET /v1/runs", "", browser...).status == http.StatusUnauthorized
	})
}
