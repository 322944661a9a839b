package inputs

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"golang.org/x/text/encoding/unicode"

	"github.com/weir/weir/internal/value"
)

// readAll returns the inputs with a space between them.
func readAll(r io.Reader, name string) (string, error) {
	var all []string
	for reader := NewReader(r, name); ; {
		doc, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return strings.Join(all, " "), nil
		} else if err != nil {
			return strings.Join(all, " "), err
		}
		text, _ := doc.JSON(value.MaxSize)
		all = append(all, string(text))
	}
}

const (
	hosts  = `{"id":"007","site":"Zürich"} {"id":"12345678901234567890","site":"Oslo"}`
	clean  = "id,site\n007,Zürich\n12345678901234567890,Oslo\n"
	single = `{"host":"a"} {"host":"b"}`
)

var readable = map[string]struct{ name, text, want string }{
	"empty":               {"in.csv", " \n", ""},
	"lines":               {"in.jsonl", "{\"a\": 1}\n\n  \"x\" \n12345678901234567890\nnull", `{"a":1} "x" 12345678901234567890 null`},
	"lines of arrays":     {"in.NDJSON", "[1]\n[2, 3]\n", "[1] [2,3]"},
	"one line, an array":  {"in.jsonl", "[1,2]\n", "[1,2]"},
	"lines named json":    {"in.json", "{}\n{}\n", "{} {}"},
	"jq's objects":        {"-", "{\n \"a\": [\n  {}\n ]\n}\n{\n \"b\": \"}\\\"\"\n}{}", `{"a":[{}]} {"b":"}\""} {}`},
	"jq's strings":        {"-", "\"a,b\"\n\"c\"\n", `"a,b" "c"`},
	"array":               {"-", "[\n {\"a\": 1},\n [2] , \"],\",3,true\n]\n", `{"a":1} [2] "]," 3 true`},
	"array on a line":     {"in.json", "[1,2]\n", "1 2"},
	"empty array":         {"in.json", "[ ]", ""},
	"csv":                 {"in.csv", clean, hosts},
	"csv by content":      {"-", clean, hosts},
	"header only":         {"in.csv", "id,site\n", ""},
	"bracket in header":   {"in.csv", "[id],b\n1,2", `{"[id]":"1","b":"2"}`},
	"carriage returns":    {"in.csv", strings.ReplaceAll(clean, "\n", "\r"), hosts},
	"semicolons":          {"in.csv", strings.ReplaceAll(clean, ",", ";"), hosts},
	"tabs":                {"in.txt", strings.ReplaceAll(clean, ",", "\t"), hosts},
	"sep line":            {"in.csv", "sep=~\n" + strings.ReplaceAll(clean, ",", "~"), hosts},
	"spaces":              {"in.csv", strings.ReplaceAll(clean, ",", " , "), hosts},
	"empty rows":          {"in.csv", ",\n" + strings.ReplaceAll(clean, "\n", "\n\n , \n"), hosts},
	"empty columns":       {"in.csv", strings.ReplaceAll(clean, "\n", ",,\n"), hosts},
	"title":               {"in.csv", "Sites in use\nAs of May\n\n" + clean, hosts},
	"padded title":        {"in.csv", "Sites,\n" + clean, hosts},
	"joined files":        {"in.csv", clean + clean, hosts + " " + hosts},
	"one column":          {"-", "host\n\na\nb\n", single},
	"one padded column":   {"in.csv", "host;;\na;;\nb;;\n", single},
	"commas in the names": {"in.csv", "name (last, first, middle);age\nLee;3,5\n", `{"name (last, first, middle)":"Lee","age":"3,5"}`},
	"quotes":              {"in.csv", "a,b,c\n \" x,\"\"\n\" ,24\" screen,\n", `{"a":" x,\"\n","b":"24\" screen","c":""}`},
	"a firm named Total":  {"in.csv", "firm,id\n\"Total\",7\nTotal,x7\n", `{"firm":"Total","id":"7"} {"firm":"Total","id":"x7"}`},
}

func TestReadsFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	for about, c := range readable {
		windows := strings.ReplaceAll(c.text, "\n", "\r\n")
		wide, _ := utf16.NewEncoder().String(windows)
		for form, text := range map[string]string{"plain": c.text, "BOM and CRLF": "\uFEFF" + windows, "UTF-16": wide} {
			for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
				if got, err := readAll(r, c.name); err != nil || got != c.want {
					t.Errorf("%s, %s: got %s, %v; want %s", about, form, got, err, c.want)
				}
			}
		}
	}
}

func TestUnnamedLinesOfArraysAreInputs(t *testing.T) {
	if got, err := readAll(strings.NewReader("[1,2]\n[3]\n"), "-"); err != nil || got != "[1,2] [3]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestErrorsNameTheLineAndCause(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"{}\n{\"a\":1\n{}\n", "in.jsonl:2: invalid JSON: the text ends before"},
		{"{}\r\n\r\n{\"a\":\"x\r\n{}", "in.jsonl:3: invalid JSON: the text ends before"},
		{"{\n\"a\":1,\n}", "in.jsonl:3: invalid JSON: invalid character '}' at start of string (expecting '\"'); remove the comma"},
		{"{host: a}", "in.jsonl:1: invalid JSON: invalid character 'h' at start of string (expecting '\"'); put double quotes around each name"},
		{"{},\n{}", "in.jsonl:1: a comma stands between"},
		{"{}\n{\"a\":\"\xe9\"}", "in.jsonl:2: byte 0xE9 is not UTF-8"},
		{"\uFEFF{\"a\":\"\xe9\"}", "in.jsonl:1: byte 0xE9 is not UTF-8"},
		{"[\n{}\n]", "in.jsonl:1: an array over several lines"},
		{"{}\n" + strings.Repeat("[", value.MaxDepth+1), "in.jsonl:2: invalid JSON: nested more than"},
		{"[1]\n[2]", "in.json:2: more follows the array"},
		{"[\n1\n]\nx", "in.json:4: more follows the array"},
		{"[1,\n]", "in.json:2: a comma has no input"},
		{"[{}\n{}]", "in.json:2: an input is not followed by a comma"},
		{"[1,\n23", "in.json:2: the array is never closed"},
		{"a,b\n1,2\n3,caf\xe9\n", "in.csv:3: byte 0xE9 is not UTF-8"},
		{"a\x00,\x00b\x00\n\x00", "in.csv:1: byte 0x00 is not UTF-8"},
		{"a,b\r\n\"x\r\ny\",2\r\n1,2,3\r\n", "in.csv:4: the row has 3 cells, but the header on line 1 has 2"},
		{"a,b\n1,2\n2 rows\n", "in.csv:3: the row has only 1 of the 2 cells"},
		{"a,b\n1,\"x\n2,y\n", "in.csv:2: a quote is never closed"},
		{"a,b\n1,\"x\n2,\"y\"\n", "in.csv:2: text follows a cell's closing quote"},
		{"a,b,a\n", `in.csv:1: columns 1 and 3 are both named "a"`},
		{"a,,c\n1,2,3\n", "in.csv:2: column 2 has a value, but no name"},
		{"a,b\nx,2\nTotal,2\n", "in.csv:3: this looks like a row of totals"},
		{"name\nSmith, John\nDoe, Jane\n", "in.csv:2: this row has 2 cells and line 1 has one"},
		{"All our hosts\n\nhost\na\n", "in.csv:1: this could be a title"},
		{"# Exported today\nhost\na\n", "in.csv:1: this could be a title"},
		{"r1,10.0.0.1\nr2,10.0.0.2\n", "in.csv:1: this is neither JSON nor a CSV header"},
		{"```csv\nhost\na\n```\n", "in.csv:1: this is not a header; remove the ```"},
		{strings.Repeat("a,", maxColumns+1), "in.csv:1: the row has more than"},
		{"web1\nweb2\n", "in.txt:1: this is neither JSON nor a CSV header"},
		{"PK", "in.xlsx:1: a workbook cannot be read"},
	} {
		name, _, _ := strings.Cut(c.want, ":")
		if _, err := readAll(strings.NewReader(c.text), name); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%.50q: got %v; want %s", c.text, err, c.want)
		}
	}
}

func TestFailedReadIsNotTheEnd(t *testing.T) {
	failure := errors.New("the disk is gone")
	for _, text := range []string{"{}\n{}\n", "1\n2\n34", "[1,2,34", "[1,2]", "a,b\n1,2\n3,4", "a,b\n1,2\n3,\"4"} {
		got, err := readAll(io.MultiReader(strings.NewReader(text), iotest.ErrReader(failure)), "-")
		if !errors.Is(err, failure) || strings.Contains(got, "4") {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}

func TestRecordsComeAsTheyArrive(t *testing.T) {
	for _, pieces := range [][]string{
		{"{\"a\":1}\n", "{\n\"a\":2\n}"},
		{`[{"a":1}`, `,{"a":2}`},
		{"a,b\n1,2\n", "3,\"4\"\r\n"},
		{"host\na\n", "b\n"},
	} {
		// A Next that waits for more than its record is a deadlock, which fails the test.
		synctest.Test(t, func(t *testing.T) {
			r, w := io.Pipe()
			reader := NewReader(r, "-")
			for _, piece := range pieces {
				go func() { _, _ = io.WriteString(w, piece) }()
				if _, err := reader.Next(); err != nil {
					t.Fatalf("%q: %v", piece, err)
				}
			}
		})
	}
}

// endless repeats its text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (n int, _ error) {
	for n < len(p) {
		copied := copy(p[n:], e.text[e.at:])
		n, e.at = n+copied, (e.at+copied)%len(e.text)
	}
	return n, nil
}

func repeating(first, rest string) io.Reader {
	return io.MultiReader(strings.NewReader(first), &endless{text: rest})
}

func TestRecordSizeIsLimited(t *testing.T) {
	largest := `"` + strings.Repeat("x", MaxRecordSize-2) + `"`
	if got, err := readAll(strings.NewReader("1\n"+largest+"\n2"), "-"); err != nil || len(got) != MaxRecordSize+4 {
		t.Errorf("the largest record gave %d bytes, %v", len(got), err)
	}
	for _, first := range []string{"{}\n{\"a\":\"", "a,b\n1,2\n1,\""} {
		if _, err := readAll(repeating(first, largest[1:100]), "-"); !errors.Is(err, errTooLarge) {
			t.Errorf("%q: got %v", first, err)
		}
	}
}

var streams = map[string][2]string{
	"lines": {"", `{"id":123456,"host":"r1.example.com","site":"Oslo"}` + "\n"},
	"array": {"[", `{"id":123456,"host":"r1.example.com","site":"Oslo"},`},
	"csv":   {"id,host,site\n", "123456,r1.example.com,Oslo\n"},
}

func TestMemoryDoesNotGrowWithTheFile(t *testing.T) {
	for about, stream := range streams {
		reader := NewReader(repeating(stream[0], stream[1]), "-")
		for range 50_000 {
			if _, err := reader.Next(); err != nil {
				t.Fatal(err)
			}
		}
		if held := cap(reader.src.buf); held > 4*readSize {
			t.Errorf("%s: the reader holds %d bytes", about, held)
		}
	}
}

func BenchmarkNext(b *testing.B) {
	for about, stream := range streams {
		b.Run(about, func(b *testing.B) {
			reader := NewReader(repeating(stream[0], stream[1]), "-")
			for b.Loop() {
				if _, err := reader.Next(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestReadOne(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"in.json", "\uFEFF[\r\n 1, 2\r\n]\r\n", "[1,2]"},
		{"-", ` "x" `, `"x"`},
		{"in.YML", "zip: 01234\nno: no\n", `{"no":"no","zip":"01234"}`},
		{"in.yaml", "a: 1\na: 2\n", `in.yaml:2: the key "a"`},
		{"in.yaml", "# nothing\n", "in.yaml:1: the file is empty"},
		{"in.json", "", "in.json:1: the file is empty"},
		{"in.json", "{}\n{}", "in.json:2: more follows"},
		{"in.json", "{\n'a':1}", "in.json:2: invalid JSON"},
		{"in.csv", clean, "in.csv:1: CSV holds an input in each row"},
	} {
		doc, err := ReadOne(strings.NewReader(c.text), c.name)
		var got []byte
		if err != nil {
			got = []byte(err.Error())
		} else {
			got, _ = doc.JSON(MaxRecordSize)
		}
		if !bytes.HasPrefix(got, []byte(c.want)) {
			t.Errorf("%q: got %s; want %s", c.text, got, c.want)
		}
	}
}

// Whatever the text, an input is valid JSON and an error starts with its place.
func FuzzReader(f *testing.F) {
	for _, c := range readable {
		f.Add(c.name, c.text)
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		for reader := NewReader(strings.NewReader(text), name); ; {
			doc, err := reader.Next()
			if err != nil {
				if !errors.Is(err, io.EOF) && !strings.HasPrefix(err.Error(), name+":") {
					t.Fatalf("no place in %v", err)
				}
				return
			}
			encoded, _ := doc.JSON(MaxRecordSize)
			if _, err := value.Parse(encoded); err != nil {
				t.Fatalf("%s: %v", encoded, err)
			}
		}
	})
}

func FuzzRowAgreesWithEncodingCSV(f *testing.F) {
	f.Add("a,\"b\"\n", ";")
	f.Add("", "24\" screen")
	f.Fuzz(func(t *testing.T, a, b string) {
		cells := []string{strings.TrimSpace(a), strings.TrimSpace(b)}
		if strings.Contains(a+b, "\r") {
			t.Skip("line breaks become \\n")
		}
		text := bytes.NewBufferString("\uFEFF")
		if err := csv.NewWriter(text).WriteAll([][]string{cells}); err != nil {
			t.Fatal(err)
		}
		var r row
		if err := newSource(text, "-").readRow(&r, ','); err != nil || len(r.ends) != 2 || string(r.cell(0)) != cells[0] || string(r.cell(1)) != cells[1] {
			t.Fatalf("%q became %q cut at %v, %v", cells, r.text, r.ends, err)
		}
	})
}
