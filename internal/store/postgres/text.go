package postgres

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// PostgreSQL's text holds neither NUL nor invalid UTF-8, and users' keys may
// have both. Each such byte is stored as one of the last 256 code points, which
// are for private use, and so is each byte of those code points themselves.
const (
	firstEscape = 0x10FF00
	escapeLead  = "\xf4" // begins each of them
)

func plain(text string) bool {
	return utf8.ValidString(text) && !strings.Contains(text, "\x00") && !strings.Contains(text, escapeLead)
}

func escape(text string) string {
	if plain(text) {
		return text
	}
	var out []byte
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		if c == 0 || c >= firstEscape || c == utf8.RuneError && size == 1 {
			c, size = firstEscape+rune(text[0]), 1
		}
		out, text = utf8.AppendRune(out, c), text[size:]
	}
	return string(out)
}

func unescape(text string) string {
	if !strings.Contains(text, escapeLead) {
		return text
	}
	var out []byte
	for _, c := range text {
		if c >= firstEscape {
			out = append(out, byte(c-firstEscape))
		} else {
			out = utf8.AppendRune(out, c)
		}
	}
	return string(out)
}

// escapeAll leaves its argument as it is, since a failed commit is tried again.
func escapeAll(args []any) []any {
	escaped := args
	for i, arg := range args {
		if text, ok := arg.(string); ok && !plain(text) {
			if &escaped[0] == &args[0] {
				escaped = slices.Clone(args)
			}
			escaped[i] = escape(text)
		}
	}
	return escaped
}
