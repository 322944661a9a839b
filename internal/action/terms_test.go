package action_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/internal/action"
	"github.com/weir/weir/internal/action/calltest"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/plan"
)

// rerouted connects every address to one server of the test's.
func rerouted(t *testing.T, handler http.HandlerFunc) *action.Actions {
	server := strings.TrimPrefix(calltest.Serve(t, handler), "http://")
	return open(t, action.Config{Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server)
	}})
}

func TestNothingKeptServesAnotherOrgOrANarrowedList(t *testing.T) {
	const inside, outside = "http://10.0.0.1", "http://203.0.113.7"
	for name, request := range map[string]effect.Request{
		"connection": get(t, inside+"/", nil),
		"IPv6":       get(t, "http://[fd01::1]:8080/", nil),
		"token":      get(t, outside, &effect.OAuth2{Authority: inside}),
		"discovery":  get(t, outside, &effect.OAuth2{Authority: inside, Discover: true}),
		"document":   &effect.OpenAPI{Document: calltest.At(t, inside, nil), OperationID: "x"},
		"script":     &effect.Script{Source: new(calltest.At(t, inside+"/script", nil))},
	} {
		t.Run(name, func(t *testing.T) {
			var visitor atomic.Value // the last connection to the inside
			a := rerouted(t, func(w http.ResponseWriter, r *http.Request) {
				if "http://"+r.Host != outside {
					visitor.Store(r.RemoteAddr)
				}
				if r.URL.Path != "/script" {
					fmt.Fprintf(w, `{"access_token": "t0ken", "token_endpoint": %q, "openapi": "3.0.0",
						"servers": [{"url": %[1]q}], "paths": {"/": {"get": {"operationId": "x"}}}}`, outside)
				}
			})
			do := func(terms effect.Terms) effect.Result {
				return a.Do(t.Context(), effect.Call{Request: request, Terms: terms})
			}
			wide := []string{"10.0.0.0/8", "fd01::/16"}
			var last any
			for _, terms := range []effect.Terms{calltest.Operator, calltest.Org(1, wide...), calltest.Org(2, wide...)} {
				if calltest.Output(t, do(terms)); visitor.Load() == last {
					t.Errorf("org %d was served by what another had kept", terms.Party.ID)
				}
				last = visitor.Load()
			}
			for _, terms := range []effect.Terms{calltest.Org(3), calltest.Org(1, "10.1.0.0/16", "fd01:1::/32"), calltest.Org(2)} {
				calltest.Fault(t, do(terms), fault.Authorization, 403, "egress list")
			}
		})
	}
}

func TestARotatedRefreshTokenSurvivesAChangeOfList(t *testing.T) {
	a := rerouted(t, func(w http.ResponseWriter, r *http.Request) {
		if presented := r.FormValue("refresh_token"); presented != "" {
			fmt.Fprintf(w, `{"access_token": "for-%s", "refresh_token": "%[1]s-next"}`, presented)
			return
		}
		fmt.Fprint(w, r.Header.Get("Authorization"))
	})
	request := get(t, "http://10.0.0.1", &effect.OAuth2{Authority: "http://10.0.0.1", Grant: "refresh_token", Subject: effect.Token{Token: "first"}})
	for _, step := range [][2]string{{"10.0.0.0/8", "first"}, {"10.0.0.0/8", "first"}, {"10.0.0.0/16", "first-next"}} {
		if got := calltest.Output(t, a.Do(t.Context(), effect.Call{Request: request, Terms: calltest.Org(1, step[0])})); got != "Bearer for-"+step[1] {
			t.Errorf("%v: got %v", step, got)
		}
	}
}

func TestWhoMayRunShell(t *testing.T) {
	trusted := calltest.Org(1)
	trusted.Shell = true
	for _, tc := range []struct {
		flag   bool
		terms  effect.Terms
		advice string
	}{
		{false, calltest.Operator, "--allow-shell"},
		{true, calltest.Operator, ""},
		{true, calltest.Org(1), "shell: true"},
		{false, trusted, ""},
	} {
		result := open(t, action.Config{AllowShell: tc.flag}).Do(t.Context(), effect.Call{Request: &effect.Shell{Command: "printf hi"}, Terms: tc.terms})
		if tc.advice != "" {
			calltest.Fault(t, result, fault.Authorization, 403, tc.advice)
		} else if got := calltest.Output(t, result); got != "hi" {
			t.Errorf("got %q", got)
		}
	}
}

func TestEachSizeAtItsLimitAndOnePast(t *testing.T) {
	const size = 1000
	text := strings.Repeat("a", size)
	description := fmt.Sprintf("%*s", size, `{"openapi": "3.0.0", "servers": [{"url": "/"}], "paths": {"/": {"get": {"operationId": "x",
		"parameters": [{"name": "h", "in": "header"}]}}}}`)
	server := calltest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch r.URL.Path {
		case "/chunked":
			w.(http.Flusher).Flush()
			fmt.Fprint(w, text)
		case "/text":
			fmt.Fprint(w, text)
		case "/openapi":
			fmt.Fprint(w, description)
		case "/script":
			fmt.Fprint(w, "\ufeff//", text[2:])
		}
	})
	post := func(contentType string, body any) effect.Request {
		return &effect.HTTP{Method: http.MethodPost, Endpoint: calltest.At(t, server, nil), Header: http.Header{"Content-Type": {contentType}}, Body: body}
	}
	data := effect.Process{Args: []string{text[:10]}, Env: map[string]string{"A": text[:20]}, Stdin: text[30:]}
	document := calltest.At(t, server+"/openapi", nil)
	a := open(t, action.Config{AllowShell: true})
	for field, requests := range map[string][]effect.Request{
		"actionInputSize": {
			post("text/plain", text), post("application/json", text[2:]), post("application/x-www-form-urlencoded", map[string]any{"a": text[2:]}),
			&effect.OpenAPI{Document: document, OperationID: "x", Parameters: map[string]any{"h": text}},
			&effect.Shell{Command: "true", Process: data},
			&effect.Script{Process: data}, &effect.Script{Globals: map[string]any{"a": text[len(`{"a":""}`):]}},
		},
		"actionOutputSize": {
			get(t, server+"/text", nil), get(t, server+"/chunked", nil), &effect.OpenAPI{Document: document, OperationID: "x"},
			&effect.Shell{Command: "printf " + text}, &effect.Shell{Command: "printf >&2 " + text},
			&effect.Script{Code: `console.log("a".repeat(999))`}, &effect.Script{Code: `console.error("a".repeat(999))`},
			&effect.Script{Code: `return "a".repeat(998)`},
		},
		"scriptSize": {&effect.Script{Source: new(calltest.At(t, server+"/script", nil))}},
	} {
		for i, request := range requests {
			t.Run(fmt.Sprint(field, i), func(t *testing.T) {
				under := func(limit plan.Size) effect.Result {
					call := effect.Call{Request: request, Terms: calltest.Operator}
					*map[string]*plan.Size{"actionInputSize": &call.InputSize, "actionOutputSize": &call.OutputSize, "scriptSize": &call.ScriptSize}[field] = limit
					return a.Do(t.Context(), call)
				}
				calltest.Output(t, under(plan.None))
				calltest.Output(t, under(size))
				calltest.Fault(t, under(size-1), fault.Runtime, 413, "1000 bytes, over the "+field+" limit of 999")
			})
		}
	}
}

func TestAPlanCanRaiseASize(t *testing.T) {
	call := effect.Call{Terms: calltest.Operator, Request: &effect.Shell{Command: "cat", Process: effect.Process{Stdin: strings.Repeat("a", 16<<20)}}}
	call.InputSize, call.OutputSize = plan.None, 16<<20
	if got := calltest.Output(t, open(t, action.Config{AllowShell: true}).Do(t.Context(), call)).(string); len(got) != 16<<20 {
		t.Errorf("%d bytes came back", len(got))
	}
}
