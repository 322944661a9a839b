package cli

import (
	"fmt"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

func deliveryCommand() *cobra.Command {
	var reset bool
	cmd := &cobra.Command{Use: "delivery [N]", Short: "Show or set how many events are delivered inside requests at a time; 0 defers all", Args: cobra.MaximumNArgs(1)}
	cmd.Flags().BoolVar(&reset, "reset", false, "go back to the value in the server's settings")
	return remoteCommand(cmd, func(r *remote, args []string) error {
		delivery, err := r.changeDelivery(args, reset)
		return show(r, delivery, err, r.printDelivery)
	})
}

func (r *remote) changeDelivery(args []string, reset bool) (*client.DeliveryStatus, error) {
	switch {
	case reset && len(args) > 0:
		return nil, usage("give either a number or --reset")
	case reset:
		return r.ResetDeliveryThrottle(r.ctx)
	case len(args) > 0:
		throttle, err := strconv.Atoi(args[0])
		if err != nil {
			return nil, usage("the throttle is %.40q; it must be a whole number, such as 15", args[0])
		}
		return r.SetDeliveryThrottle(r.ctx, throttle)
	}
	status, err := r.Status(r.ctx)
	if err != nil {
		return nil, err
	}
	return &status.Delivery, nil
}

func (r *remote) printDelivery(d *client.DeliveryStatus) {
	if d.Throttle == 0 {
		fmt.Fprintln(r.out, "The delivery throttle is 0: every event is stored, and delivered in the background.")
	} else {
		fmt.Fprintf(r.out, "The delivery throttle is %d: so many events are delivered inside requests at a time, and %d are now.\n", d.Throttle, d.InProgress)
	}
	if d.Overridden {
		fmt.Fprintln(r.out, "An operator set that. `weir throttle delivery --reset` goes back to the server's settings.")
	}
	fmt.Fprintf(r.out, "%s\n\n", deferredInWords(d))
	row := func(path string, c client.PathCounts) []string {
		n := humanize.Comma
		return []string{path, n(c.EventsLoaded), n(c.EventsCompleted), n(c.RunsLoaded), n(c.RunsCompleted)}
	}
	table(r.out, []string{"SINCE BOOT", "EVENTS LOADED", "COMPLETED", "RUNS LOADED", "COMPLETED"}, row(client.Inline, d.Paths.Inline), row(client.Deferred, d.Paths.Deferred))
}

func deferredInWords(d *client.DeliveryStatus) string {
	if d.Deferred == 0 {
		return "No deferred events are waiting."
	}
	line := fmt.Sprintf("%s deferred events are stored and wait for their runs to move, the oldest for %s.",
		humanize.Comma(d.Deferred), span(time.Duration(d.OldestAge*float64(time.Second))))
	if d.OldestAge >= 1 {
		line += " The node's capacity holds them, not the delivery throttle: try `weir workers set --threads 2`, or a higher max_live_run_memory."
	}
	return line
}
