//go:build unix

package shell

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/internal/action/calltest"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
)

var runner = New()

func run(ctx context.Context, command string, p effect.Process) string {
	result := runner.Run(ctx, &effect.Shell{Command: command, Process: p}, calltest.Operator)
	if result.Fault != nil {
		return "fault: " + result.Fault.Detail
	}
	text, _ := result.Output.JSON(value.MaxSize)
	return string(text)
}

func TestArgumentsStayText(t *testing.T) {
	const (
		both     = `"[a  b][$(echo x); *]"`
		misplace = `fault: the command does not end in a program that could take the arguments; write "$@" where they go`
	)
	for command, want := range map[string]string{
		`printf '[%s]'`:                  both,
		"printf '[%s]' # a comment\r\n":  both,
		"true\nprintf \\\n'[%s]' 2>&1\n": both,
		`printf '[%s]' "$@"; true`:       both,
		`printf '[%s]' "$1" "${2}"`:      both,
		`A=1 printf '$1[%s]'`:            `"$1[a  b]$1[$(echo x); *]"`,
		`echo "it's $1"`:                 `"it's a  b"`,
		"cat <<END\n$1\nEND":             `"a  b"`,
		`true;`:                          misplace,
		`true |`:                         misplace,
		`true && A=1`:                    misplace,
		"true\n>/dev/null":               misplace,
		`echo >`:                         misplace,
		" # nothing\n":                   `fault: the command is empty`,
	} {
		if got := run(t.Context(), command, effect.Process{Args: []string{"a  b", "$(echo x); *"}}); got != want {
			t.Errorf("%q: got %s, want %s", command, got, want)
		}
	}
}

func TestResults(t *testing.T) {
	t.Setenv("SERVER_ONLY", "leaked")
	const fails = `echo out; echo err >&2; exit 3`
	for _, c := range []struct {
		command string
		process effect.Process
		want    string
	}{
		{`echo "$A:$SERVER_ONLY:$(cat)"`, effect.Process{Env: map[string]string{"A": "$b"}, Stdin: "in"}, `"$b::in"`},
		{`true`, effect.Process{Stdin: strings.Repeat("unread", 1<<20)}, `""`},
		{`echo err >&2`, effect.Process{Return: effect.Stderr}, `"err"`},
		{`echo out`, effect.Process{Return: effect.None}, `null`},
		{fails, effect.Process{}, `fault: the command exited with code 3: err`},
		{fails, effect.Process{Return: effect.Stderr}, `"err"`},
		{fails, effect.Process{Return: effect.Code}, `3`},
		{fails, effect.Process{Return: effect.All}, `{"code":3,"stderr":"err","stdout":"out"}`},
		{`kill -9 $$`, effect.Process{Return: effect.Code}, `137`},
		{`printf '%20000s\nlast\n' x >&2; false`, effect.Process{}, `fault: the command exited with code 1; its 20005 bytes of stderr are too many to quote, and return: all gives them as output`},
		{`true`, effect.Process{Env: map[string]string{"A=B": ""}}, `fault: "A=B" cannot name an environment variable; use letters, digits and _`},
		{`echo`, effect.Process{Args: []string{"\x00"}}, `fault: argument 1 has a NUL character, which only stdin can carry`},
	} {
		if got := run(t.Context(), c.command, c.process); got != c.want {
			t.Errorf("%s: got %.200s, want %s", c.command, got, c.want)
		}
	}
}

// The pipe ends only when the background job that holds it open has died.
func TestCancelKillsTheGroup(t *testing.T) {
	for _, command := range []string{`sleep 600 3>"$1" & wait`, `sleep 600 3>"$1" &`} {
		pipe := filepath.Join(t.TempDir(), "pipe")
		if err := syscall.Mkfifo(pipe, 0o600); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan string)
		go func() { result <- run(ctx, command, effect.Process{Args: []string{pipe}}) }()
		held, err := os.Open(pipe)
		cancel()
		if err != nil {
			t.Fatal(err)
		}
		if got := <-result; got != "fault: the command was stopped: context canceled" {
			t.Errorf("%s: %s", command, got)
		}
		_, _ = io.Copy(io.Discard, held)
		held.Close()
	}
}

func TestEndlessOutputStopsTheCommand(t *testing.T) {
	result := runner.Run(t.Context(), &effect.Shell{Command: "yes", Process: effect.Process{Return: effect.All}}, calltest.Operator)
	calltest.Fault(t, result, fault.Runtime, 413, "stdout is at least", "actionOutputSize limit of 15MiB")
}

func TestAnOrgWaitsForItsOwnCommandsOnly(t *testing.T) {
	for range maxRunning {
		seat, _ := runner.seats.Take(t.Context(), calltest.Operator.Party)
		defer runner.seats.Leave(seat)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if got := run(ctx, "true", effect.Process{}); got != "fault: the command was stopped: context deadline exceeded" {
		t.Error(got)
	}
	if got := calltest.Output(t, runner.Run(t.Context(), &effect.Shell{Command: "echo hi"}, calltest.Org(1))); got != "hi" {
		t.Error(got)
	}
}
