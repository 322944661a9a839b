package script

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	js "modernc.org/libquickjs"

	"github.com/weir/weir/internal/action/process"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
)

// A report is a kind of message from prelude.js.
type report int32

const (
	wroteStdout report = iota
	wroteStderr
	returned
	threw
	exited
)

// An outcome collects what one attempt reports.
type outcome struct {
	lines   int // of the code
	exit    process.Exit
	failure string
	// broke is a limit that was passed, which is a fault whatever the task returns.
	broke *fault.Fault
}

// record takes a report, and ends the script if that is its last. The text is
// in the VM's memory.
func (o *outcome) record(kind report, text []byte) {
	switch kind {
	case wroteStdout:
		o.write(&o.exit.Stdout, "stdout", text)
	case wroteStderr:
		o.write(&o.exit.Stderr, "stderr", text)
	case returned:
		o.keep(text)
	case threw:
		var thrown struct{ Message, Stack string }
		_ = json.Unmarshal(text, &thrown) // only a script that tampers with toJSON can break this
		o.threw(thrown.Message, thrown.Stack)
		panic(errDone)
	case exited:
		o.exit.Code, _ = strconv.Atoi(string(text))
		o.failure = fmt.Sprintf("%s exited with code %d", subject, o.exit.Code)
		panic(errDone)
	}
	if o.broke != nil {
		panic(errDone)
	}
}

func (o *outcome) write(stream *process.Stream, name string, text []byte) {
	if _, err := stream.Write(text); err != nil {
		o.broke = process.TooMuch(subject, name)
	}
}

func (o *outcome) keep(text []byte) {
	if len(text) > process.MaxOutput {
		o.broke = process.TooMuch(subject, "returned JSON")
		return
	}
	var err error
	if o.exit.Returned, err = value.Parse(bytes.Clone(text)); err != nil {
		o.broke = fault.Runtime.New("%s returned a value that cannot be stored: %v", subject, err)
	}
}

// threw ends the script as Node.js would: with the error on stderr, and code 1.
func (o *outcome) threw(message, stack string) {
	o.exit.Code, o.exit.Returned, o.failure = 1, nil, subject+" failed"
	place := ""
	if _, rest, ok := strings.Cut(stack, file+":"); ok {
		digits, _, _ := strings.Cut(rest, ":")
		if line, err := strconv.Atoi(digits); err == nil {
			place = fmt.Sprintf(" at line %d", min(line, o.lines))
		}
	}
	o.failure += place
	if message == "InternalError: stack overflow" {
		o.broke = fault.Runtime.New("%s went over its limit of about %d nested calls%s", subject, js.MaxStackSlots, place)
		return
	}
	o.write(&o.exit.Stderr, "stderr", []byte(message+"\n"))
}

func (o *outcome) result(mode effect.Return) effect.Result {
	if o.broke != nil {
		return effect.Result{Fault: o.broke}
	}
	return o.exit.Result(mode, o.failure)
}
