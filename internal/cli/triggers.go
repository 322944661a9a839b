package cli

import "github.com/spf13/cobra"

// triggerCommands are those for events and for what starts runs.
func triggerCommands() []*cobra.Command {
	return []*cobra.Command{eventsCommand()}
}
