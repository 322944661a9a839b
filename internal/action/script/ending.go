package script

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	js "modernc.org/libquickjs"

	"github.com/weir/weir/internal/action/outcome"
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

// An ending collects what one attempt reports.
type ending struct {
	limit   outcome.Limit
	lines   int // of the code
	exit    process.Exit
	failure string
	// broke is a limit that was passed, which is a fault whatever the task returns.
	broke *fault.Fault
}

// record takes a report, and ends the script if that is its last. The text is
// in the VM's memory.
func (e *ending) record(kind report, text []byte) {
	switch kind {
	case wroteStdout:
		e.broke = e.exit.Stdout.Add(text)
	case wroteStderr:
		e.broke = e.exit.Stderr.Add(text)
	case returned:
		e.keep(text)
	case threw:
		var thrown struct{ Message, Stack string }
		_ = json.Unmarshal(text, &thrown) // only a script that tampers with toJSON can break this
		e.threw(thrown.Message, thrown.Stack)
		panic(errDone)
	case exited:
		e.exit.Code, _ = strconv.Atoi(string(text))
		e.failure = fmt.Sprintf("%s exited with code %d", subject, e.exit.Code)
		panic(errDone)
	}
	if e.broke != nil {
		panic(errDone)
	}
}

func (e *ending) keep(text []byte) {
	if len(text) > e.limit.Bytes {
		e.broke = e.limit.Exceeded(subject+"'s returned JSON", int64(len(text)))
		return
	}
	var err error
	if e.exit.Returned, err = value.Parse(bytes.Clone(text)); err != nil {
		e.broke = fault.Runtime.New("%s returned a value that cannot be stored: %v", subject, err)
	}
}

// threw ends the script as Node.js would: with the error on stderr, and code 1.
func (e *ending) threw(message, stack string) {
	e.exit.Code, e.exit.Returned, e.failure = 1, nil, subject+" failed"
	place := ""
	if _, rest, ok := strings.Cut(stack, file+":"); ok {
		digits, _, _ := strings.Cut(rest, ":")
		if line, err := strconv.Atoi(digits); err == nil {
			place = fmt.Sprintf(" at line %d", min(line, e.lines))
		}
	}
	e.failure += place
	if message == "InternalError: stack overflow" {
		e.broke = fault.Runtime.New("%s went over its limit of about %d nested calls%s", subject, js.MaxStackSlots, place)
		return
	}
	e.exit.Reason = message
	e.broke = e.exit.Stderr.Add([]byte(message + "\n"))
}

func (e *ending) result(mode effect.Return) effect.Result {
	if e.broke != nil {
		return effect.Result{Fault: e.broke}
	}
	return e.exit.Result(mode, e.failure)
}
