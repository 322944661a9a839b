// Package cli is the weir command. Results go to stdout, and progress and logs to stderr.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/version"
)

// The exit codes.
const (
	exitFailed      = 1 // a faulted run, an invalid file or a refusal
	exitUsage       = 2 // wrong usage or configuration
	exitInterrupted = 130
)

// An exitError chooses the exit code. Without a cause, all has been said.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string { return fmt.Sprint(e.cause) }

var errReported = &exitError{code: exitFailed}

func usage(format string, args ...any) error {
	return &exitError{exitUsage, fmt.Errorf(format, args...)}
}

// Main runs the command and returns its exit code.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once, which loses nothing

	// An error before a command's own work begins is one of usage.
	code := exitUsage
	root := &cobra.Command{
		Use: "weir", Short: "Weir runs durable workflows, and keeps every limit exactly.", Version: version.String(),
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			if err == nil {
				code = exitFailed
			}
			return err
		},
	}
	root.AddCommand(
		runCommand(),
		validateCommand(),
		serveCommand(),
		demoCommand(),
		simulateCommand(),
		applyCommand(),
		workflowsCommand(),
		startCommand(),
		runsCommand(),
		approvalsCommand(),
		statusCommand(),
		usageCommand(),
		workersCommand(),
		throttleCommand(),
		limitsCommand(),
		configCommand(),
		versionCommand(),
		consoleCommand(),
	)
	root.AddCommand(directoryCommands()...)
	root.AddCommand(storeCommands()...)
	root.AddCommand(triggerCommands()...)
	addCompletions(root)
	root.SetArgs(args)
	root.SetOut(os.Stdout)
	cmd, err := root.ExecuteContextC(ctx)
	if exit, ok := errors.AsType[*exitError](err); ok {
		code, err = exit.code, exit.cause
	} else if err == nil {
		return 0
	} else if code == exitUsage {
		err = fmt.Errorf("%w\nSee `%s --help`", err, cmd.CommandPath())
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return exitInterrupted
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "weir:", printable(err.Error(), "\n"))
	}
	return code
}
