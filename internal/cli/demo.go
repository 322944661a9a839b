package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/demo"
	"github.com/weir/weir/internal/node"
)

const demoWelcome = `Weir is running with its examples, their mock and traffic that comes in bursts.

Open the console: %s

  Overview    In a few seconds a storm arrives. The backlog jumps, and starts stay flat at the limit.
  Runs        Open a pending run to see which limit holds it, and until when.
  Limits      See what each quota and named limit lets through, and change one.
  Approvals   A document is waiting for you.

The link works once. From another terminal:

  export WEIR_DATA=%s
  weir status
  weir workers set --rate 400/1s   # and watch the next storm pass
  weir console                     # another link

The workflows are in %s. Ctrl-C stops the demo and deletes all of it.

`

func demoCommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use: "demo", Short: "See throttling happen, on a throwaway server with the examples", Args: cobra.NoArgs,
		Long: "Start a server in a temporary folder, with the examples, their mock and bursty traffic.\nIt listens only on this machine, and reads no WEIR_ variable.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(int(port)))
			if err != nil {
				return usage("%w; choose another with --port", err)
			}
			defer listener.Close()
			scratch, err := os.MkdirTemp("", "weir-demo-")
			if err != nil {
				return err
			}
			return errors.Join(showDemo(cmd, scratch, listener), os.RemoveAll(scratch))
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "the port on 127.0.0.1 (default: a free one)")
	return cmd
}

func showDemo(cmd *cobra.Command, scratch string, listener net.Listener) error {
	stage, err := demo.Open(scratch)
	if err != nil {
		return err
	}
	defer stage.Close()
	settings, err := stage.Settings(filepath.Join(scratch, "data"), listener.Addr().String())
	if err != nil {
		return err
	}
	folder, err := node.Lock(settings.Data)
	if err != nil {
		return err
	}
	defer folder.Unlock()
	n, err := node.Open(settings, newLog(cmd, settings, settings.LogLevel), node.Options{Folder: folder, StoreDir: folder.Path})
	if err != nil {
		return err
	}
	return operate(cmd.Context(), n, folder, listener, func(ctx context.Context) error {
		_, token := node.Find(folder.Path)
		server := client.New(localURL(listener), token)
		if err := apply(&remote{Client: server, ctx: ctx, out: io.Discard}, readBundle(cmd.ErrOrStderr(), stage.Definitions)); err != nil {
			return err
		}
		link, err := adminLink(n, folder, localURL(listener))
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), demoWelcome, link, folder.Path, stage.Examples)
		return stage.Play(ctx, localURL(listener), server, cmd.OutOrStdout())
	})
}
