package api

import (
	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
)

func (s *server) auditRoutes() {
	list := describe("listChanges", "GET /v1/audit", "List changes, newest first")
	list.Description = "The instance's admin token gets those of all orgs and of plans, unless Weir-Org names an org."
	route(s, directory.NeedAdmin, list, func(v *visit, in *pageQuery) (*reply[client.Page[client.Change]], error) {
		return ok(s.Directory.Changes(v.Caller, v.request.Header.Get("Weir-Org") == "", in.Limit, in.Cursor))
	})
}

// audit records a change to the node. An operator must be able to slow a node
// whose disk is full, so a failure to record it does not undo it.
func (s *server) audit(v *visit, action, detail string) {
	if err := s.Directory.Audit(v.Caller, action, "node", detail); err != nil {
		s.Log.Error("The audit log could not be written", "action", action, "by", v.Name, "error", err)
	}
}
