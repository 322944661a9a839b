package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

// listingCommand makes a command that lists, alone or as `list`, and has others under it.
func listingCommand(use, short string, run func(*remote, []string) error, others ...*cobra.Command) *cobra.Command {
	cmd := remoteCommand(&cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}, run)
	cmd.AddCommand(remoteCommand(&cobra.Command{Use: "list", Short: "List " + use, Args: cobra.NoArgs}, run))
	cmd.AddCommand(others...)
	return cmd
}

// oneCommand makes a command that calls the API with its one argument, and prints the reply.
func oneCommand[T any](use, short string, call func(*client.Client, context.Context, string) (*T, error), human func(*remote, *T)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1)}
	if cmd.Name() == "get" {
		cmd.Aliases = []string{"show"}
	}
	return remoteCommand(cmd, func(r *remote, args []string) error {
		result, err := call(r.Client, r.ctx, args[0])
		return show(r, result, err, func(result *T) { human(r, result) })
	})
}

func deleteCommand(kind, short string, remove func(*client.Client, context.Context, string) error) *cobra.Command {
	return remoteCommand(&cobra.Command{Use: "delete NAME", Short: short, Args: cobra.ExactArgs(1)}, func(r *remote, args []string) error {
		return r.showOutcome(kind+" "+args[0], "deleted", remove(r.Client, r.ctx, args[0]))
	})
}

func keepUnlessGiven[T any](cmd *cobra.Command, flag string, setting *T, old T) {
	if !cmd.Flags().Changed(flag) {
		*setting = old
	}
}
