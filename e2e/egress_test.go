package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

func TestCallsGoThroughAProxyAndTrustAGivenAuthority(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.certify("partner", "api.partner.test")
	partner := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "this is ", r.Host) }))
	partner.TLS = &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(u.path("partner.pem"), u.path("partner.key")))(t)}}
	partner.StartTLS()
	defer partner.Close()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method+" "+r.Host+" "+r.Header.Get("Proxy-Authorization") != "CONNECT api.partner.test:443 Basic dTpodW50ZXIy" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, err := net.Dial("tcp", partner.Listener.Addr().String())
		near, _, hijackErr := http.NewResponseController(w).Hijack()
		if err != nil || hijackErr != nil {
			t.Error(err, hijackErr)
			return
		}
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far); near.Close() }()
		_, _ = io.Copy(far, near)
		far.Close()
	}))
	defer proxy.Close()

	file := u.define("ask", "\ndo: [{a: {call: http, with: {method: get, endpoint: 'https://api.partner.test/'}}}]")
	u = u.with("WEIR_EGRESS_PROXY=http://u:hunter2@"+proxy.Listener.Addr().String(), "WEIR_EGRESS_PROXY_DOMAINS=*.partner.test")
	contains(t, u.fails(1, "run", file), "egress.caFile")
	contains(t, u.with("WEIR_EGRESS_CA_FILE=partner.key").fails(2, "run", file), "PEM certificates")
	sameJSON(t, u.with("WEIR_EGRESS_CA_FILE=partner.pem").weir("run", file), `"this is api.partner.test"`)
}

func TestARotatedRefreshTokenSurvivesAKill(t *testing.T) {
	t.Parallel()
	var issued atomic.Int64
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet:
		case r.FormValue("refresh_token") == fmt.Sprint("refresh-", issued.Load()):
			fmt.Fprintf(w, `{"access_token": "access", "refresh_token": "refresh-%d"}`, issued.Add(1))
		default:
			http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
		}
	}))
	defer service.Close()
	s := newUser(t).serve()
	s.apply("ask", fmt.Sprintf(`
do:
  - a:
      call: http
      with:
        method: get
        endpoint:
          uri: %s
          authentication: {oauth2: {authority: %[1]s, grant: refresh_token, subject: {token: refresh-0, type: refresh}}}`, service.URL))
	for range 2 {
		s.ends(s.start("ask", "{}"), "completed")
		s.crash()
	}
	equal(t, "tokens issued", issued.Load(), 2)
}
