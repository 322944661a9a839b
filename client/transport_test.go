package client

import (
	"crypto/x509"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestRetryAfterIsReadInBothFormsAndOnlyOnRefusals(t *testing.T) {
	for _, c := range []struct {
		status int
		header string
		want   int
	}{
		{429, "7", 7}, {503, "0", 1}, {503, "Sun, 06 Nov 1994 08:51:37 GMT", 120}, {503, "Sun, 06 Nov 1994 08:00:00 GMT", 1},
		{503, "-1", 0}, {503, "", 0}, {504, "7", 0},
	} {
		response := &http.Response{StatusCode: c.status, Header: http.Header{"Retry-After": {c.header}, "Date": {"Sun, 06 Nov 1994 08:49:37 GMT"}}}
		if got := retryAfter(response); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestARedirectNeverTurnsAChangeIntoARead(t *testing.T) {
	for status, followed := range map[int]bool{301: false, 302: false, 303: false, 307: true, 308: true} {
		arrived := ""
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/moved" {
				arrived = r.Method
			} else {
				http.Redirect(w, r, "/moved", status)
			}
		}))
		_, err := call[struct{}](t.Context(), New(server.URL, "token"), request{method: http.MethodDelete, path: "/thing"})
		server.Close()
		problem, refused := errors.AsType[*Problem](err)
		if followed && (err != nil || arrived != http.MethodDelete) || !followed && (!refused || problem.Status != status || arrived != "") {
			t.Errorf("after %d: %q arrived, and the error is %v", status, arrived, err)
		}
	}
}

func TestTrustAcceptsAGivenAuthority(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	c, authorities := New(server.URL, "token"), x509.NewCertPool()
	for _, trusted := range []bool{false, true} {
		if trusted {
			authorities.AddCert(server.Certificate())
		}
		c.Trust(authorities, "")
		if _, err := call[struct{}](t.Context(), c, request{method: http.MethodGet, path: "/"}); (err == nil) != trusted {
			t.Errorf("trusted is %v, and the error %v", trusted, err)
		}
	}
}
