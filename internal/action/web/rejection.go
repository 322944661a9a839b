package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

const (
	excerptSize = 1024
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
		return outcome.Rejected(res.status, "%s to %s; call that URL, or set redirect: true on the call", detail, Display(target))
	}
	if media := res.mediaType(); IsJSON(media) || isText(media) {
		if text := excerpt(x.masked(string(res.text()))); text != "" {
			detail += ": " + text
		}
	}
	return outcome.Rejected(res.status, "%s", detail)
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

// excerpt is the start of a body. Secrets are masked later by exact match, so
// it changes nothing inside the text, and cuts where a secret is least likely
// to be split: in JSON outside any string, else at a line's end, else at a space.
func excerpt(text string) string {
	text = strings.TrimSpace(text)
	if len(text) <= excerptSize {
		return text
	}
	head := text[:excerptSize]
	var cut int
	if strings.ContainsAny(head[:1], `{["`) {
		cut = outsideString(head)
	} else if cut = strings.LastIndexByte(head, '\n'); cut < 0 {
		cut = max(0, strings.LastIndexAny(head, " \t"))
	}
	return strings.TrimSpace(head[:cut]) + "…"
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
