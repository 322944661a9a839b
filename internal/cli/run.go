package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/job"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/plan"
)

type localRun struct {
	cmd     *cobra.Command
	in      inputFlags
	secrets string
	limits  string
}

func runCommand() *cobra.Command {
	var r localRun
	r.cmd = &cobra.Command{
		Use: "run FILE [CHILD...]", Short: "Run a workflow here, with no server", Args: cobra.MinimumNArgs(1),
		Long: "Run the first file; further files are the workflows that it starts.\n" +
			"If the command is interrupted, even by kill -9, giving it again resumes it.",
		Example: "  weir run greet.yaml --input '{\"name\": \"world\"}'\n  weir run rollout.yaml --inputs devices.csv --rate 20/1s",
		RunE:    func(_ *cobra.Command, paths []string) error { return r.run(paths) },
	}
	r.in.add(r.cmd)
	addNodeFlags(r.cmd)
	r.cmd.Flags().String("data", "", "keep the state in this folder (default: the user's cache, until the command ends)")
	r.cmd.Flags().String("listen", "", "also serve the API here (default: a free local port, if the workflow waits for approvals or events)")
	r.cmd.Flags().StringVar(&r.secrets, "secrets", "", "a file of secrets: .env, .properties, YAML or JSON; WEIR_SECRET_NAME sets one too")
	r.cmd.Flags().StringVar(&r.limits, "limits", "", limitsFlagHelp)
	return r.cmd
}

func (r *localRun) run(paths []string) error {
	settings, err := loadSettings(r.cmd)
	if err != nil {
		return err
	}
	if !settings.TaskWorkerEnabled || !settings.JobWorkerEnabled {
		return usage("with task_worker_enabled or job_worker_enabled false, `weir run` would never finish")
	}
	definitions, err := compileFiles(r.cmd.ErrOrStderr(), plan.Standard, paths)
	if err != nil {
		return err
	}
	spec := job.Spec{Settings: settings, Log: newLog(r.cmd, settings, runLogLevel(settings))}
	if spec.Limits, err = r.readLimits(definitions); err != nil {
		return err
	}
	if spec.Secrets, err = lendSecrets(r.secrets, definitions); err != nil {
		return err
	}
	if spec.Inputs, err = r.in.open(); err != nil {
		return err
	}
	defer spec.Inputs.Close()
	if err := r.in.checkNames(spec.Inputs, definitions[0].Definition); err != nil {
		return err
	}
	for _, d := range definitions {
		spec.Sources = append(spec.Sources, d.source)
	}
	if r.cmd.Flags().Changed("data") {
		spec.Data = settings.Data
	}
	listener, err := r.listen(settings, spec.Log, definitions)
	if err != nil {
		return err
	}
	j, err := job.Open(r.cmd.Context(), spec)
	if errors.Is(err, node.ErrInUse) {
		return usage("%w", err)
	} else if err != nil {
		return err
	}
	return r.see(j, listener)
}

func (r *localRun) readLimits(definitions []definition) (map[string]flow.Limit, error) {
	b := readBundle(r.cmd.ErrOrStderr(), nil)
	if b.readLimitsFile(r.limits); len(b.failed) > 0 {
		return nil, errReported
	}
	_, err := checkLimits(b.report, definitions, b.Limits, declareInFile)
	return b.Limits, err
}

// runLogLevel keeps a plain `weir run` quiet.
func runLogLevel(settings *config.Settings) slog.Level {
	if settings.RateLimit == 0 && settings.LogLevel == slog.LevelInfo {
		return slog.LevelWarn
	}
	return settings.LogLevel
}

// listen opens the API where it is asked for, or where a run may need an answer.
func (r *localRun) listen(settings *config.Settings, log *slog.Logger, definitions []definition) (net.Listener, error) {
	if r.cmd.Flags().Changed("listen") {
		return listenAsConfigured(settings, log)
	}
	for _, d := range definitions {
		for _, task := range d.Tasks {
			if slices.Contains([]string{"listen", "call.approval"}, task.Kind) {
				return listen("127.0.0.1:0")
			}
		}
	}
	return nil, nil
}

// see sees a job through, and prints its results.
func (r *localRun) see(j *job.Job, listener net.Listener) error {
	out, report := r.cmd.OutOrStdout(), r.cmd.ErrOrStderr()
	if j.Resumed {
		fmt.Fprintf(report, "Resuming the interrupted command: %d of %d accepted runs had ended, and nothing finished is repeated.\n", j.EndedBefore, j.AcceptedBefore)
	}
	var only *client.Run
	results := newResults(out)
	err := operate(r.cmd.Context(), j.Node, j.Folder, listener, func(ctx context.Context) error {
		if listener != nil {
			fmt.Fprintf(report, "The API is at %s. To answer approvals or send events, use `weir approvals` or `weir events` with --data %s\n", localURL(listener), j.Folder.Path)
		}
		if r.in.many == "" {
			return j.Run(ctx, func(runs []*client.Run) error { only = runs[0]; return nil })
		}
		meter := startProgress(report, j)
		defer meter.stop()
		return j.Run(ctx, func(runs []*client.Run) error { return meter.around(func() error { return results.print(runs) }) })
	})
	if err = errors.Join(err, j.Leave(err == nil)); r.cmd.Context().Err() != nil && err != nil {
		return &exitError{exitInterrupted, errors.New("interrupted; give the same command again to resume")}
	}
	switch {
	case err != nil:
		return err
	case only != nil:
		return printOutput(out, only)
	case results.total == 0:
		fmt.Fprintln(report, "There are no inputs, so nothing ran.")
	}
	return results.verdict()
}
