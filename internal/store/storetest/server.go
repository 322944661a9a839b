package storetest

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weir/weir/internal/shared"
)

// A Server is a throwaway PostgreSQL on a Unix socket. It goes, with its files,
// when the process that started it ends, however that ends.
type Server struct {
	programs, folder string
	leash            io.Closer
	keeper           *exec.Cmd
}

// NewServer starts a server that a test has to itself, to stop and start.
func NewServer(t testing.TB) *Server {
	t.Helper()
	s, err := startServer()
	if err != nil {
		shared.Unavailable(t, err.Error())
	}
	t.Cleanup(func() {
		s.leash.Close()
		_ = s.keeper.Wait() // it has nothing to report
	})
	return s
}

func startServer() (*Server, error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_ctl")
	if path, err := exec.LookPath("pg_ctl"); err == nil {
		found = append(found, path)
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("PostgreSQL is not installed; install it, or set %s", urlVariable)
	}
	// Not under TMPDIR, which may be too long for a socket's name, or closed to the server's user.
	folder, err := os.MkdirTemp("/tmp", "weir-postgres")
	if err != nil {
		return nil, err
	}
	s := &Server{programs: filepath.Dir(found[len(found)-1]), folder: folder}
	if os.Geteuid() == 0 {
		if err := run(exec.CommandContext(context.Background(), "chown", "nobody", folder)); err != nil {
			return nil, err
		}
	}
	s.keeper = s.command("/bin/sh", "-c", `trap "" INT TERM HUP; read line; "$0/pg_ctl" stop -D "$1/data" -m immediate; rm -rf "$1"`, s.programs, folder)
	if s.leash, err = s.keeper.StdinPipe(); err != nil {
		return nil, err
	}
	if err := s.keeper.Start(); err != nil {
		return nil, err
	}
	if err := run(s.command(s.programs+"/initdb", "-D", "data", "-U", "weir", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")); err != nil {
		return nil, err
	}
	return s, s.Start()
}

// command runs as another user for root, whom PostgreSQL refuses.
func (s *Server) command(words ...string) *exec.Cmd {
	if os.Geteuid() == 0 {
		words = slices.Concat([]string{"setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups"}, words)
	}
	cmd := exec.CommandContext(context.Background(), words[0], words[1:]...)
	cmd.Dir = s.folder
	return cmd
}

func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w: %s", cmd.Args, err, out)
	}
	return nil
}

// Start starts a server that was stopped.
func (s *Server) Start() error {
	return run(s.command(s.programs+"/pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o",
		"-c listen_addresses= -c fsync=off -c full_page_writes=off -c max_connections=400 -k "+s.folder))
}

// Crash stops the server as a power cut would.
func (s *Server) Crash() error {
	return run(s.command(s.programs+"/pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate"))
}

// URL is that of the server's first database.
func (s *Server) URL() string { return "postgres://weir@/postgres?host=" + url.QueryEscape(s.folder) }
