package e2e

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// terminal opens a pseudo-terminal, and returns it with what appears on it.
func terminal(t *testing.T) (*os.File, *transcript) {
	master := must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))(t)
	t.Cleanup(func() { master.Close() })
	check(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number := must(unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN))(t)
	tty := must(os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0))(t)
	t.Cleanup(func() { tty.Close() })
	screen := new(transcript)
	go func() { _, _ = io.Copy(screen, master) }() // it ends with an error when the terminal closes
	return tty, screen
}

func TestRunShowsProgressOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	args := []string{"run", u.define("double", double), "--inputs", u.write("inputs.jsonl", jsonLines(numbered(60))), "--rate", "30/1s"}
	piped := u.launch(args...)
	tty, screen := terminal(t)
	shown := u.command("weir", args...)
	shown.Stderr = tty
	shown.start().exits(0)

	waitFor(t, "the summary", func() bool { return strings.Contains(screen.String(), "60 runs ended in") })
	if !regexp.MustCompile(`\d+/60 runs +[\d.]+ tasks/s +\d+s left`).MatchString(screen.String()) {
		t.Errorf("the terminal never showed progress, rate and time left: %q", screen)
	}
	if report := piped.exits(0).stderr.String(); strings.ContainsAny(report, "\r\x1b") || strings.Contains(report, "tasks/s") {
		t.Errorf("progress went to a pipe: %q", report)
	}
	equal(t, "the results", shown.stdout.String(), piped.stdout.String())
	equal(t, "lines", len(outputs(t, shown.stdout.String())), 60)
}
