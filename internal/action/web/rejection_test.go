package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/action/calltest"
	"github.com/weir/weir/internal/fault"
)

func TestABadStatusIsAFaultWithoutCredentials(t *testing.T) {
	server := calltest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(http.StatusTooManyRequests)
		_, password, _ := r.BasicAuth()
		fmt.Fprint(w, "slow down, ", r.Header.Get("Authorization"), " ", password, " ", r.Header.Get("X-Api-Key"))
	})
	call := get(t, strings.Replace(server, "//", "//ada:hunter22@", 1)+"/pets?key=hidden", nil)
	call.Header = http.Header{"X-Api-Key": {"k-12345"}}
	result := do(t, *call)
	want := "GET " + server + "/pets answered 429 Too Many Requests: slow down, *** *** ***"
	if got := calltest.Fault(t, result, fault.Communication, 429); got != want || result.RetryAfter != 7*time.Second {
		t.Errorf("got %q, retry after %v", got, result.RetryAfter)
	}
	if len(result.Secrets) != 1 || result.Secrets[0] != "YWRhOmh1bnRlcjIy" || result.Authorization.Scheme != "Basic" {
		t.Errorf("the fault came with %q and %v", result.Secrets, result.Authorization)
	}
}

func TestAnExcerptNeverSplitsASecret(t *testing.T) {
	for _, tc := range []struct{ before, secret, after string }{
		{`{"pad":"%s","seen":"\"`, "§1 §2, §3: §4", `"}`},
		{"%s\nseen: ", "§1 §2\n§3: §4", "\n"},
		{"%s seen=", "§1 §2 §3\t§4", " end"},
		{"[error] %s seen ", "§1 §2, §3: §4", " end"},
		{"%s", "§1-§2/§3+§4", ""},
	} {
		for pad := excerptSize - 50; pad < excerptSize+5; pad++ {
			got, _ := excerpt(fmt.Sprintf(tc.before, strings.Repeat("x", pad)) + tc.secret + tc.after)
			if strings.Contains(got, "\xc2") && !strings.Contains(got, tc.secret) || len(got) > excerptSize+len("…") {
				t.Fatalf("with %d bytes of padding the excerpt ends in %q", pad, got[len(got)-30:])
			}
		}
	}
	if got, _ := excerpt(`{"error":"no such pet","trace":"` + strings.Repeat("x ", excerptSize) + `"}`); got != `{"error":"no such pet","trace":…` {
		t.Errorf("got %q", got)
	}
	// Reading stops inside the secret, and trimming then leaves a short text.
	padded := answering(t, 500, "text/plain", strings.Repeat(" ", smallBody-8)+"open sesame please")
	if detail := calltest.Fault(t, do(t, *get(t, padded, nil)), fault.Communication, 500, "too long to quote"); strings.Contains(detail, "open") {
		t.Error(detail)
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, tc := range []struct {
		text, date string
		want       time.Duration
	}{
		{"1.5", "", 1500 * time.Millisecond},
		{"Tue, 01 Jan 2030 00:02:00 GMT", "", 2 * time.Minute},
		{"Tue, 01 Jan 2030 00:02:00 GMT", "Tue, 01 Jan 2030 00:01:30 GMT", 30 * time.Second},
		{"Mon, 31 Dec 2029 00:00:00 GMT", "", 0},
		{"99999999999999999999", "", maxRetryAfter},
		{"-1", "", 0}, {"NaN", "", 0}, {"soon", "", 0}, {"", "", 0},
	} {
		if got := retryAfter(http.Header{"Retry-After": {tc.text}, "Date": {tc.date}}, now); got != tc.want {
			t.Errorf("%q: got %v, want %v", tc.text, got, tc.want)
		}
	}
}
