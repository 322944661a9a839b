package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/weir/weir/internal/action/calltest"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

func TestARedirectThatDropsTheBodyDropsWhatDescribedIt(t *testing.T) {
	api := calltest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			http.Redirect(w, r, "/result", http.StatusSeeOther)
			return
		}
		fmt.Fprint(w, r.Header.Get("Content-Language"), r.Header.Get("Content-Digest"), r.Header.Get("Digest"), r.Header.Get("X-Kept"))
	})
	call := get(t, api, nil)
	call.Method, call.Body, call.Redirect = http.MethodPost, "text", true
	call.Header = http.Header{"Content-Language": {"da"}, "Content-Digest": {"a"}, "Digest": {"b"}, "X-Kept": {"kept"}}
	if got := calltest.Output(t, do(t, *call)); got != "kept" {
		t.Errorf("the GET had %q", got)
	}
}

func TestOnlyBearerTokensAreUsed(t *testing.T) {
	api := calltest.Serve(t, echoAuthorization)
	for kind, usable := range map[string]bool{"bearer": true, "BearerToken": true, "DPoP": false, "mac": false, "N_A": false} {
		result := do(t, *get(t, api, &effect.OAuth2{Authority: newAuthority(t, `60, "token_type": "`+kind+`"`).url}))
		if usable {
			calltest.Output(t, result)
		} else {
			calltest.Fault(t, result, fault.Authentication, 401, kind)
		}
	}
}

type keptInMemory map[string]string

func (k keptInMemory) Refresh(name string) (string, error)  { return k[name], nil }
func (k keptInMemory) KeepRefresh(name, token string) error { k[name] = token; return nil }

func TestARotatedRefreshTokenOutlivesTheClientAndStaysInItsOrg(t *testing.T) {
	a, kept := newAuthority(t, "3600"), keptInMemory{}
	call := get(t, calltest.Serve(t, echoAuthorization), &effect.OAuth2{Authority: a.url, Grant: refreshGrant, Subject: effect.Token{Token: "refresh-0"}})
	for n, step := range []struct {
		org  int64
		sent string
	}{{1, "refresh-0"}, {1, "refresh-1"}, {2, "refresh-0"}, {1, "refresh-2"}} {
		c := newClient(t)
		c.keeper = kept
		calltest.Output(t, c.Call(t.Context(), call, "", calltest.Org(step.org, "127.0.0.0/8")))
		if !strings.HasSuffix(a.requests[n], "refresh_token="+step.sent) {
			t.Fatalf("the authority got %q", a.requests)
		}
	}
}
