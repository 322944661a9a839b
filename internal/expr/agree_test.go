package expr

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/itchyny/gojq"
	"go.yaml.in/yaml/v4"

	"github.com/weir/weir/internal/value"
)

func decode(tb testing.TB, text string) any {
	tb.Helper()
	v, err := value.Decode([]byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	return v
}

func encode(v any) string {
	text, _ := gojq.Marshal(v)
	return string(text)
}

// plain evaluates with gojq as it comes.
func plain(ctx context.Context, source string, input any) (any, error) {
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, err
	}
	var results []any
	for iter := query.RunWithContext(ctx, input); ; {
		v, ok := iter.Next()
		if err, failed := v.(error); failed {
			return nil, err
		} else if !ok {
			break
		}
		results = append(results, v)
	}
	switch len(results) {
	case 0:
		return nil, nil
	case 1:
		return results[0], nil
	}
	return results, nil
}

// agree compares with plain gojq, and reports whether both gave a value.
func agree(t *testing.T, source, inputText string) bool {
	t.Helper()
	e, err := Compile(source, nil)
	if err != nil {
		return false
	}
	input := decode(t, inputText)
	before := encode(input)
	got, err := e.Eval(input, &Env{Yield: stopAfter(40)})
	if errors.Is(err, errLimit) || errors.Is(err, errEnough) {
		return false
	}
	if encode(input) != before {
		t.Errorf("%s changed its input %s", source, inputText)
	}
	want, wantErr := plain(t.Context(), source, decode(t, inputText))
	if (err != nil) != (wantErr != nil) || encode(got) != encode(want) || err != nil && strings.Contains(err.Error(), "internally") {
		t.Errorf("%s on %s\n got %s, %v\nwant %s, %v", source, inputText, encode(got), err, encode(want), wantErr)
	}
	return err == nil
}

var errEnough = errors.New("enough")

func stopAfter(quanta int) func(int) error {
	return func(n int) error {
		if n >= quanta {
			return errEnough
		}
		return nil
	}
}

func TestAgreesOnGojqsOwnCases(t *testing.T) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/itchyny/gojq").Output()
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "cli", "test.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Args            []string
		Input, Expected string
	}
	if err := yaml.Unmarshal(text, &cases); err != nil {
		t.Fatal(err)
	}
	agreed := 0
	for _, c := range cases {
		at := slices.IndexFunc(c.Args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
		// Ours differ by design in the text of errors, and in the time.
		showsError := strings.Contains(c.Expected, "cannot ") || strings.Contains(c.Expected, "expected a") || strings.Contains(c.Expected, "invalid ")
		if at < 0 || showsError || strings.Contains(c.Args[at], "now") || strings.Contains(c.Args[at], "local") {
			continue
		}
		for _, input := range append(strings.Split(c.Input, "\n"), c.Input, "null") {
			if _, err := value.Decode([]byte(input)); err == nil && agree(t, c.Args[at], input) {
				agreed++
			}
		}
	}
	if agreed < 1000 {
		t.Errorf("only %d cases were compared", agreed)
	}
}

var (
	randomInputs = []string{
		`{"a":{"b":[3,1,2,1],"a":"x"},"b":[{"a":2,"b":"é"},{"a":1},{"a":2,"b":null}],"c":9223372036854775807}`,
		`[[1,2],[1,[2,3]],"ab",{"a":[1]},null,1.5,1,[1,2],true]`, `"aébaab ab"`, `{"a":1,"b":-2}`, `[3,1,2,1]`, `["b","a","ab"]`, `null`,
	}
	atoms = strings.Fields(`. . .a .a .b .b .c .a.b .[0] .[-1] .[1:] .[:2] .[] .[]? .. 0 1 2 -1 1.5 nan null true false "a" "ab" "" [] {} [1,2]
		["a"] [["a"],["b",0]] empty length keys add sort unique min max reverse flatten tojson tostring explode transpose to_entries
		paths tostream @csv @html @base64 ascii_upcase 9223372036854775807 (tojson|fromjson)`)
	forms = strings.Split(`(_|_) (_|_) (_,_) (_+_) (_-_) (_*_) (_/_) (_%_) (_==_) (_!=_) (_<_) (_>=_) (_//_) (_~and~_) (_~or~_) [_] {a:_,b:_} {(_):_} (_)? (_)[_] (_)[_:_] `+
		`(_=_) (_|=_) (_+=_) (_//=_) path(_) del(_) del(_,_) pick(_) getpath(_) setpath(_;_) delpaths(_) map(_) map_values(_) select(_) first(_) limit(2;_) `+
		`sort_by(_) group_by(_) unique_by(_) min_by(_) max_by(_) contains(_) inside(_) indices(_) index(_) rindex(_) bsearch(_) join(_) split(_) has(_) `+
		`walk(_) "<\(_)>" (try~_~catch~1) (try~error(try~_~catch~1)~catch~.) (reduce~_~as~$x(_;.+$x)) (foreach~_~as~[$x](_;_)) (if~_~then~_~else~_~end) (_~as~{a:$x}?//$x|[$x,_])`, " ")
)

func randomQuery(r *rand.Rand, depth int) string {
	if depth == 0 || r.IntN(5) == 0 {
		return "(" + atoms[r.IntN(len(atoms))] + ")"
	}
	var query strings.Builder
	form := forms[r.IntN(len(forms))]
	for i, c := range form {
		switch {
		case c == '~':
			query.WriteByte(' ')
		case c == '_' && !strings.HasPrefix(form[i:], "_by") && !strings.HasPrefix(form[i:], "_values"):
			query.WriteString(randomQuery(r, depth-1))
		default:
			query.WriteRune(c)
		}
	}
	return query.String()
}

func TestAgreesOnRandomQueries(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	agreed := 0
	for i := 0; i < 5000 && !t.Failed(); i++ {
		query := randomQuery(r, 1+i%3)
		for _, input := range randomInputs {
			if agree(t, query, input) {
				agreed++
			}
		}
	}
	if agreed < 10_000 {
		t.Errorf("only %d queries gave a value", agreed)
	}
}

func TestAgreesOnRegularExpressions(t *testing.T) {
	parts := strings.Fields(`a b é . a* a*? b+ (a)? (?<n>b|) ^ $ \\b \\s | (?m:^) [^a] \\Qa`)
	r := rand.New(rand.NewPCG(3, 4))
	for i := 0; i < 400 && !t.Failed(); i++ {
		pattern := parts[r.IntN(len(parts))] + parts[r.IntN(len(parts))] + parts[r.IntN(len(parts))]
		if strings.Contains(pattern, "Q") {
			pattern = `\\Qa` // gojq cannot find an empty match after an open quote
		}
		query := fmt.Sprintf(`("%s") as $re | [match($re; "g", "gi", null)], test($re), gsub($re; "-"), [splits($re)]`, pattern)
		for _, input := range []string{`""`, `"aab é\nAb ba"`, `"b` + strings.Repeat("c", i%40/39*12_000) + ` ab"`} {
			if !agree(t, query, input) && len(input) < 100 {
				t.Errorf("%s failed", query)
			}
		}
	}
}

func BenchmarkSmall(b *testing.B) {
	input := decode(b, `{"n":1,"x":"y","a":{"b":2},"list":[1,2,3,4,5,6,7,8]}`)
	env := &Env{Scope: variables{"item": map[string]any{"id": 7}}, Now: time.Unix(0, 0)}
	for _, source := range []string{`.n + 1`, `.a.b`, `$item.id`, `{a: .x}`, `"id-\(.n)"`, `.list | map(. * 2) | add`, `.a.b = 3`, `.x | test("^y")`} {
		e, err := Compile(source, []string{"item"})
		if err != nil {
			b.Fatal(err)
		}
		b.Run(source+"/weir", func(b *testing.B) {
			for b.Loop() {
				if _, err := e.Eval(input, env); err != nil {
					b.Fatal(err)
				}
			}
		})
		query, _ := gojq.Parse(source)
		code, _ := gojq.Compile(query, gojq.WithVariables([]string{"$item"}))
		b.Run(source+"/gojq", func(b *testing.B) {
			for b.Loop() {
				iter := code.Run(input, input)
				iter.Next()
				iter.Next()
			}
		})
	}
}
