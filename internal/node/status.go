package node

import (
	"encoding/json"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/version"
)

// vitals is what a node tells the others of itself.
func (n *Node) vitals() client.Node {
	return client.Node{Version: version.String(), Throttle: n.ThrottleState(), RateLimit: n.RateLimit(), Workers: n.Workers()}
}

func (n *Node) report() []byte {
	text, _ := json.Marshal(n.vitals()) // this type always encodes
	return text
}

// Status is the engine's, with every node of the cluster.
func (n *Node) Status(org *directory.Org) (client.Status, error) {
	status, err := n.Engine.Status(org)
	status.Nodes = nil
	for _, member := range n.Cluster.Nodes() {
		view := client.Node{Throttle: client.Throttle{Reasons: []string{}}}
		if member.ID == n.Cluster.ID() {
			view = n.vitals()
			view.Answering = true
		} else {
			_ = json.Unmarshal(member.Report, &view) // one that is booting has none yet
		}
		view.ID, view.Name, view.Role, view.StartedAt = member.ID, member.Name, member.Role.String(), client.Time{Time: member.StartedAt}
		view.Steward = member.ID == n.Cluster.Steward()
		status.Nodes = append(status.Nodes, view)
	}
	return status, err
}
