package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/config"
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
	var address, data, org, caFile string
	var patience time.Duration
	flags := cmd.Flags()
	flags.BoolVar(&r.json, "json", false, "print JSON")
	flags.StringVar(&address, "url", "", "the server (default: WEIR_URL, or the one on the data folder)")
	flags.StringVar(&data, "data", "", "a local server's data folder, for its address and token (default: WEIR_DATA, or ./weir-data)")
	flags.StringVar(&org, "org", "", "the org in which the admin token acts (default: WEIR_ORG)")
	flags.StringVar(&caFile, "ca-file", "", "PEM certificates to trust for the server, instead of the system's (default: WEIR_CA_FILE)")
	flags.DurationVar(&patience, "patience", 30*time.Minute, "how long to keep obeying Retry-After before giving up")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, address, err := connect(cmp.Or(address, os.Getenv("WEIR_URL")), cmp.Or(data, os.Getenv("WEIR_DATA"), "weir-data"), cmp.Or(caFile, os.Getenv("WEIR_CA_FILE")))
		if err != nil {
			return err
		}
		r.Client, r.ctx, r.out = c, cmd.Context(), cmd.OutOrStdout()
		r.Org, r.Patience = cmp.Or(org, os.Getenv("WEIR_ORG")), patience
		r.OnWait = func(p *client.Problem) {
			fmt.Fprintf(cmd.ErrOrStderr(), "%s; trying again in %d s\n", printable(p.Error(), ""), p.RetryAfter)
		}
		err = run(&r, args)
		if failure, ok := errors.AsType[*url.Error](err); ok && r.ctx.Err() == nil {
			return unreached(address, failure.Err)
		}
		return err
	}
	return cmd
}

// connect finds the server and a token. An admin token that was not given for
// this call goes only to a server on this machine.
func connect(address, data, caFile string) (_ *client.Client, found string, err error) {
	local, stored := node.Find(data)
	token := os.Getenv("WEIR_TOKEN")
	if address == "" && local == "" && token == "" {
		return nil, "", fmt.Errorf("no server is running on %s; start `weir serve`, point --data at its folder, or set WEIR_URL and WEIR_TOKEN", data)
	}
	address = cmp.Or(address, local, "http://127.0.0.1:3000")
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return nil, "", usage("the server's address must be a URL, such as http://127.0.0.1:3000")
	}
	serverName := ""
	if host := parsed.Hostname(); address == local || host == "127.0.0.1" || host == "::1" || host == "localhost" {
		token = cmp.Or(token, os.Getenv("WEIR_ADMIN_TOKEN"))
		if own, err := url.Parse(local); err == nil && local != "" && own.Port() == parsed.Port() {
			if token = cmp.Or(token, stored); own.Scheme == "https" {
				caFile, serverName = filepath.Join(data, localCertificateFile), localName
			}
		}
	}
	if token == "" {
		return nil, "", usage("there is no token for %s; set WEIR_TOKEN, or point --data at the data folder of a local `weir serve`", address)
	}
	c := client.New(address, token)
	if caFile != "" {
		authorities := x509.NewCertPool()
		if err := config.ReadAuthorities(authorities, caFile); err != nil {
			return nil, "", usage("%w", err)
		}
		c.Trust(authorities, serverName)
	}
	return c, address, nil
}

func unreached(address string, cause error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](cause); untrusted {
		return fmt.Errorf("%s is not trusted (%w); use a name that its certificate has, and give its authority with --ca-file or WEIR_CA_FILE", address, cause)
	}
	return fmt.Errorf("no answer from %s (%w); start `weir serve`, or set WEIR_URL", address, cause)
}

// outsideOrgs acts in no particular org, since the one that --org names may not exist yet.
func (r *remote) outsideOrgs() *client.Client {
	c := *r.Client
	c.Org = ""
	return &c
}

func isNotFound(err error) bool {
	p, ok := errors.AsType[*client.Problem](err)
	return ok && p.Status == http.StatusNotFound
}

// everyPage follows a list's cursor to its end.
func everyPage[T any](get func(cursor string) (*client.Page[T], error)) (*client.Page[T], error) {
	whole := &client.Page[T]{Items: []T{}}
	for cursor := new(""); cursor != nil; {
		page, err := get(*cursor)
		if err != nil {
			return nil, err
		}
		whole.Items, cursor = append(whole.Items, page.Items...), page.Next
	}
	return whole, nil
}
