package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/version"
)

func versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "version", Short: "Print this program's version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			build := version.Current()
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), build)
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "weir %s (%s, %s)\n", build.Version, build.Go, build.Platform)
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with the commit")
	return cmd
}
