// Package proc starts the programs under test and reads what they use.
package proc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// A Process is a server that the benchmark started.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Command is a program with env added to the benchmark's own environment. It
// cannot outlive the benchmark.
func Command(ctx context.Context, env []string, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// Start runs cmd in dir, logging to a file there, and returns once ready succeeds.
func Start(ctx context.Context, cmd *exec.Cmd, dir string, ready func(context.Context) error) (*Process, error) {
	log, err := os.CreateTemp(dir, filepath.Base(cmd.Path)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	if err := p.await(ctx, ready); err != nil {
		p.Kill()
		return nil, fmt.Errorf("%s did not come up: %w; its log is %s", filepath.Base(cmd.Path), err, p.log)
	}
	return p, nil
}

func (p *Process) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil || ctx.Err() != nil {
			return err
		}
		select {
		case <-p.exited:
			return fmt.Errorf("it ended with %s", p.cmd.ProcessState)
		case <-time.After(5 * time.Millisecond): // short, because boots are timed
		}
	}
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Ended says how the process ended, if it has or does so within the grace.
func (p *Process) Ended(grace time.Duration) (how string, ended bool) {
	select {
	case <-p.exited:
		return p.cmd.ProcessState.String(), true
	case <-time.After(grace):
		return "", false
	}
}

// Kill ends the process with SIGKILL and waits for it. It may be called again.
func (p *Process) Kill() { p.End(syscall.SIGKILL) }

// End does the same with a signal that the process ends on.
func (p *Process) End(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal)
	<-p.exited
}
