package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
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
		remoteCommand(&cobra.Command{Use: "drain", Short: "Pause, and wait until active work is done on all nodes", Args: cobra.NoArgs}, drain),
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
	for last, paused := "", false; ; {
		status, err := r.Status(r.ctx)
		if terminal {
			fmt.Fprint(os.Stderr, "\r\x1b[K")
		}
		if err != nil {
			return err
		}
		open := slices.DeleteFunc(slices.Clone(status.Nodes), func(n client.Node) bool { return slices.Contains(n.Throttle.Reasons, "manual") })
		if paused && len(open) == len(status.Nodes) {
			return errors.New("the pause was lifted before the work had drained")
		}
		if paused = paused || len(open) == 0; len(open) == 0 && *status.ActiveRuns == 0 {
			return show(r, status, nil, func(s *client.Status) {
				where := ""
				if len(s.Nodes) > 1 {
					where = fmt.Sprintf(" on any of the %d nodes", len(s.Nodes))
				}
				fmt.Fprintf(r.out, "Drained: no run is active%s. New work stays paused until `weir throttle restart`.\n", where)
			})
		}
		line := drainProgress(status) + r.limitsInTheWay()
		if len(open) > 0 {
			line = "Pausing: waiting to hear from " + printable(open[0].Name, "")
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

func drainProgress(status *client.Status) string {
	line := fmt.Sprintf("Draining: %s active runs", humanize.Comma(*status.ActiveRuns))
	if deferred := status.Delivery.Deferred; deferred > 0 {
		line += " and " + humanize.Comma(deferred) + " deferred events"
	}
	if at := status.Backlog.EmptyAt; at != nil {
		line += ", about " + max(time.Until(at.Time).Round(time.Second), time.Second).String() + " left"
	} else if !slices.ContainsFunc(status.Nodes, func(n client.Node) bool { return n.Workers.TaskWorker.Running }) {
		line += ", which wait for `weir workers activate`"
	}
	return line
}

// limitsInTheWay names the org's limits that tasks wait for, since their runs are on disk and not all counted.
func (r *remote) limitsInTheWay() (words string) {
	limits, err := r.Limits(r.ctx)
	if err != nil {
		return ""
	}
	for _, l := range limits.Items {
		if l.Waiting == 0 {
			continue
		}
		if words += fmt.Sprintf("; %s tasks wait for the limit %s", humanize.Comma(l.Waiting), l.Name); l.Paused || len(l.PausedKeys) > 0 {
			words += fmt.Sprintf(", which has a pause that `weir limits resume %s` lifts", l.Name)
		}
	}
	return words
}
