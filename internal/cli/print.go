package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/term"

	"github.com/weir/weir/client"
)

// show prints a result: as JSON with --json, and otherwise through human. It
// passes on the error of the call that made the result.
func show[T any](r *remote, result T, err error, human func(T)) error {
	if err != nil {
		return err
	}
	if r.json {
		return writeJSON(r.out, result)
	}
	human(result)
	return nil
}

// writeJSON indents for a terminal, and writes one line otherwise.
func writeJSON[T any](w io.Writer, v T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if isTerminal(w) {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(v)
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// table prints rows in aligned columns.
func table(w io.Writer, rows ...[]string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printable(cell, "")
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	columns.Flush()
	// Empty cells go only now, since a row without them would end the columns of all the others.
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
}

// list prints a table of items under a header, or says that there are none.
func list[T any](r *remote, items []T, none string, header []string, row func(T) []string) {
	if len(items) == 0 {
		fmt.Fprintln(r.out, none)
		return
	}
	rows := [][]string{header}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	table(r.out, rows...)
}

// printable keeps users' text from steering the terminal. The control
// characters in keep pass.
func printable(text, keep string) string {
	return strings.Map(func(r rune) rune {
		if (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(keep, r) {
			return ' '
		}
		return r
	}, text)
}

func clock(t *client.Time) string {
	if t == nil {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// span spells a length of time to about three figures.
func span(d time.Duration) string {
	for _, step := range []time.Duration{time.Second, time.Millisecond, time.Microsecond} {
		if d >= 10*step {
			return d.Round(step).String()
		} else if d >= step {
			return d.Round(step / 10).String()
		}
	}
	return "0s"
}

func shorten(text string, most int) string {
	if runes := []rune(text[:min(len(text), 4*most+4)]); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// showOutcome says what became of something, where the server's reply has no more to show.
func (r *remote) showOutcome(subject string, outcome client.Outcome, err error) error {
	return show(r, map[string]client.Outcome{"outcome": outcome}, err, func(map[string]client.Outcome) { r.printOutcome(subject, outcome) })
}

func (r *remote) printOutcome(subject string, outcome client.Outcome) {
	fmt.Fprintln(r.out, printable(subject, ""), outcome)
}

// printFilled prints the rows that have a value.
func (r *remote) printFilled(rows ...[]string) {
	var filled [][]string
	for _, row := range rows {
		if row[1] != "" {
			filled = append(filled, row)
		}
	}
	table(r.out, filled...)
}

func failure(f *client.Failure) string {
	if f == nil {
		return ""
	}
	return clock(&f.At) + " " + f.Message
}
