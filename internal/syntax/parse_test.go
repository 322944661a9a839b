package syntax_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/value"
)

func parse(t *testing.T, source string) *syntax.Node {
	t.Helper()
	n, err := syntax.Parse([]byte(source))
	if err != nil {
		t.Fatalf("%.80q: %v", source, err)
	}
	return n
}

func TestValues(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a: é😀\r\n")
	long := strings.Repeat("k", 5000)
	for source, want := range map[string]string{
		"on: yes\nday: 2024-01-02\nat: 12:30":            `{"on":"yes","day":"2024-01-02","at":"12:30"}`,
		"[01234, 1_000, 1.0.0, ., +, .e1, '7', !!str 8]": `["01234","1_000","1.0.0",".","+",".e1","7","8"]`,
		"[0, -3, +4, 0x1F, 0o17, 1.50, .5, 2., 1e3]":     `[0,-3,4,31,15,1.50,0.5,2.0,1e3]`,
		"id: 123456789012345678901234567890":             `{"id":123456789012345678901234567890}`,
		"a:\nb: ~\nc: True\n200: ok":                     `{"a":null,"b":null,"c":true,"200":"ok"}`,
		"\ufeffa: |\r\n  x\r\n  y\r\n":                   `{"a":"x\ny\n"}`,
		utf16:                                            `{"a":"é😀"}`,
		"---\na: 1\n---\n":                               `{"a":1}`,
		"{a: 1}":                                         `{"a":1}`,
		"- &a {x: 1, y: 1}\n- {y: 2, <<: [*a, {x: 3, z: 3}]}\n- *a\n- {'<<': 1}": `[{"x":1,"y":1},{"x":1,"y":2,"z":3},{"x":1,"y":1},{"<<":1}]`,
		"\t{\n\t\"a\\/\":\t\"\\ud83d\\ude00\",\"" + long + "\":[]}":              `{"a/":"😀","` + long + `":[]}`,
	} {
		decoded, err := value.Decode([]byte(want))
		if got := parse(t, source).Value(); err != nil || !reflect.DeepEqual(got, decoded) {
			t.Errorf("%.80q gave %#v, want %.200s (%v)", source, got, want, err)
		}
	}
}

func TestEmpty(t *testing.T) {
	for _, source := range []string{"", " \n", "# note\n", "\ufeff", "---\n# note\n"} {
		if n := parse(t, source); n != nil {
			t.Errorf("%q gave %+v", source, n)
		}
	}
}

func TestErrors(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 60 {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	tower := "- &a " + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "\n- " + strings.Repeat("[", 200) + "*a" + strings.Repeat("]", 200)
	for _, test := range []struct{ source, want string }{
		{"a: 1\nb: 2\na: 3", `3:1: the key "a" is already on line 1`},
		{"{\"a\": 1,\r\n \"é\": 2, \"a\": 3}", `2:10: the key "a" is already on line 1`},
		{"a: 1\n---\nb: 2", "2:1: a second document"},
		{`{"a": 1} {"b": 2}`, "1:10: more text follows"},
		{`{"a": 1,}`, "no trailing commas"},
		{"{\"a\": 1 // note\n}", "1:9: invalid JSON"},
		{`{"a": [1`, "1:9: the JSON ends too early"},
		{"a: 1\nb: caf\xe9", "2:7: the byte 0xE9 is not UTF-8"},
		{"a: 1\nb: x\x01", "2:5: invalid YAML: control characters"},
		{"a:\n\tb: 1", "indent with spaces"},
		{"a: ${ {b: 1} }", "1:9: invalid YAML: mapping values are not allowed in this context; put the whole expression in single quotes"},
		{"a: 'open\nb: 2\n", "1:4: invalid YAML"},
		{"a: *b", "1:4: invalid YAML: unknown anchor"},
		{"a: &a [*a]", "1:8: the alias *a is inside its own anchor"},
		{"a: {<<: 1}", "1:5: << cannot merge"},
		{"a: {{ b }}", "1:5: a key is a list or an object"},
		{"a: !env HOME", "1:4: the tag !env is not supported"},
		{"a: .inf", "1:4: .inf is not a JSON number"},
		{bomb, "aliases expand to more than 4 MiB"},
		{"[" + strings.Repeat("1,", 500_000) + "1]", "1:1000000: the file has more than 500000"},
		{"a: [" + strings.Repeat("1,", 500_001) + "]", "1:1: the file has more than 500000"},
		{"// note\n{\"a\": 1}", "1:1: invalid JSON"},
		{"```yaml\na: 1\n```", "remove the Markdown fence"},
		{"a:\u00a0b\nc: d", "no-break spaces"},
		{tower, "2:203: this is nested more than 256"},
		{strings.Repeat("[", 1<<20), "nested more than 256"},
		{strings.Repeat("- ", 1<<18), "nested more than 256"},
		{strings.Repeat(`{"a":`, 1<<18), "1:1281: this is nested more than 256"},
		{strings.Repeat(" ", syntax.MaxSize+1), "1:1: the file is over the limit of 4 MiB"},
	} {
		_, err := syntax.Parse([]byte(test.source))
		if _, ok := errors.AsType[*syntax.Error](err); !ok || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.40q gave %v, want %s", test.source, err, test.want)
		}
	}
}

func TestPositionInsideStrings(t *testing.T) {
	for source, want := range map[string]string{
		"k: é b X":                  "1:8",
		"k: 'it''s X'":              "1:11",
		`k: "a\"b\n X"`:             "1:12",
		"k: |\r\n  a\r\n   b X\r\n": "3:6",
		"k: >- # note\n  a\n  X\n":  "3:3",
		"k: a\n  b X":               "2:5",
		`{"k": "\"a\" X"}`:          "1:14",
		`{"k": "\u00e9 X"}`:         "1:7",
	} {
		n := parse(t, source).Members[0].Value
		line, column := n.Position(strings.Index(n.Text, "X"))
		if got := fmt.Sprintf("%d:%d", line, column); got != want {
			t.Errorf("%q: X is at %s, want %s", source, got, want)
		}
	}
}

// Whatever is read survives being written as JSON and read again.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: &a [1, .5, 'x']\nb: {<<: {c: *a}}", `{"a": [1e3, null, "\u00e9"]}`, "- |\n  a\n- ? b\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := syntax.Parse(data)
		if err != nil {
			if e, ok := errors.AsType[*syntax.Error](err); !ok || e.Line < 1 || e.Column < 1 {
				t.Fatalf("no position: %v", err)
			}
			return
		}
		text, err := value.Append(nil, n.Value(), syntax.MaxSize)
		if err != nil {
			t.Skip(err)
		}
		if again := parse(t, string(text)).Value(); !reflect.DeepEqual(again, n.Value()) {
			t.Fatalf("%#v became %#v", n.Value(), again)
		}
	})
}
