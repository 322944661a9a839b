package email

import (
	"mime"
	"strings"
	"testing"

	"github.com/weir/weir/internal/action/calltest"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

func TestAServerWithoutExtensionsGetsASCIIInShortLines(t *testing.T) {
	settings, inbox := serve(t, noTLS)
	subject := "See " + strings.Repeat("x", 1500)
	calltest.Output(t, send(t, settings, effect.Email{To: []string{"ada@bücher.example"}, Subject: subject, Text: strings.Repeat("é", 2000)}, "k"))
	d := <-inbox
	if got, _ := new(mime.WordDecoder).DecodeHeader(header(t, d).Get("Subject")); got != subject || d.to[0] != "ada@xn--bcher-kva.example" {
		t.Errorf("%q got the subject %q", d.to, got)
	}
	for line := range strings.Lines(d.text) {
		if len(line) > 1000 || isWide(line) {
			t.Errorf("the server got the line %.80q, of %d bytes", line, len(line))
		}
	}
	if !strings.Contains(d.greeting, ".") {
		t.Errorf("the greeting %q is neither a qualified name nor an address", d.greeting)
	}
	calltest.Fault(t, send(t, settings, effect.Email{To: []string{"zoë@example.com"}, Text: "Hi"}, "k"), fault.Communication, 553, "SMTPUTF8")
}
