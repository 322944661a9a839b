package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A user has a home folder and an environment that no other test sees.
type user struct {
	t    *testing.T
	home string
	env  []string
}

func newUser(t *testing.T) *user {
	readSources()
	home := t.TempDir()
	return &user{t, home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}}
}

// with returns the same user with more in the environment.
func (u *user) with(env ...string) *user {
	return &user{u.t, u.home, slices.Concat(u.env, env)}
}

func (u *user) path(name string) string { return filepath.Join(u.home, name) }

// write saves a file, and returns its name.
func (u *user) write(name, text string) string {
	u.t.Helper()
	check(u.t, os.MkdirAll(filepath.Dir(u.path(name)), 0o700))
	check(u.t, os.WriteFile(u.path(name), []byte(text), 0o600))
	return name
}

func (u *user) read(name string) string {
	u.t.Helper()
	return string(must(os.ReadFile(u.path(name)))(u.t))
}

// define saves the workflow test/NAME, and returns the file's name.
func (u *user) define(name, body string) string { return u.write(name+".yaml", workflow(name, body)) }

// weir runs a command that must succeed, and returns its standard output.
func (u *user) weir(args ...string) string {
	u.t.Helper()
	return u.launch(args...).exits(0).stdout.String()
}

// fails runs a command that must end with a code, and returns its standard error.
func (u *user) fails(code int, args ...string) string {
	u.t.Helper()
	return u.launch(args...).exits(code).stderr.String()
}

func (u *user) launch(args ...string) *process { return u.command("weir", args...).start() }

// pipe launches a command with text on a pipe to its standard input.
func (u *user) pipe(text string, args ...string) *process {
	p := u.command("weir", args...)
	p.Stdin = strings.NewReader(text)
	return p.start()
}

func (u *user) command(binary string, args ...string) *process {
	p := &process{Cmd: exec.Command(filepath.Join(binaries, binary), args...), t: u.t, done: make(chan struct{})}
	p.Dir, p.Env, p.Stdout, p.Stderr = u.home, u.env, &p.stdout, &p.stderr
	return p
}

// A process is killed when its test ends, if it has not ended by then.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr transcript
	done           chan struct{}
}

func (p *process) start() *process {
	p.t.Helper()
	check(p.t, p.Start())
	go func() {
		_ = p.Wait() // exits reads the outcome
		close(p.done)
	}()
	p.t.Cleanup(p.kill)
	return p
}

// kill is kill -9.
func (p *process) kill() {
	_ = p.Process.Kill() // it may have ended
	<-p.done
}

func (p *process) exits(code int) *process {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.t.Fatalf("%v did not end:\n%.4000s", p.Args[1:], &p.stderr)
	}
	if got := p.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("%.300q ended with %d, want %d:\n%.2000s\n%.4000s", p.Args[1:], got, code, &p.stdout, &p.stderr)
	}
	return p
}

// says waits for a text on standard error, and returns the word after it.
func (p *process) says(text string) string {
	p.t.Helper()
	var rest string
	waitFor(p.t, "the message "+text, func() (found bool) {
		ended := p.ended()
		if _, rest, found = strings.Cut(p.stderr.String(), text); !found && ended {
			p.t.Fatalf("%v ended without saying %q:\n%.4000s", p.Args[1:], text, &p.stderr)
		}
		return strings.Contains(rest, "\n")
	})
	return rest[:strings.IndexAny(rest, " \"\n")]
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// A transcript can be read while a process writes to it.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *transcript) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(data)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}
