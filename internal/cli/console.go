package cli

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/console"
	"github.com/weir/weir/internal/node"
)

func consoleCommand() *cobra.Command {
	return remoteCommand(&cobra.Command{
		Use: "console", Short: "Print a link that signs a browser in to the web console", Args: cobra.NoArgs,
		Long: fmt.Sprintf("Print a link that signs one browser in with this command's token. It works once, within %s.", span(console.LinkLife)),
	}, func(r *remote, _ []string) error {
		link, err := r.ConsoleLink(r.ctx)
		return show(r, link, err, func(link *client.ConsoleLink) { fmt.Fprintln(r.out, link.URL) })
	})
}

// adminLink makes a link that signs the instance's admin in to the node at an address.
func adminLink(n *node.Node, folder *node.Folder, address string) (string, error) {
	_, stored := node.Find(folder.Path)
	link, err := console.NewLink(n.Store, cmp.Or(n.Settings.AdminToken, stored), time.Now())
	return address + link.URL, err
}

// offerConsole prints a link only on a terminal, since a log is no place for a credential.
func offerConsole(out io.Writer, n *node.Node, folder *node.Folder, address string) {
	if !isTerminal(out) {
		return
	}
	link, err := adminLink(n, folder, address)
	if err != nil {
		n.Log.Warn("No sign-in link could be stored; sign in to the console with a token", "url", address+console.Path, "error", err)
		return
	}
	fmt.Fprintf(out, "\nOpen the console: %s\nThe link works once, within %s. `weir console` prints another.\n\n", link, span(console.LinkLife))
}
