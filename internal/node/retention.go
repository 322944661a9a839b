package node

import (
	"os"
	"path/filepath"

	"github.com/weir/weir/internal/retention"
	"github.com/weir/weir/internal/trigger"
)

// sweep begins retention, and returns what ends it. `weir run` has none: its
// store lasts only for the command, which has yet to print every run in it.
func (n *Node) sweep() (stop func()) {
	_ = os.Remove(filepath.Join(n.options.StoreDir, backupFile)) // only a crash during a backup leaves one
	if n.options.Unscheduled {
		return func() {}
	}
	return retention.Start(retention.Parts{
		Store: n.Store, Directory: n.Directory, Catalog: n.Catalog, Log: n.Log, RepeatWindow: trigger.Memory,
		IsSteward: n.Cluster.IsSteward,
	}).Stop
}
