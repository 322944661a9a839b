// Package postgres runs a throwaway PostgreSQL server with its default settings, fsync included.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/web"
)

// Nobody is the user and group of the server when root runs the benchmark, since PostgreSQL must not be root.
const Nobody = 65534

// Programs returns the folder of the server's programs: on the PATH, or the newest where Debian puts them.
func Programs() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb), nil
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is valid
	if len(found) == 0 {
		return "", errors.New("PostgreSQL's initdb is not on the PATH; install it, or leave postgres out of -workloads")
	}
	return filepath.Dir(found[len(found)-1]), nil
}

// A Server listens on loopback, and trusts whoever connects.
type Server struct {
	process *proc.Process
	address string
}

// Start makes a server in dir. User is the id of whoever started the benchmark,
// which in the benchmark's user namespace appears as root.
func Start(ctx context.Context, dir string, user int) (*Server, error) {
	programs, err := Programs()
	if err != nil {
		return nil, err
	}
	var reserved web.Server
	if err := web.Reserve(&reserved); err != nil {
		return nil, err
	}
	if user == 0 {
		if err := os.Chown(dir, Nobody, Nobody); err != nil {
			return nil, err
		}
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := proc.Command(ctx, nil, filepath.Join(programs, name), append(args, "-D", filepath.Join(dir, "data"))...)
		cmd.Dir = dir
		unprivileged(cmd.SysProcAttr, user)
		return cmd
	}
	if out, err := command("initdb", "--username=bench", "--auth=trust", "--encoding=UTF8", "--no-locale").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w: %.500s", err, out)
	}
	s := &Server{address: reserved.Address}
	host, port, _ := net.SplitHostPort(s.address)
	s.process, err = proc.Start(ctx, command("postgres", "-h", host, "-p", port, "-k", ""), dir, func(ctx context.Context) error { return s.exec(ctx) })
	return s, err
}

func unprivileged(attr *syscall.SysProcAttr, user int) {
	switch {
	case user == 0:
		attr.Credential = &syscall.Credential{Uid: Nobody, Gid: Nobody}
	case os.Getuid() == 0: // a namespace inside the benchmark's gives the user's real id back
		attr.Cloneflags = syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: user, Size: 1}}
		attr.GidMappings = attr.UidMappings
	}
}

func (s *Server) url(database string) string {
	return "postgres://bench@" + s.address + "/" + database + "?sslmode=disable"
}

func (s *Server) exec(ctx context.Context, statements ...string) error {
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Fresh returns the URL of an empty database, in place of the last. The
// checkpoint keeps a trial from paying for the pages of the one before.
func (s *Server) Fresh(ctx context.Context) (string, error) {
	return s.url("trial"), s.exec(ctx, "DROP DATABASE IF EXISTS trial WITH (FORCE)", "CREATE DATABASE trial", "CHECKPOINT")
}

// Stop is an immediate shutdown, which unlike a kill gives the shared memory back.
func (s *Server) Stop() { s.process.End(syscall.SIGQUIT) }
