// Package calltest has what the tests of every kind of call need.
package calltest

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/value"
)

// Operator is the terms of the operator's org on the standard plan.
var Operator = effect.Terms{
	Operator: true, InputSize: plan.Standard.ActionInputSize, OutputSize: plan.Standard.ActionOutputSize, ScriptSize: plan.Standard.ScriptSize,
}

// Org is the terms of another org on that plan, with an egress list.
func Org(id int64, egress ...string) effect.Terms {
	terms := Operator
	terms.Operator, terms.Party.ID = false, id
	for _, cidr := range egress {
		terms.Egress = append(terms.Egress, netip.MustParsePrefix(cidr))
	}
	return terms
}

// Serve runs a loopback server until the test ends, and returns its URL.
func Serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// At is the endpoint for a URL.
func At(t testing.TB, address string, auth effect.Auth) effect.Endpoint {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return effect.Endpoint{URL: u, Auth: auth}
}

// JSON is the value of a JSON text.
func JSON(t testing.TB, text string) any {
	t.Helper()
	v, err := value.Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// Output is the value of a result, which must be a success.
func Output(t testing.TB, result effect.Result) any {
	t.Helper()
	if result.Fault != nil {
		t.Fatalf("unexpected fault: %v", result.Fault)
	}
	return result.Output.Value()
}

// Fault checks that a result is a fault with these words in its detail, and
// returns the detail.
func Fault(t testing.TB, result effect.Result, kind fault.Kind, status int, words ...string) string {
	t.Helper()
	f := result.Fault
	if f == nil || result.Output != nil {
		t.Fatalf("got the output %.200v, want a fault about %q", result.Output.Value(), words)
	}
	if f.Type != kind.Type() || f.Status != status {
		t.Errorf("got %s %d (%s), want %s %d", f.Type, f.Status, f.Detail, kind.Type(), status)
	}
	for _, word := range words {
		if !strings.Contains(f.Detail, word) {
			t.Errorf("%q is missing from: %s", word, f.Detail)
		}
	}
	return f.Detail
}
