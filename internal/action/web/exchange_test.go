package web

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/internal/action/calltest"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

// redirecting answers ?status=S&to=U with that redirect, and echoes the rest.
func redirecting(w http.ResponseWriter, r *http.Request) {
	if status, err := strconv.Atoi(r.URL.Query().Get("status")); err == nil {
		w.Header().Set("Location", r.URL.Query().Get("to"))
		w.WriteHeader(status)
		return
	}
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s|%s|%s|%s", r.Method, body, r.Header.Get("Authorization"), r.Header.Get("X-Mine"))
}

func TestRedirects(t *testing.T) {
	home, away := calltest.Serve(t, redirecting), calltest.Serve(t, redirecting)
	send := func(method string, status int, to string, follow bool) effect.Result {
		call := get(t, fmt.Sprintf("%s/?status=%d&to=%s", home, status, to), &effect.Bearer{Token: "t0ken"})
		call.Method, call.Header, call.Redirect = method, http.Header{"X-Mine": {"mine"}}, follow
		if method != http.MethodGet {
			call.Body = 1
		}
		return do(t, *call)
	}
	for _, tc := range []struct {
		method string
		status int
		to     string
		want   any
	}{
		{"GET", 301, "/new", "GET||Bearer t0ken|mine"},
		{"POST", 302, "/new", "GET||Bearer t0ken|mine"},
		{"PUT", 301, "/new", "PUT|1|Bearer t0ken|mine"},
		{"PUT", 303, "/new", "GET||Bearer t0ken|mine"},
		{"POST", 308, "/new", "POST|1|Bearer t0ken|mine"},
		{"GET", 302, away, "GET|||"},
		{"POST", 303, away, "GET|||"},
		{"GET", 302, away + "/?status=302%26to=" + home, "GET|||"},
		{"GET", 304, "", nil},
		{"GET", 302, "", nil},
	} {
		if got := calltest.Output(t, send(tc.method, tc.status, tc.to, true)); got != tc.want {
			t.Errorf("%s, %d to %s: got %v, want %v", tc.method, tc.status, tc.to, got, tc.want)
		}
	}
	calltest.Fault(t, send("GET", 301, "/new", false), fault.Communication, 301, home+"/new", "redirect: true")
	calltest.Fault(t, send("GET", 304, "", false), fault.Communication, 304, "set redirect: true")
	calltest.Fault(t, send("POST", 307, away, true), fault.Communication, 307, "another server")
	calltest.Fault(t, send("GET", 302, "ftp://files.test/a", true), fault.Communication, 302, "not an http")
	calltest.Fault(t, send("GET", 302, "%23again", true), fault.Communication, 500, "10 redirects")
}

func TestSameServer(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"https://a.test", "https://A.test:443/x"}:    true,
		{"http://a.test", "https://a.test"}:           true,
		{"https://a.test", "http://a.test"}:           false,
		{"https://a.test", "http://a.test:443"}:       false,
		{"https://a.test", "https://www.a.test"}:      false,
		{"http://a.test:8080", "https://a.test:8443"}: false,
	} {
		if got := SameServer(calltest.At(t, pair[0], nil).URL, calltest.At(t, pair[1], nil).URL); got != want {
			t.Errorf("%v: got %v", pair, got)
		}
	}
}

func TestADeadConnectionCostsOneMoreTry(t *testing.T) {
	const pool = 16
	for _, tc := range []struct {
		method string
		body   any
		drops  int64
	}{{"POST", 1, 1}, {"POST", 1, pool * 2}, {"GET", nil, pool * 2}} {
		var arrived sync.WaitGroup
		var tries atomic.Int64
		arrived.Add(pool)
		server := calltest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/warm" {
				arrived.Done()
				arrived.Wait()
			} else if tries.Add(1) <= tc.drops {
				panic(http.ErrAbortHandler)
			}
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s", r.Header.Get(idempotencyKey), body)
		})
		c, warm := newClient(t), get(t, server+"/warm", nil)
		var calls sync.WaitGroup
		for range pool {
			calls.Go(func() { c.Call(t.Context(), warm, "", calltest.Operator) })
		}
		calls.Wait()
		result := c.Call(t.Context(), &effect.HTTP{Method: tc.method, Endpoint: calltest.At(t, server, nil), Body: tc.body}, "k", calltest.Operator)
		if tc.drops > 1 {
			calltest.Fault(t, result, fault.Communication, 500, tc.method+" "+server, "closed the connection")
		} else if got := calltest.Output(t, result); got != "k 1" {
			t.Errorf("the copy was %q", got)
		}
		if tries.Load() != 2 {
			t.Errorf("%+v: the server saw %d requests, want 2", tc, tries.Load())
		}
	}
}

func TestHTTPS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto, " ", r.Host, " ", r.RemoteAddr) }))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	call := post(t, server.URL, "", 1)
	calltest.Fault(t, do(t, call), fault.Communication, 500, "certificate")

	c := newClient(t)
	c.transport.roots = server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	var seen []string
	for _, org := range []int64{1, 1, 2} {
		got := calltest.Output(t, c.Call(t.Context(), &call, "k", calltest.Org(org, "127.0.0.0/8"))).(string)
		if seen = append(seen, got); !strings.HasPrefix(got, "HTTP/2.0 "+call.URL.Host+" ") {
			t.Errorf("the server saw %v", got)
		}
	}
	if seen[0] != seen[1] || seen[1] == seen[2] {
		t.Errorf("want one connection for each org, got %q", seen)
	}
	calltest.Fault(t, c.Call(t.Context(), &call, "k", calltest.Org(1)), fault.Authorization, 403, "egress")
}
