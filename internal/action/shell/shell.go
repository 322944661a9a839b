// Package shell runs the command of a run.shell task.
package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/action/process"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fair"
	"github.com/weir/weir/internal/fault"
)

const (
	subject = "the command"
	// maxRunning bounds the threads and file descriptors that commands take.
	maxRunning = 64
	// spare more may run, for orgs that have none running. Commands have no
	// default timeout, so one org could hold all the others for good.
	spare = 16
	// lingering is how long a background job may keep the output open after the
	// shell has exited.
	lingering = time.Second
)

// A Runner is safe for concurrent use. One serves a whole process.
type Runner struct{ seats *fair.Seats }

// New returns a Runner with no command running.
func New() *Runner { return &Runner{fair.NewSeats(maxRunning, spare)} }

// Run runs the command with sh, once it is its org's turn. The end of ctx kills
// it and all that it started.
func (r *Runner) Run(ctx context.Context, request *effect.Shell, terms effect.Terms) effect.Result {
	if f := process.CheckInput(subject, &request.Process, 0, outcome.Input(terms)); f != nil {
		return effect.Result{Fault: f}
	}
	line, err := withArguments(request.Command, len(request.Args) > 0)
	if err == nil {
		err = checkData(&request.Process)
	}
	if err != nil {
		return effect.Result{Fault: fault.Configuration.New("%v", err)}
	}
	seat, err := r.seats.Take(ctx, terms.Party)
	if err != nil {
		return effect.Result{Fault: process.Stopped(ctx, subject)}
	}
	defer r.seats.Leave(seat)

	work, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	exit := process.NewExit(subject, outcome.Output(terms))
	cmd := exec.CommandContext(work, interpreter, append([]string{"-c", line, "sh"}, request.Args...)...)
	cmd.Env = baseEnvironment()
	for _, name := range slices.Sorted(maps.Keys(request.Env)) {
		cmd.Env = append(cmd.Env, name+"="+request.Env[name])
	}
	cmd.Stdin = strings.NewReader(request.Stdin)
	cmd.Stdout = &capped{&exit.Stdout, stop}
	cmd.Stderr = &capped{&exit.Stderr, stop}
	cmd.WaitDelay = lingering
	err = runGroup(work, cmd)

	switch overflow, full := errors.AsType[*fault.Fault](context.Cause(work)); {
	case ctx.Err() != nil:
		return effect.Result{Fault: process.Stopped(ctx, subject)}
	case full:
		return effect.Result{Fault: overflow}
	case cmd.ProcessState == nil:
		return effect.Result{Fault: fault.Runtime.New("%s could not start: %v", subject, err)}
	}
	exit.Code = exitCode(cmd.ProcessState)
	return exit.Result(request.Return, fmt.Sprintf("%s exited with code %d", subject, exit.Code))
}

// runGroup kills the group a second time, because exec stops watching ctx when the
// shell exits, which its children may outlive.
func runGroup(ctx context.Context, cmd *exec.Cmd) error {
	ownGroup(cmd)
	cmd.Cancel = func() error { return killGroup(cmd.Process) }
	err := cmd.Run()
	if cmd.Process != nil && ctx.Err() != nil {
		_ = killGroup(cmd.Process) // it fails if none of them is left
	}
	return err
}

func checkData(p *effect.Process) error {
	for name, text := range p.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return fmt.Errorf("%q cannot name an environment variable; use letters, digits and _", name)
		}
		if strings.ContainsRune(text, 0) {
			return fmt.Errorf("the environment variable %s has a NUL character, which only stdin can carry", name)
		}
	}
	if i := slices.IndexFunc(p.Args, func(arg string) bool { return strings.ContainsRune(arg, 0) }); i >= 0 {
		return fmt.Errorf("argument %d has a NUL character, which only stdin can carry", i+1)
	}
	return nil
}

// capped stops the command when its stream is full.
type capped struct {
	stream *process.Stream
	stop   context.CancelCauseFunc
}

func (c *capped) Write(p []byte) (int, error) {
	if f := c.stream.Add(p); f != nil {
		c.stop(f)
		return 0, f
	}
	return len(p), nil
}
