package web

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/weir/weir/internal/action/calltest"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

// An authority issues token-1, token-2 and so on, and records what it was sent.
type authority struct {
	url      string
	mu       sync.Mutex
	requests []string
}

func newAuthority(t *testing.T, expiresIn string) *authority {
	a := new(authority)
	a.url = calltest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/realm"+discoveryPath {
			fmt.Fprintf(w, `{"issuer": "https://id.test", "token_endpoint": "http://%s/found"}`, r.Host)
			return
		}
		body, _ := io.ReadAll(r.Body)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.requests = append(a.requests, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.RequestURI, body, r.Header.Get("Authorization"))))
		fmt.Fprintf(w, `{"access_token": "token-%d", "refresh_token": "refresh-%[1]d", "expires_in": %s}`, len(a.requests), expiresIn)
	})
	return a
}

func TestTokenRequests(t *testing.T) {
	api := calltest.Serve(t, echoAuthorization)
	const plain = " grant_type=client_credentials"
	for want, auth := range map[string]effect.OAuth2{
		"/oauth2/token" + plain:       {},
		"/realm/auth/token" + plain:   {Authority: "/realm", TokenEndpoint: "/auth/token"},
		"/realm/p/token?v=2" + plain:  {Authority: "/realm/", TokenEndpoint: "p/token?v=2"},
		"/realm/direct/token" + plain: {Authority: "/realm/direct/token", Discover: true},
		"/found" + plain:              {Authority: "/realm/", Discover: true, Issuers: []string{"https://id.test/"}},
		"/found grant_type=password&password=p%26w&username=ada": {
			Authority: "/realm" + discoveryPath, Discover: true, Grant: "password", Username: "ada", Password: "p&w"},
		"/oauth2/token audience=x+y&client_id=id&client_secret=s&grant_type=client_credentials&scope=a+b": {
			ClientID: "id", ClientSecret: "s", Scopes: []string{"a", "b"}, Audiences: []string{"x", "y"}},
		`/oauth2/token {"client_id":"id","client_secret":"s","grant_type":"client_credentials"}`: {
			ClientID: "id", ClientSecret: "s", Encoding: JSONType},
		"/oauth2/token" + plain + " Basic aSUzQWQ6cw==": {ClientID: "i:d", ClientSecret: "s", ClientAuthentication: "client_secret_basic"},
		"/oauth2/token client_id=id&" + plain[1:]:       {ClientID: "id", ClientSecret: "s", ClientAuthentication: "none"},
		"/oauth2/token client_assertion=j.w.t&client_assertion_type=" + url.QueryEscape(assertionType) + "&" + plain[1:]: {
			ClientAssertion: "j.w.t", ClientAuthentication: "private_key_jwt"},
		"/oauth2/token actor_token=a&actor_token_type=at&audience=x&audience=y&grant_type=" + url.QueryEscape(exchangeGrant) + "&subject_token=s&subject_token_type=st": {
			Grant: exchangeGrant, Subject: effect.Token{Token: "s", Type: "st"}, Actor: effect.Token{Token: "a", Type: "at"}, Audiences: []string{"x", "y"}},
	} {
		a := newAuthority(t, `"3600"`)
		auth.Authority = a.url + auth.Authority
		result := do(t, *get(t, api, &auth))
		if got := calltest.Output(t, result); got != "Bearer token-1" || !slices.Equal(a.requests, []string{want}) || !slices.Equal(result.Secrets, []string{"token-1"}) {
			t.Errorf("got %v and the secrets %q after\n%q, want\n%q", got, result.Secrets, a.requests, want)
		}
	}
}

func TestClientSecretJWT(t *testing.T) {
	a := newAuthority(t, "60")
	calltest.Output(t, do(t, *get(t, calltest.Serve(t, echoAuthorization),
		&effect.OAuth2{Authority: a.url, ClientID: "id", ClientSecret: "shared", ClientAuthentication: "client_secret_jwt"})))
	form, _ := url.ParseQuery(strings.Fields(a.requests[0])[1])
	_, err := jwt.Parse(form.Get("client_assertion"), func(*jwt.Token) (any, error) { return []byte("shared"), nil },
		jwt.WithIssuer("id"), jwt.WithSubject("id"), jwt.WithAudience(a.url+"/oauth2/token"), jwt.WithExpirationRequired())
	if err != nil || form.Has("client_secret") {
		t.Errorf("%v in %v", err, form)
	}
}

func TestATokenIsSharedAndRenewedOnceWhenRefused(t *testing.T) {
	a, c := newAuthority(t, "3600"), newClient(t)
	var accepted atomic.Value
	api := calltest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != accepted.Load() {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	call := func(secret string) effect.Result {
		return c.Call(t.Context(), get(t, api, &effect.OAuth2{Authority: a.url, ClientSecret: secret}), "", calltest.Operator)
	}
	for n := 1; n <= 2; n++ {
		accepted.Store(fmt.Sprint("Bearer token-", n))
		var calls sync.WaitGroup
		for range 50 {
			calls.Go(func() {
				if f := call("mine").Fault; f != nil {
					t.Error(f)
				}
			})
		}
		if calls.Wait(); len(a.requests) != n {
			t.Fatalf("%d token requests, want %d", len(a.requests), n)
		}
	}
	other := call("theirs")
	calltest.Fault(t, other, fault.Communication, 401)
	if !slices.Equal(other.Secrets, []string{"token-3", "token-4"}) || other.Authorization.Parameter != "token-4" {
		t.Errorf("other credentials used %q", other.Secrets)
	}
}

func TestAnExpiredTokenIsRenewedWithTheNewestRefreshToken(t *testing.T) {
	a, c := newAuthority(t, "0.000001"), newClient(t)
	call := get(t, calltest.Serve(t, echoAuthorization), &effect.OAuth2{Authority: a.url, Grant: refreshGrant, Subject: effect.Token{Token: "refresh-0"}})
	for n := range 3 {
		got := calltest.Output(t, c.Call(t.Context(), call, "", calltest.Operator))
		if got != fmt.Sprint("Bearer token-", n+1) || !strings.HasSuffix(a.requests[n], fmt.Sprint("refresh_token=refresh-", n)) {
			t.Fatalf("got %v after %q", got, a.requests)
		}
	}
}

func signed(t *testing.T, c jwt.MapClaims) string {
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, c).SignedString([]byte("k"))
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func TestTokenLife(t *testing.T) {
	now := time.Unix(2e9, 0)
	for answer, want := range map[tokenAnswer]time.Duration{
		{ExpiresIn: json.Number("3600")}:                              3570 * time.Second,
		{ExpiresIn: json.Number("10")}:                                9 * time.Second,
		{AccessToken: signed(t, jwt.MapClaims{"exp": int(2e9 + 60)})}: 54 * time.Second,
		{AccessToken: "opaque"}:                                       270 * time.Second,
	} {
		if got := answer.life(now); got != want {
			t.Errorf("%+v: got %v, want %v", answer, got, want)
		}
	}
}

func TestTokenFaults(t *testing.T) {
	api := calltest.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the call went out without a good token") })
	issuing := func(token string) string { return answering(t, 200, JSONType, `{"access_token":"`+token+`"}`) }
	refusing := calltest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		http.Error(w, "invalid_client "+string(body), http.StatusBadRequest)
	})
	moved := calltest.Serve(t, http.RedirectHandler(api, http.StatusTemporaryRedirect).ServeHTTP)
	for _, tc := range []struct {
		auth   effect.OAuth2
		kind   fault.Kind
		status int
		words  string
	}{
		{effect.OAuth2{Authority: refusing, ClientSecret: "top secret"}, fault.Authentication, 401, "invalid_client client_secret=***&"},
		{effect.OAuth2{Authority: answering(t, 503, "", "")}, fault.Communication, 503, "getting an access token"},
		{effect.OAuth2{Authority: answering(t, 200, "text/html", "<html>")}, fault.Authentication, 401, "with an access_token"},
		{effect.OAuth2{Authority: answering(t, 200, JSONType, "{}"), Discover: true}, fault.Configuration, 400, "OpenID configuration"},
		{effect.OAuth2{Authority: moved}, fault.Configuration, 400, "redirects"},
		{effect.OAuth2{Authority: issuing(signed(t, jwt.MapClaims{"iss": "other"})), Issuers: []string{"mine"}}, fault.Authentication, 401, `issuer is "other"`},
		{effect.OAuth2{Authority: issuing("opaque"), Issuers: []string{"mine"}}, fault.Authentication, 401, "does not name its issuer"},
		{effect.OAuth2{Authority: api, Grant: "authorization_code"}, fault.Configuration, 400, "browser"},
		{effect.OAuth2{Authority: api, Grant: refreshGrant}, fault.Configuration, 400, "subject.token"},
		{effect.OAuth2{Authority: api, ClientAuthentication: "private_key_jwt"}, fault.Configuration, 400, "client.assertion"},
		{effect.OAuth2{Authority: "realm"}, fault.Configuration, 400, "authority"},
	} {
		calltest.Fault(t, do(t, *get(t, api, &tc.auth)), tc.kind, tc.status, tc.words)
	}
}
