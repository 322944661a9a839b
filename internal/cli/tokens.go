package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

func tokensCommand() *cobra.Command {
	return listingCommand("tokens", "List, create and revoke an org's tokens", func(r *remote, _ []string) error {
		page, err := r.Tokens(r.ctx)
		return show(r, page, err, func(page *client.Page[client.Token]) {
			list(r, page.Items, "No tokens. Make one with `weir tokens create NAME --role ROLE`.", []string{"TOKEN", "ORG", "ROLE", "CREATED"}, func(t client.Token) []string {
				return []string{t.Name, t.Org, t.Role, clock(&t.CreatedAt)}
			})
		})
	},
		createTokenCommand(),
		remoteCommand(&cobra.Command{Use: "revoke NAME", Aliases: []string{"delete"}, Short: "Revoke a token at once", Args: cobra.ExactArgs(1)}, func(r *remote, args []string) error {
			return r.showOutcome("token "+args[0], "revoked", r.RevokeToken(r.ctx, args[0]))
		}),
	)
}

func createTokenCommand() *cobra.Command {
	var spec client.TokenSpec
	cmd := &cobra.Command{Use: "create [NAME]", Short: "Make a token and print it, this once", Args: cobra.MaximumNArgs(1)}
	cmd.Flags().StringVar(&spec.Role, "role", "", "admin, operator, trigger or viewer")
	cmd.Flags().StringVar(&spec.Name, "name", "", "the same as NAME, which says who holds it (default: one is made up)")
	_ = cmd.MarkFlagRequired("role") // the flag exists
	return remoteCommand(cmd, func(r *remote, args []string) error {
		if len(args) == 1 {
			spec.Name = args[0]
		}
		token, err := r.CreateToken(r.ctx, spec)
		return show(r, token, err, func(t *client.Token) {
			fmt.Fprintf(cmd.ErrOrStderr(), "The token %s has the role %s in the org %s. It cannot be shown again.\n", printable(t.Name, ""), t.Role, t.Org)
			fmt.Fprintln(r.out, t.Token)
		})
	})
}
