package web

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/icholy/digest"

	"github.com/weir/weir/internal/action/calltest"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

func echoAuthorization(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, r.Header.Get("Authorization"))
}

func TestBasicAndBearer(t *testing.T) {
	server := calltest.Serve(t, echoAuthorization)
	for auth, want := range map[effect.Auth]effect.Authorization{
		&effect.Basic{Username: "Aladdin", Password: "open sesame"}: {Scheme: "Basic", Parameter: "QWxhZGRpbjpvcGVuIHNlc2FtZQ=="},
		&effect.Bearer{Token: "abc.def\n"}:                          {Scheme: "Bearer", Parameter: "abc.def"},
	} {
		result := do(t, *get(t, server, auth))
		if got := calltest.Output(t, result); got != want.Scheme+" "+want.Parameter || *result.Authorization != want || !slices.Equal(result.Secrets, []string{want.Parameter}) {
			t.Errorf("sent %q and reported %v, %q", got, result.Authorization, result.Secrets)
		}
	}
	calltest.Fault(t, do(t, *get(t, server, &effect.Bearer{})), fault.Configuration, 400, "empty")
	calltest.Fault(t, do(t, *get(t, server, &effect.Bearer{Token: "a\r\nX: 1"})), fault.Validation, 400, "line break")
	calltest.Fault(t, do(t, *get(t, server, &effect.Basic{Username: "a:b"})), fault.Configuration, 400, "colon")
}

func TestDigest(t *testing.T) {
	challenge := &digest.Challenge{Realm: "pets", Nonce: "n", Algorithm: "SHA-256", QOP: []string{"auth-int"}}
	server := calltest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if got, err := digest.ParseCredentials(r.Header.Get("Authorization")); err == nil {
			want, _ := digest.Digest(challenge, digest.Options{
				Method: r.Method, URI: r.RequestURI, Count: got.Nc, Cnonce: got.Cnonce, Username: "ada", Password: "right",
				GetBody: func() (io.ReadCloser, error) { return r.Body, nil },
			})
			if got.Response == want.Response {
				if r.URL.Path == "/old" {
					http.Redirect(w, r, "/new", http.StatusTemporaryRedirect)
				}
				fmt.Fprint(w, r.URL.Path)
				return
			}
		}
		w.Header().Set("WWW-Authenticate", challenge.String())
		w.WriteHeader(http.StatusUnauthorized)
	})
	call := post(t, server+"/old?a=1", "", "body")
	call.Redirect, call.Auth = true, &effect.Digest{Username: "ada", Password: "right"}
	if result := do(t, call); calltest.Output(t, result) != "/new" || result.Authorization.Scheme != "Digest" {
		t.Errorf("got %v with %v", result.Output.Value(), result.Authorization)
	}
	call.Auth = &effect.Digest{Username: "ada", Password: "wrong"}
	calltest.Fault(t, do(t, call), fault.Communication, 401)
	calltest.Fault(t, do(t, *get(t, answering(t, 401, "", ""), call.Auth)), fault.Authentication, 401, "without a digest challenge")
}
