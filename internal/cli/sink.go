package cli

import (
	"cmp"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

func sinkCommand() *cobra.Command {
	get := func(r *remote, _ []string) error {
		sink, err := r.Sink(r.ctx)
		return show(r, sink, err, func(s *client.Sink) {
			table(r.out, []string{"URL", s.URL}, []string{"Secret", cmp.Or(s.Secret, "none")}, []string{"Tasks", strconv.FormatBool(s.Tasks)})
		})
	}
	var spec client.Sink
	set := remoteCommand(&cobra.Command{Use: "set URL", Short: "Set the sink, in place of any other", Args: cobra.ExactArgs(1)}, func(r *remote, args []string) error {
		spec.URL = args[0]
		sink, err := r.PutSink(r.ctx, spec)
		return show(r, sink, err, func(s *client.Sink) { r.printOutcome("sink", s.Outcome) })
	})
	set.Flags().StringVar(&spec.Secret, "secret", "", "the name of a secret to send as a bearer token")
	set.Flags().BoolVar(&spec.Tasks, "tasks", false, "also send the events of tasks")

	cmd := remoteCommand(&cobra.Command{Use: "sink", Short: "Show and set where an org's lifecycle events go", Args: cobra.NoArgs}, get)
	cmd.AddCommand(
		remoteCommand(&cobra.Command{Use: "get", Aliases: []string{"show"}, Short: "Show the sink", Args: cobra.NoArgs}, get),
		set,
		remoteCommand(&cobra.Command{Use: "delete", Short: "Stop sending lifecycle events", Args: cobra.NoArgs}, func(r *remote, _ []string) error {
			return r.showOutcome("sink", "deleted", r.DeleteSink(r.ctx))
		}),
	)
	return cmd
}
