//go:build unix

package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// A block is fenced code in a page. CONTRIBUTING.md says what its attributes mean.
type block struct {
	line                    int
	language, title, notRun string
	text                    string
}

var (
	fence        = regexp.MustCompile("(?ms)^```(\\w*)([^\n]*)\n(.*?)^```$")
	localAddress = regexp.MustCompile(`(?:127\.0\.0\.1|localhost):\d{4,5}\b`)
	urlHost      = regexp.MustCompile(`(?m)^(?:.*\b(?:type|source|\$schema)"?:.*|.*?\b[a-z]+://(?:[^\s/@]*@)?([\w.-]+))`)
	startsServer = regexp.MustCompile(`(?m)^.*\bweir serve\b.*&\s*(?:#.*)?$`)
)

func blocksOf(page string) (blocks []block) {
	for _, at := range fence.FindAllStringSubmatchIndex(page, -1) {
		attribute := func(name string) string {
			_, rest, _ := strings.Cut(page[at[4]:at[5]], " "+name+`="`)
			text, _, _ := strings.Cut(rest, `"`)
			return text
		}
		blocks = append(blocks, block{1 + strings.Count(page[:at[0]], "\n"), page[at[2]:at[3]], attribute("title"), attribute("not-run"), page[at[6]:at[7]]})
	}
	return blocks
}

// prelude stands in for Go with what TestMain has built from the same sources,
// and for the moment that a person waits after starting a server.
const prelude = `set -eE
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
go() {
	case "$1 $2" in
	"run "*/cmd/weir) shift 2; weir "$@" ;;
	"install "*/cmd/weir | "run "*/mock) ;;
	*) echo "go $* is not run here; mark its block not-run" >&2; return 1 ;;
	esac
}
servers=0
listening() {
	servers=$((servers + 1))
	until [ "$(grep -c 'Listening on ' "$HOME/transcript")" -ge $servers ]; do kill -0 $!; sleep 0.02; done
}
`

// A reader follows one page, with free ports in place of those that it names.
type reader struct {
	*user
	addresses map[string]string
}

func (r *reader) relocate(text string) string {
	return localAddress.ReplaceAllStringFunc(text, func(address string) string {
		host, port, _ := strings.Cut(address, ":")
		if r.addresses[port] == "" {
			listener := must(net.Listen("tcp", "127.0.0.1:0"))(r.t)
			defer listener.Close()
			r.addresses[port] = fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
		}
		return host + ":" + r.addresses[port]
	})
}

func newReader(t *testing.T) *reader {
	d := newDemo(t)
	r := &reader{d.user, map[string]string{"8089": d.url[strings.LastIndexByte(d.url, ':')+1:]}}
	if _, err := os.Stat("../deploy"); err == nil {
		check(t, os.CopyFS(r.path("deploy"), os.DirFS("../deploy")))
	}
	for _, file := range must(filepath.Glob(r.path("examples/*/*.*")))(t) {
		name := must(filepath.Rel(r.home, file))(t)
		r.write(name, r.relocate(r.read(name)))
	}
	r.user = r.with("PATH="+binaries+":"+os.Getenv("PATH"), "WEIR_LISTEN="+r.relocate("127.0.0.1:3000"))
	return r
}

func (r *reader) script(folder string, blocks []block) string {
	var commands strings.Builder
	for _, b := range blocks {
		for _, match := range urlHost.FindAllStringSubmatch(b.text, -1) {
			if host := match[1]; host != "" && host != "127.0.0.1" && host != "localhost" {
				r.t.Fatalf("the block on line %d names the host %s; use the mock at 127.0.0.1:8089", b.line, host)
			}
		}
		if text := r.relocate(b.text); b.title != "" {
			fmt.Fprintf(&commands, "mkdir -p %q\ncat >%q <<'END OF BLOCK'\n%sEND OF BLOCK\n", filepath.Dir(b.title), b.title, text)
		} else {
			fmt.Fprintf(&commands, "echo '--- line %d'\n%s", b.line, startsServer.ReplaceAllString(text, "$0\nlistening"))
		}
	}
	setup := prelude + "cd " + folder + "\n"
	if !startsServer.MatchString(commands.String()) {
		setup += "weir serve &\nlistening\nexport WEIR_TOKEN=$(cat weir-data/admin.token)\n"
	}
	return setup + commands.String()
}

func (r *reader) follow(folder string, blocks []block) {
	transcript := must(os.OpenFile(r.path("transcript"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))(r.t)
	defer transcript.Close()
	p := &process{Cmd: exec.Command("bash", r.write("page.sh", r.script(folder, blocks))), t: r.t, done: make(chan struct{})}
	p.Dir, p.Env, p.Stdout, p.Stderr = r.home, r.env, transcript, transcript
	p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.start()
	defer func() {
		_ = syscall.Kill(-p.Process.Pid, syscall.SIGKILL) // what the page left in the background, if anything
		if text := r.read("transcript"); r.t.Failed() {
			r.t.Log(text[max(0, len(text)-3000):])
		}
	}()
	p.exits(0)
}

func TestManual(t *testing.T) {
	t.Parallel()
	for _, file := range slices.Concat(must(filepath.Glob("../*.md"))(t), must(filepath.Glob("../docs/*.md"))(t), []string{"../examples/README.md"}) {
		name := strings.TrimPrefix(file, "../")
		var blocks []block
		runs := false
		for _, b := range blocksOf(string(must(os.ReadFile(file))(t))) {
			switch {
			case b.notRun != "":
				t.Logf("%s:%d is not run: %s", name, b.line, b.notRun)
			case slices.Contains([]string{"bash", "shell"}, b.language):
				t.Errorf("%s:%d: open commands with ```sh, so that they are run", name, b.line)
			case b.language == "sh" || b.title != "":
				blocks, runs = append(blocks, b), runs || b.title == ""
			}
		}
		if runs {
			name = strings.TrimPrefix(name, "docs/")
			t.Run(strings.ReplaceAll(name, "/", "-"), func(t *testing.T) {
				t.Parallel()
				newReader(t).follow(filepath.Dir(name), blocks)
			})
		}
	}
}
