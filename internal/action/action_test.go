package action_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/action"
	"github.com/weir/weir/internal/action/calltest"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

func open(t testing.TB, config action.Config) *action.Actions {
	a := action.New(config)
	t.Cleanup(a.Close)
	return a
}

func get(t testing.TB, address string, auth effect.Auth) *effect.HTTP {
	return &effect.HTTP{Method: http.MethodGet, Endpoint: calltest.At(t, address, auth), Reply: effect.Reply{Redirect: true}}
}

// This test is first because net/http reads the proxy variables only once.
func TestEveryWayOutIsGuarded(t *testing.T) {
	t.Run("operator", func(t *testing.T) { tryEveryWayOut(t, calltest.Operator, "169.254.169.254", "link-local") })
	t.Run("listed", func(t *testing.T) { tryEveryWayOut(t, calltest.Org(1, "0.0.0.0/0"), "169.254.169.254", "link-local") })
	t.Run("unlisted", func(t *testing.T) { tryEveryWayOut(t, calltest.Org(1, "127.0.0.0/8"), "10.0.0.1", "egress list") })
}

// tryEveryWayOut has a dialer that connects to its own server and nothing else.
func tryEveryWayOut(t *testing.T, terms effect.Terms, host, words string) {
	forbidden := "http://" + host
	server := calltest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/redirect":
			http.Redirect(w, r, forbidden, http.StatusFound)
		case "/ref":
			fmt.Fprintf(w, `{"openapi": "3.0.0", "paths": {"/": {"$ref": %q}}}`, forbidden)
		default:
			fmt.Fprintf(w, `{"token_endpoint": %q, "openapi": "3.0.0", "servers": [{"url": %[1]q}], "paths": {"/": {"get": {"operationId": "x"}}}}`, forbidden)
		}
	})
	t.Setenv("HTTP_PROXY", server)
	a := open(t, action.Config{
		SMTP: action.SMTP{Host: "169.254.169.254", From: "weir@example.com"},
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			if "http://"+address != server {
				t.Errorf("the guard let %s through", address)
				return nil, errors.New("not the test's server")
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	})
	for name, request := range map[string]effect.Request{
		"call":             get(t, forbidden, nil),
		"mapped":           get(t, "http://[::ffff:"+host+"]", nil),
		"redirect":         get(t, server+"/redirect", nil),
		"token":            get(t, server, &effect.OAuth2{Authority: forbidden}),
		"discovery":        get(t, server, &effect.OAuth2{Authority: forbidden, Discover: true}),
		"discovered token": get(t, server, &effect.OAuth2{Authority: server, Discover: true}),
		"description":      &effect.OpenAPI{Document: calltest.At(t, forbidden, nil)},
		"reference":        &effect.OpenAPI{Document: calltest.At(t, server+"/ref", nil), OperationID: "x"},
		"operation":        &effect.OpenAPI{Document: calltest.At(t, server, nil), OperationID: "x"},
		"script source":    &effect.Script{Source: new(calltest.At(t, forbidden, nil))},
		"https":            get(t, "https://"+host, nil),
	} {
		t.Run(name, func(t *testing.T) {
			calltest.Fault(t, a.Do(t.Context(), effect.Call{Terms: terms, Request: request}), fault.Authorization, 403, words)
		})
	}
	mail := effect.Call{Terms: terms, Request: &effect.Email{To: []string{"ada@example.com"}}}
	calltest.Fault(t, a.Do(t.Context(), mail), fault.Authorization, 403, "link-local")
}

// silent connects to a server in memory that reads and never answers.
func silent(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, far) }()
	return near, nil
}

func TestTimeoutsAndCancellation(t *testing.T) {
	const address = "http://127.0.0.1"
	for _, tc := range []struct {
		call   effect.Call
		cancel time.Duration
		after  time.Duration
		kind   fault.Kind
		status int
		words  string
	}{
		{effect.Call{Terms: calltest.Operator, Request: get(t, address, nil)}, time.Hour, 5 * time.Minute, fault.Timeout, 408, "5 minutes"},
		{effect.Call{Terms: calltest.Operator, Request: &effect.Email{To: []string{"ada@example.com"}}}, time.Hour, 5 * time.Minute, fault.Timeout, 408, "5 minutes"},
		{effect.Call{Terms: calltest.Operator, Request: get(t, address, nil), Timed: true}, time.Hour, time.Hour, fault.Runtime, 500, "cancelled"},
		{effect.Call{Terms: calltest.Operator, Request: get(t, address, &effect.OAuth2{Authority: address})}, time.Second, time.Second, fault.Runtime, 500, "cancelled"},
		{effect.Call{Terms: calltest.Operator, Request: &effect.OpenAPI{Document: calltest.At(t, address, nil)}}, time.Second, time.Second, fault.Runtime, 500, "cancelled"},
		{effect.Call{Terms: calltest.Operator, Request: &effect.OpenAPI{Document: calltest.At(t, address, nil)}}, time.Hour, time.Minute, fault.Timeout, 408, "a minute"},
	} {
		synctest.Test(t, func(t *testing.T) {
			a := open(t, action.Config{Dial: silent, SMTP: action.SMTP{Host: "127.0.0.1", From: "weir@example.com"}})
			ctx, cancel := context.WithCancel(t.Context())
			defer time.AfterFunc(tc.cancel, cancel).Stop()
			start := time.Now()
			calltest.Fault(t, a.Do(ctx, tc.call), tc.kind, tc.status, tc.words)
			if took := time.Since(start); took != tc.after {
				t.Errorf("%T ended after %v, want %v", tc.call.Request, took, tc.after)
			}
		})
	}
}

func TestAWaveOfCallsReusesTheConnectionsOfTheLast(t *testing.T) {
	const wave = 200
	var arrived sync.WaitGroup
	var dials atomic.Int64
	call := effect.Call{Terms: calltest.Operator, Request: get(t, calltest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		arrived.Done()
		arrived.Wait()
		fmt.Fprint(w, "ok")
	}), nil)}
	a := open(t, action.Config{Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		dials.Add(1)
		return new(net.Dialer).DialContext(ctx, network, address)
	}})
	for range 3 {
		arrived.Add(wave)
		var calls sync.WaitGroup
		for range wave {
			calls.Go(func() {
				if f := a.Do(t.Context(), call).Fault; f != nil {
					t.Error(f)
				}
			})
		}
		calls.Wait()
	}
	// net/http drops a connection whose writer is slow to report, so allow a few.
	if dials.Load() > wave+wave/2 {
		t.Errorf("%d connections for three waves of %d", dials.Load(), wave)
	}
}

func TestAScriptsSourceIsFetchedOnce(t *testing.T) {
	var fetches atomic.Int64
	source := calltest.At(t, calltest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fetches.Add(1)
		fmt.Fprint(w, "\ufeffreturn n * 2")
	}), nil)
	a := open(t, action.Config{})
	for n := range 3 {
		result := a.Do(t.Context(), effect.Call{Terms: calltest.Operator, Request: &effect.Script{Source: &source, Globals: map[string]any{"n": n}}})
		if got := calltest.Output(t, result); got != n*2 || fetches.Load() != 1 {
			t.Errorf("got %v for %d after %d fetches", got, n, fetches.Load())
		}
	}
}
