package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

func throttleCommand() *cobra.Command {
	cmd := remoteCommand(&cobra.Command{Use: "throttle", Short: "Show the throttles; pause, drain and restart new work", Args: cobra.NoArgs}, showThrottle)
	cmd.AddCommand(
		remoteCommand(&cobra.Command{Use: "status", Short: "Show the throttles", Args: cobra.NoArgs}, showThrottle),
		pauseCommand(&cobra.Command{Use: "pause", Short: "Refuse all new work until it is restarted; accepted work goes on"}, true),
		pauseCommand(&cobra.Command{Use: "restart", Aliases: []string{"resume"}, Short: "Take new work again, after a pause or a throttled boot"}, false),
		remoteCommand(&cobra.Command{Use: "drain", Short: "Pause, and wait until active work is done", Args: cobra.NoArgs}, drain),
		deliveryCommand(),
	)
	return cmd
}

func showThrottle(r *remote, _ []string) error {
	status, err := r.Status(r.ctx)
	return show(r, status, err, func(s *client.Status) {
		r.printThrottle(&s.Throttle)
		r.printDelivery(&s.Delivery)
	})
}

func (r *remote) printThrottle(throttle *client.Throttle) {
	if !throttle.Engaged {
		fmt.Fprintln(r.out, "The system throttle is released: new work is accepted.")
	}
	for _, line := range throttleInWords(throttle) {
		fmt.Fprintln(r.out, printable(line, ""))
	}
}

func pauseCommand(cmd *cobra.Command, paused bool) *cobra.Command {
	cmd.Args = cobra.NoArgs
	return remoteCommand(cmd, func(r *remote, _ []string) error {
		throttle, err := r.SetPaused(r.ctx, paused)
		return show(r, throttle, err, r.printThrottle)
	})
}

func drain(r *remote, _ []string) error {
	if _, err := r.SetPaused(r.ctx, true); err != nil {
		return err
	}
	terminal, every := isTerminal(os.Stderr), 200*time.Millisecond
	for last := ""; ; {
		status, err := r.Status(r.ctx)
		if terminal {
			fmt.Fprint(os.Stderr, "\r\x1b[K")
		}
		if err != nil || *status.ActiveRuns == 0 {
			return show(r, status, err, func(s *client.Status) {
				where := ""
				if len(s.Nodes) > 1 {
					where = " on this node; give each of the others this command too, with --url"
				}
				fmt.Fprintf(r.out, "Drained: no run is active%s. New work stays paused until `weir throttle restart`.\n", where)
			})
		}
		line := fmt.Sprintf("Draining: %s active runs", humanize.Comma(*status.ActiveRuns))
		if deferred := status.Delivery.Deferred; deferred > 0 {
			line += " and " + humanize.Comma(deferred) + " deferred events"
		}
		if at := status.Backlog.EmptyAt; at != nil {
			line += ", about " + max(time.Until(at.Time).Round(time.Second), time.Second).String() + " left"
		} else if !status.Workers.TaskWorker.Running {
			line += ", which wait for `weir workers activate`"
		}
		if terminal {
			fmt.Fprint(os.Stderr, line)
		} else if line != last {
			fmt.Fprintln(os.Stderr, line)
			last, every = line, time.Second
		}
		select {
		case <-time.After(every):
		case <-r.ctx.Done():
			return r.ctx.Err()
		}
	}
}
