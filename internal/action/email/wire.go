package email

import (
	"encoding/base64"
	"net"
	"net/mail"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// What RFC 5321, 5322 and 6531 ask of a client, and go-mail leaves to its caller.

// greeting is a qualified name or else an address literal: servers refuse a bare host name.
func greeting(conn net.Conn) string {
	if name, err := os.Hostname(); err == nil && strings.Contains(name, ".") {
		return name
	}
	host, _, _ := net.SplitHostPort(conn.LocalAddr().String())
	if host, _, _ = strings.Cut(host, "%"); strings.Contains(host, ":") {
		return "[IPv6:" + host + "]"
	}
	return "[" + host + "]"
}

func isWide(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// narrowDomain spells an international domain in ASCII, which every server takes.
func narrowDomain(a *mail.Address) {
	at := strings.LastIndexByte(a.Address, '@') + 1
	if domain, err := idna.Lookup.ToASCII(a.Address[at:]); err == nil && isWide(a.Address[at:]) {
		a.Address = a.Address[:at] + domain
	}
}

// subjectLine has no line break, and no word too long for a line of 998 bytes.
func subjectLine(subject string) string {
	subject = strings.Join(strings.FieldsFunc(subject, func(c rune) bool { return c == '\r' || c == '\n' }), " ")
	tooLong := slices.ContainsFunc(strings.Split(subject, " "), func(word string) bool { return len(word) > 900 })
	if !tooLong || isWide(subject) { // go-mail cuts the rest into encoded words itself
		return subject
	}
	var words []string
	for part := range slices.Chunk([]byte(subject), 45) {
		words = append(words, "=?UTF-8?b?"+base64.StdEncoding.EncodeToString(part)+"?=")
	}
	return strings.Join(words, " ")
}
