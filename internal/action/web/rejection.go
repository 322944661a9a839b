package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

const (
	excerptSize = 4096
	// maxRetryAfter keeps one wrong header from parking a run for years.
	maxRetryAfter = 24 * time.Hour
	// Masking a credential shorter than this would only garble the text.
	minMasked = 4
	mask      = "***"
)

// rejected is the fault for a response with a bad status.
func (x *exchange) rejected(res *response) *fault.Fault {
	x.result.RetryAfter = retryAfter(res.header, time.Now())
	for name, values := range res.request.header {
		if isCredential(name) {
			x.credentials = append(x.credentials, values...)
		}
	}
	detail := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", res.request, res.status, http.StatusText(res.status)))
	if target := res.location(); target != nil {
		return outcome.Rejected(res.status, "%s to %s", detail, Display(target))
	}
	if media := res.mediaType(); IsJSON(media) || isText(media) {
		if text, ok := excerpt(x.masked(string(res.text()))); !ok || res.partial {
			detail += ", with a body too long to quote"
		} else if text != "" {
			detail += ": " + text
		}
	}
	return outcome.Rejected(res.status, "%s", detail)
}

// unfollowed is the fault for a 3xx status in a call that does not accept one.
func (x *exchange) unfollowed(res *response, target *url.URL) *fault.Fault {
	advice := "set redirect: true on the call to follow it, or call that URL"
	if target == nil {
		advice = "set redirect: true on the call to accept this status"
	}
	return outcome.Rejected(res.status, "%s; %s", x.rejected(res).Detail, advice)
}

// failed ends the exchange with a fault that shows none of its credentials.
func (x *exchange) failed(f *fault.Fault) effect.Result {
	shown := *f
	shown.Detail = x.masked(f.Detail)
	x.result.Fault = &shown
	return x.result
}

func (x *exchange) masked(text string) string {
	hidden := slices.Concat(x.credentials, x.result.Secrets)
	slices.SortFunc(hidden, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // one may contain another
	for _, credential := range hidden {
		if len(credential) >= minMasked {
			text = strings.ReplaceAll(text, credential, mask)
		}
	}
	return text
}

// isCredential reports whether a header's name suggests that its value is one.
func isCredential(name string) bool {
	lower := strings.ToLower(name)
	return name != idempotencyKey && slices.ContainsFunc(
		[]string{"auth", "cookie", "credential", "key", "password", "secret", "session", "signature", "token"},
		func(word string) bool { return strings.Contains(lower, word) })
}

// excerpt is a body, or the start of a long one. Secrets are masked later by
// exact match and may hold any character, so it cuts only JSON, between tokens.
// It reports false for any other long text.
func excerpt(text string) (string, bool) {
	text = strings.TrimSpace(text)
	switch {
	case len(text) <= excerptSize:
		return text, true
	case json.Valid([]byte(text)):
		return strings.TrimSpace(text[:outsideString(text[:excerptSize])]) + "…", true
	}
	return "", false
}

// outsideString is the offset after the last separator between JSON tokens.
func outsideString(head string) (cut int) {
	quoted := false
	for i := 0; i < len(head); i++ {
		switch c := head[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && strings.IndexByte(",:{[ \n", c) >= 0:
			cut = i + 1
		}
	}
	return cut
}

func retryAfter(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		until, err := http.ParseTime(text)
		if err != nil {
			return 0
		}
		// The server's own clock gives the wait that it meant.
		if date, err := http.ParseTime(header.Get("Date")); err == nil {
			now = date
		}
		seconds = until.Sub(now).Seconds()
	}
	if seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	return 0
}
