package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/client"
)

func statusCommand() *cobra.Command {
	return remoteCommand(&cobra.Command{Use: "status", Short: "Say what the server is doing, and what holds work back", Args: cobra.NoArgs}, func(r *remote, _ []string) error {
		status, err := r.Status(r.ctx)
		var limits *client.Page[client.Limit]
		if err == nil && !r.json {
			limits, err = r.Limits(r.ctx)
		}
		return show(r, status, err, func(s *client.Status) {
			n := humanize.Comma
			table(r.out, append([][]string{
				{"Weir", s.Version + ", up for " + span(time.Since(s.StartedAt.Time))},
				{"Runs", fmt.Sprintf("%s pending, %s in memory", n(s.Runs.Pending), n(s.Runs.InMemory))},
				{"Tasks", fmt.Sprintf("%s ready, %s calls in flight", n(s.Tasks.Ready), n(s.Tasks.InFlight))},
				{"Delivery", fmt.Sprintf("%d of %d inline places in use, %s events deferred", s.Delivery.InProgress, s.Delivery.Throttle, n(s.Delivery.Deferred))},
				{"Since boot", fmt.Sprintf("%s tasks started; %s runs completed, %s faulted, %s cancelled", n(s.Tasks.Started), n(s.Runs.Completed), n(s.Runs.Faulted), n(s.Runs.Cancelled))},
			}, answererRows(s)...)...)
			listNodes(r, s.Nodes)
			fmt.Fprintf(r.out, "\n%s\n", printable(strings.Join(diagnose(s, limits.Items), "\n"), "\n"))
		})
	})
}

func usageCommand() *cobra.Command {
	return remoteCommand(&cobra.Command{Use: "usage", Short: "Show the org's use of each quota", Args: cobra.NoArgs}, func(r *remote, _ []string) error {
		use, err := r.Usage(r.ctx)
		return show(r, use, err, func(use *client.Usage) {
			fmt.Fprintf(r.out, "The org %s is on the plan %s.\n", use.Org, use.Plan)
			list(r, use.Quotas, "", []string{"QUOTA", "SOURCE", "LIMIT", "USED", "WAITING"}, func(q client.QuotaUse) []string {
				used := humanize.Comma(q.Used)
				if q.Limit == "" && q.Name != "buffer" {
					used = "not counted"
				}
				return []string{q.Name, shorten(q.Source, 40), cmp.Or(q.Limit, "none"), used, humanize.Comma(q.Waiting)}
			})
		})
	})
}

func configCommand() *cobra.Command {
	return remoteCommand(&cobra.Command{Use: "config", Short: "List the server's settings and where each came from", Args: cobra.NoArgs}, func(r *remote, _ []string) error {
		page, err := r.Config(r.ctx)
		return show(r, page, err, func(page *client.Page[client.Setting]) {
			list(r, page.Items, "", []string{"SETTING", "VALUE", "FROM"}, func(s client.Setting) []string {
				return []string{s.Key, strings.Trim(string(s.Value), `"`), s.Origin}
			})
		})
	})
}
