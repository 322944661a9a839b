package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/config"
)

func workersCommand() *cobra.Command {
	cmd := remoteCommand(&cobra.Command{Use: "workers", Short: "Show and change the node's task rate limit and workers", Args: cobra.NoArgs}, showWorkers)
	cmd.AddCommand(
		remoteCommand(&cobra.Command{Use: "status", Short: "Show the workers and the task rate limit", Args: cobra.NoArgs}, showWorkers),
		setRateCommand(),
		toggleCommand("activate", "Start tasks again", true),
		toggleCommand("deactivate", "Let tasks in flight finish, and start no more; runs are still accepted", false),
	)
	return cmd
}

type workersReport struct {
	client.Workers
	client.RateLimit
}

func showWorkers(r *remote, _ []string) error {
	status, err := r.Status(r.ctx)
	if err != nil {
		return err
	}
	return show(r, workersReport{status.Workers, status.RateLimit}, nil, func(w workersReport) { table(r.out, workerRows(w.Workers, w.RateLimit)...) })
}

func workerRows(workers client.Workers, limit client.RateLimit) [][]string {
	rate, tasks, jobs := "none", "active", "accepting runs"
	if limit.RateLimit > 0 {
		rate = fmt.Sprintf("%d/%ds", limit.RateLimit, limit.RateLimitPeriod)
	}
	if !workers.TaskWorker.Running {
		tasks = "deactivated: runs wait"
	}
	if !workers.JobWorker.Running {
		jobs = "deactivated: new runs are refused"
	}
	return [][]string{{"Task rate limit", rate}, {"Threads", fmt.Sprint(limit.ThreadCount)}, {"Task worker", tasks}, {"Job worker", jobs}}
}

func setRateCommand() *cobra.Command {
	var rate string
	var threads int
	cmd := &cobra.Command{Use: "set", Short: "Change the task rate limit or the threads, until the next restart", Args: cobra.NoArgs, Example: "  weir workers set --rate 50/1s --threads 2"}
	cmd.Flags().StringVar(&rate, "rate", "", "the task rate limit, such as 100/1s; 0 turns it off")
	cmd.Flags().IntVar(&threads, "threads", 0, "threads that start tasks, 1 to 4")
	cmd.MarkFlagsOneRequired("rate", "threads")
	return remoteCommand(cmd, func(r *remote, _ []string) error {
		var change client.RateLimitChange
		if cmd.Flags().Changed("threads") {
			change.ThreadCount = &threads
		}
		if cmd.Flags().Changed("rate") {
			limit, period, err := config.ParseRate(rate)
			if err != nil {
				return usage("--rate: %w", err)
			}
			change.RateLimit, change.RateLimitPeriod = &limit, &period
		}
		if _, err := r.SetRateLimit(r.ctx, change); err != nil {
			return err
		}
		return showWorkers(r, nil)
	})
}

func toggleCommand(verb, short string, running bool) *cobra.Command {
	var jobs bool
	cmd := remoteCommand(&cobra.Command{Use: verb, Short: short, Args: cobra.NoArgs}, func(r *remote, _ []string) error {
		set := r.SetTaskWorker
		if jobs {
			set = r.SetJobWorker
		}
		if _, err := set(r.ctx, running); err != nil {
			return err
		}
		return showWorkers(r, nil)
	})
	cmd.Flags().BoolVar(&jobs, "jobs", false, verb+" the job worker instead, which accepts new runs")
	return cmd
}
