package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/node"
)

// A remote is what a client of the API works with.
type remote struct {
	*client.Client
	ctx  context.Context
	out  io.Writer
	json bool
}

// remoteCommand completes a command that calls the API, with the flags that all of them share.
func remoteCommand(cmd *cobra.Command, run func(r *remote, args []string) error) *cobra.Command {
	var r remote
	var address, data, org string
	var patience time.Duration
	flags := cmd.Flags()
	flags.BoolVar(&r.json, "json", false, "print JSON")
	flags.StringVar(&address, "url", "", "the server (default: WEIR_URL, or the one on the data folder)")
	flags.StringVar(&data, "data", "", "a local server's data folder, for its address and token (default: WEIR_DATA, or ./weir-data)")
	flags.StringVar(&org, "org", "", "the org in which the admin token acts (default: WEIR_ORG)")
	flags.DurationVar(&patience, "patience", 30*time.Minute, "how long to keep obeying Retry-After before giving up")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		address, token, err := locate(cmp.Or(address, os.Getenv("WEIR_URL")), cmp.Or(data, os.Getenv("WEIR_DATA"), "weir-data"))
		if err != nil {
			return err
		}
		r.Client, r.ctx, r.out = client.New(address, token), cmd.Context(), cmd.OutOrStdout()
		r.Org, r.Patience = cmp.Or(org, os.Getenv("WEIR_ORG")), patience
		r.OnWait = func(p *client.Problem) {
			fmt.Fprintf(cmd.ErrOrStderr(), "%s; trying again in %d s\n", printable(p.Error(), ""), p.RetryAfter)
		}
		err = run(&r, args)
		if failure, ok := errors.AsType[*url.Error](err); ok && r.ctx.Err() == nil {
			return fmt.Errorf("no answer from %s (%w); start `weir serve`, or set WEIR_URL", address, failure.Err)
		}
		return err
	}
	return cmd
}

// locate finds the server and a token. An admin token that was not given for
// this call goes only to a server on this machine.
func locate(address, data string) (_, token string, err error) {
	local, stored := node.Find(data)
	token = os.Getenv("WEIR_TOKEN")
	if address == "" && local == "" && token == "" {
		return "", "", fmt.Errorf("no server is running on %s; start `weir serve`, point --data at its folder, or set WEIR_URL and WEIR_TOKEN", data)
	}
	address = cmp.Or(address, local, "http://127.0.0.1:3000")
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return "", "", usage("the server's address must be a URL, such as http://127.0.0.1:3000")
	}
	if host := parsed.Hostname(); address == local || host == "127.0.0.1" || host == "::1" || host == "localhost" {
		token = cmp.Or(token, os.Getenv("WEIR_ADMIN_TOKEN"))
		if own, err := url.Parse(local); err == nil && local != "" && own.Port() == parsed.Port() {
			token = cmp.Or(token, stored)
		}
	}
	if token == "" {
		return "", "", usage("there is no token for %s; set WEIR_TOKEN, or point --data at the data folder of a local `weir serve`", address)
	}
	return address, token, nil
}
