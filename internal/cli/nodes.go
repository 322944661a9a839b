package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/client"
)

// answererRows leaves out what a front node has no use for.
func answererRows(s *client.Status) [][]string {
	rows := workerRows(s.Workers, s.RateLimit)
	if slices.ContainsFunc(s.Nodes, func(n client.Node) bool { return n.Answering && n.Role == "front" }) {
		return [][]string{{"Task worker", "none on a front node"}, rows[len(rows)-1]}
	}
	return rows
}

// listNodes shows a cluster's nodes. A server on its own has nothing to add.
func listNodes(r *remote, nodes []client.Node) {
	if len(nodes) == 0 || nodes[0].ID == 0 {
		return
	}
	fmt.Fprintln(r.out)
	list(r, nodes, "", []string{"NODE", "ROLE", "VERSION", "UP FOR", "TASK RATE", "STATE"}, func(n client.Node) []string {
		rate := "no limit"
		if limit := n.RateLimit; limit.RateLimit > 0 {
			rate = fmt.Sprintf("%d/%ds", limit.RateLimit, limit.RateLimitPeriod)
		}
		return []string{n.Name, n.Role, n.Version, span(time.Since(n.StartedAt.Time)), rate, nodeState(n)}
	})
}

func nodeState(n client.Node) string {
	words := []string{"serving"}
	switch {
	case n.Version == "":
		words[0] = "booting"
	case n.Throttle.Engaged:
		words[0] = "throttled (" + strings.Join(n.Throttle.Reasons, ", ") + ")"
	case !n.Workers.TaskWorker.Running && n.Role != "front":
		words[0] = "starting no tasks"
	}
	if n.Steward {
		words = append(words, "steward")
	}
	if n.Answering {
		words = append(words, "answered this")
	}
	return strings.Join(words, ", ")
}
