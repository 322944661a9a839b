package vault

import (
	"encoding/base64"
	"html"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/fault"
)

const secret = `p/é "<&'>+😀?~~ z`

func TestEscapedSecrets(t *testing.T) {
	mask := NewMask([]string{secret + "\n"})
	for _, echo := range []string{
		secret, url.QueryEscape(secret), url.PathEscape(secret), strings.ToLower(url.QueryEscape(secret)), html.EscapeString(secret),
		`p/&eacute; &quot;&lt;&amp;&#x27;&gt;+&#128512;?~~ z`,
		`p/é \"<&'>+😀?~~ z`,
		`p\/\u00E9 \"\u003c\u0026'\u003e+\ud83d\ude00?~~ z`,
		url.QueryEscape(base64.StdEncoding.EncodeToString([]byte(secret))),
	} {
		const around = ` %41 %z &amp; \n \ud800 `
		if got := mask.Text(around + echo + around + echo); got != around+Hidden+around+Hidden {
			t.Errorf("%s: got %s", echo, got)
		}
	}
}

func TestSecretsWithinBase64(t *testing.T) {
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for _, user := range []string{"", "a", "ab", "abc"} {
			got := NewMask([]string{secret}).Text(encoding.EncodeToString([]byte(user + secret + "!")))
			if !strings.Contains(got, Hidden) || len(got) > 13 {
				t.Errorf("after %q: got %s", user, got)
			}
		}
	}
}

func TestOverlappingSecrets(t *testing.T) {
	mask := NewMask([]string{"abcdefgh12", "gh12345678", "xx-abcdefgh12-xx", "abababab"})
	if got := mask.Text("abcdefgh12345678 xx-abcdefgh12-xx ababababab abcdefgh"); got != "*** *** *** abcdefgh" {
		t.Errorf("got %s", got)
	}
}

func TestJSONAndFaults(t *testing.T) {
	texts := Texts(nil, map[string]any{"a": []any{"password", "password", "ééééééé", true, 12345678}})
	if !slices.Equal(texts, []string{"password", "12345678"}) {
		t.Fatalf("the texts are %q", texts)
	}
	mask := NewMask(texts)
	if got := string(mask.JSON([]byte(`{"password":["a p\u0061ssword",12345678,1.50,null]}`))); got != `{"***":["a ***","***",1.50,null]}` {
		t.Errorf("got %s", got)
	}
	f := &fault.Fault{Type: "password", Status: 1, Title: "password", Detail: "password", Instance: "password"}
	if got := *mask.Fault(f); got != (fault.Fault{Type: Hidden, Status: 1, Title: Hidden, Detail: Hidden, Instance: Hidden}) || f.Type == Hidden {
		t.Errorf("got %+v", got)
	}
	if none := NewMask([]string{""}); none.Text("a") != "a" || none.Fault(f) != f || string(none.JSON([]byte("1"))) != "1" {
		t.Error("a mask of nothing hides something")
	}
}
