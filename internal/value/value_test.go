package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestErrorsHaveAPosition(t *testing.T) {
	for text, want := range map[string][2]int{
		"":                                 {1, 1},
		"{\n  \"é\": tru }":                {2, 11},
		"[1,\r\n2":                         {2, 2},
		`["é", x]`:                         {1, 7},
		"{} \n  [1]":                       {2, 3},
		strings.Repeat("[", MaxDepth+1000): {1, MaxDepth + 1},
	} {
		_, parseErr := Parse([]byte(text))
		_, decodeErr := Decode([]byte(text))
		for _, err := range []error{parseErr, decodeErr} {
			if e, ok := errors.AsType[*SyntaxError](err); !ok || [2]int{e.Line, e.Column} != want {
				t.Errorf("%.20q: got %v, want line and column %v", text, err, want)
			}
		}
	}
}

func TestDepth(t *testing.T) {
	deepest := strings.Repeat("[", MaxDepth) + `"\"[["` + strings.Repeat("]", MaxDepth)
	doc, err := Parse([]byte(deepest))
	if err != nil || string(Of(doc.Value()).Encoded()) != deepest {
		t.Fatalf("at the limit: %v", err)
	}
	if _, err := Parse([]byte("[" + deepest + "]")); err == nil {
		t.Error("one level more is parsed")
	}
	if _, err := Of(map[string]any{"a": doc.Value()}).JSON(MaxSize); !errors.Is(err, errTooDeep) {
		t.Errorf("encoding one level more: %v", err)
	}
}

func TestNumbers(t *testing.T) {
	text := `[9007199254740993,-123456789012345678901234567890,1.10,1e400,` + strings.Repeat("9", 2000) + `]`
	v, err := Decode([]byte(text))
	if err != nil || string(Of(v).Encoded()) != text {
		t.Fatalf("got %.100s, %v", Of(v).Encoded(), err)
	}
	if _, ok := v.([]any)[1].(*big.Int); !ok {
		t.Error("a long integer is not a big.Int")
	}
	if got := string(Of([]any{3.0, 0.5, math.NaN()}).Encoded()); got != `[3,0.5,null]` {
		t.Errorf("got %s", got)
	}
}

func TestEncodingStopsAtTheLimit(t *testing.T) {
	var doubled any = "x"
	for range 100 {
		doubled = []any{doubled, doubled}
	}
	long := strings.Repeat("x", 1<<20)
	for i, v := range []any{doubled, long, map[string]any{long: 1}} {
		text, err := Append(nil, v, 1000)
		if _, ok := errors.AsType[*SizeError](err); !ok || len(text) > 1100 {
			t.Errorf("value %d: wrote %d bytes, then %v", i, len(text), err)
		}
	}
	for _, doc := range []*Doc{Of("abc"), Trusted([]byte(`"abc"`))} {
		_, past := doc.JSON(4)
		if _, at := doc.JSON(5); at != nil || past == nil {
			t.Errorf("at the limit: %v; past it: %v", at, past)
		}
	}
}

func TestDeriveKeepsOnlyTheSameValue(t *testing.T) {
	items := []any{1, 2}
	if doc := Of(items); doc.Derive(items) != doc || doc.Derive(items[:1]) == doc || doc.Derive([]any{1, 2}) == doc {
		t.Error("Derive mistakes an array")
	}
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{`{"b":1,"a":[true,null,-0,1.50e3],"b":"\u00e9\ud83d\ude00"}`, ` 1 `, `[ "a \\" , "\" ]" ]`, `1 2`, `"\ud800"`, "\"\xff\"", `[1,]`, `01`, `{"a"}`} {
		f.Add([]byte(seed))
	}
	standard := func(text []byte) (v any, err error) {
		err = json.Unmarshal(text, &v)
		return v, err
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		given := bytes.Clone(text)
		doc, err := Parse(text)
		if _, decodeErr := Decode(text); (err == nil) != (decodeErr == nil) || !bytes.Equal(text, given) {
			t.Fatalf("Parse says %v and Decode %v, leaving %q", err, decodeErr, text)
		}
		if err != nil {
			// encoding/json mends broken characters, and nests deeper.
			if json.Valid(text) && utf8.Valid(text) && !bytes.Contains(bytes.ToLower(text), []byte(`\ud`)) && tooDeep(text) < 0 {
				t.Fatalf("valid JSON is refused: %v", err)
			}
			return
		}
		var short bytes.Buffer
		if json.Compact(&short, text) != nil || !bytes.Equal(doc.Encoded(), short.Bytes()) {
			t.Fatalf("Parse gave %s, want %s", doc.Encoded(), &short)
		}
		want, wantErr := standard(text)
		got, gotErr := standard(Of(doc.Value()).Encoded())
		if !json.Valid(text) || wantErr == nil && (gotErr != nil || !reflect.DeepEqual(got, want)) {
			t.Fatalf("got %v (%v), want %v (%v)", got, gotErr, want, wantErr)
		}
	})
}
