package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
)

// storeCommands look after the store as a whole.
func storeCommands() []*cobra.Command {
	cmd := &cobra.Command{Use: "store", Short: "Check the embedded store of a stopped server, or move it to PostgreSQL", Args: cobra.NoArgs}
	cmd.AddCommand(checkStoreCommand(), moveStoreCommand())
	return []*cobra.Command{backupCommand(), restoreCommand(), cmd}
}

// folderCommand completes a command that has a data folder to itself, and finds it as `weir serve` would.
func folderCommand(cmd *cobra.Command, run func(*node.Folder, *config.Settings, []string) error) *cobra.Command {
	cmd.Flags().String("data", "./weir-data", "the data folder")
	cmd.Flags().StringArray("config", nil, "a settings file, as for `weir serve`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := loadSettings(cmd)
		if err != nil {
			return err
		}
		// Locking makes the folder, which only a restore wants.
		if _, err := os.Stat(settings.Data); err != nil && cmd.Name() != "restore" {
			return usage("point --data at the data folder of a server: %w", err)
		}
		folder, err := node.Lock(settings.Data)
		if err != nil {
			return usage("%w", err)
		}
		defer folder.Unlock()
		return run(folder, settings, args)
	}
	return cmd
}

func checkStoreCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "check", Short: "Read all of the store, and report any damage", Args: cobra.NoArgs}
	return folderCommand(cmd, func(folder *node.Folder, _ *config.Settings, _ []string) error {
		err := folder.Check(cmd.Context())
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "The store in %s is sound.\n", folder.Path)
		}
		return err
	})
}

func moveStoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "move", Short: "Move the store, with its runs in flight, into an empty PostgreSQL database", Args: cobra.NoArgs,
		Example: "  weir store move --data /var/lib/weir --database postgres://weir@db.example.com/weir",
	}
	cmd.Flags().String("database", "", "the database's URL (default: WEIR_DATABASE)")
	return folderCommand(cmd, func(folder *node.Folder, settings *config.Settings, _ []string) error {
		if settings.Database == "" {
			return usage("say where the store goes, with --database URL or WEIR_DATABASE")
		}
		rows, err := folder.Move(cmd.Context(), settings.Database)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Moved the store (runs: %d, events: %d, workflow versions: %d). Start `weir serve --data %s` with the same --database.\n",
			rows["runs"], rows["events"], rows["workflows"], folder.Path)
		if settings.SecretsKey == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "Further nodes need WEIR_SECRETS_KEY set to the key in %s.\n", folder.KeyFile())
		}
		return nil
	})
}
