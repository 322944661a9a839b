package vault

import (
	"html"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/weir/weir/internal/value"
)

// An escaping is a way to spell some characters of a text. Each library has its
// own idea of which to escape and how, so a mask undoes the escapes and looks
// under them, rather than guess at the spellings.
type escaping struct {
	escape *regexp.Regexp
	undo   func(escape string) string
}

var escapings = sync.OnceValue(func() []escaping {
	return []escaping{
		{regexp.MustCompile(`%[[:xdigit:]]{2}`), func(escape string) string {
			text, _ := url.PathUnescape(escape) // the pattern admits no bad one
			return text
		}},
		{regexp.MustCompile(`&#?[[:alnum:]]{1,31};`), html.UnescapeString},
		{regexp.MustCompile(`\\(?:u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|u[[:xdigit:]]{4}|["\\/bfnrt])`), func(escape string) string {
			v, _ := value.Decode([]byte(`"` + escape + `"`))
			text, _ := v.(string) // half a surrogate pair is no character
			return text
		}},
	}
})

// findUnder runs find on the text without its escapes, and returns the spans as
// places in the text with them.
func (e escaping) findUnder(text string, find func(string) []span) []span {
	if opener, _ := e.escape.LiteralPrefix(); !strings.Contains(text, opener) {
		return nil
	}
	spans := find(e.escape.ReplaceAllStringFunc(text, e.undo))
	if len(spans) == 0 {
		return nil
	}
	origin := make([]int32, 0, len(text)+1) // by byte of the text without escapes
	for at := 0; at <= len(text); at++ {
		if escape := e.at(text[at:]); escape != "" {
			for range len(e.undo(escape)) {
				origin = append(origin, int32(at))
			}
			at += len(escape) - 1
		} else {
			origin = append(origin, int32(at))
		}
	}
	for i, s := range spans {
		spans[i] = span{int(origin[s.start]), int(origin[s.end])}
	}
	return spans
}

// at returns the escape with which a text begins, if any.
func (e escaping) at(text string) string {
	const longest = 33
	if opener, _ := e.escape.LiteralPrefix(); strings.HasPrefix(text, opener) {
		if place := e.escape.FindStringIndex(text[:min(len(text), longest)]); place != nil && place[0] == 0 {
			return text[:place[1]]
		}
	}
	return ""
}
