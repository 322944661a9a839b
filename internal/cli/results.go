package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/weir/weir/client"
)

// printOutput prints one run's output, or returns why it has none.
func printOutput(w io.Writer, run *client.Run) error {
	switch run.Status {
	case client.Completed:
		return writeJSON(w, run.Output)
	case client.Faulted:
		return fmt.Errorf("the run faulted at %s", spellFault(run.Error))
	}
	return fmt.Errorf("the run was %s: %s", run.Status, ending(run))
}

func spellFault(f *client.Fault) string {
	text := fmt.Sprintf("%s: %s", f.Instance, cmp.Or(f.Title, "error"))
	if f.Detail != "" {
		text += ": " + f.Detail
	}
	return fmt.Sprintf("%s (status %d, type %s)", text, f.Status, f.Type)
}

// results prints one line for each run of a file of inputs.
type results struct {
	out           *bufio.Writer
	lines         *json.Encoder
	total, failed int
}

type resultLine struct {
	Status string          `json:"status"`
	Output json.RawMessage `json:"output"`
	Error  *client.Fault   `json:"error"`
	Reason string          `json:"reason,omitempty"`
}

func newResults(w io.Writer) *results {
	r := &results{out: bufio.NewWriterSize(w, 64<<10)}
	r.lines = json.NewEncoder(r.out)
	r.lines.SetEscapeHTML(false)
	return r
}

func (r *results) print(runs []*client.Run) error {
	for _, run := range runs {
		// A run that gave way to another has ended as its workflow intends.
		if r.total++; run.Status != client.Completed && run.InFavourOf == "" {
			r.failed++
		}
		if err := r.lines.Encode(resultLine{run.Status, run.Output, run.Error, run.Reason}); err != nil {
			return err
		}
	}
	return r.out.Flush()
}

func (r *results) verdict() error {
	if r.failed > 0 {
		return fmt.Errorf("%d of %d runs did not complete", r.failed, r.total)
	}
	return nil
}
