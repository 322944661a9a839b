package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

func auditCommand() *cobra.Command {
	var limit int
	var cursor string
	cmd := &cobra.Command{Use: "audit", Short: "List who changed what, newest first", Args: cobra.NoArgs}
	cmd.Flags().IntVar(&limit, "limit", 50, "how many to list, up to 1000")
	cmd.Flags().StringVar(&cursor, "cursor", "", "where an earlier listing ended")
	return remoteCommand(cmd, func(r *remote, _ []string) error {
		page, err := r.Audit(r.ctx, limit, cursor)
		return show(r, page, err, func(page *client.Page[client.Change]) {
			list(r, page.Items, "No changes.", []string{"WHEN", "WHO", "ORG", "ACTION", "SUBJECT", "CHANGE"}, func(c client.Change) []string {
				return []string{clock(&c.At), c.Actor, c.Org, c.Action, c.Subject, cmp.Or(c.Detail, differences(c))}
			})
			if page.Next != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "There are older ones; add --cursor %s\n", *page.Next)
			}
		})
	})
}

// differences spells the fields that a change touched.
func differences(c client.Change) string {
	before, after := loggedFields(c.Before), loggedFields(c.After)
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	var parts []string
	for _, name := range slices.Compact(names) {
		if was, is := before[name], after[name]; c.Before == nil || c.After == nil {
			parts = append(parts, name+" "+was+is)
		} else if was != is {
			parts = append(parts, name+" "+cmp.Or(was, "unset")+" -> "+cmp.Or(is, "unset"))
		}
	}
	return strings.Join(parts, ", ")
}

func loggedFields(object json.RawMessage) map[string]string {
	var raw map[string]json.RawMessage
	_ = json.Unmarshal(object, &raw) // an absent one has no fields
	fields := map[string]string{}
	for name, v := range raw {
		fields[name] = strings.ReplaceAll(string(v), `"`, "")
	}
	return fields
}
