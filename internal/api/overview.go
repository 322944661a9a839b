package api

import (
	"cmp"
	"slices"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/console"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/engine"
)

type overviewQuery struct {
	After int64 `query:"after" doc:"The at of the last sample that the caller has."`
}

func (s *server) overviewRoutes(history *console.History) {
	route(s, directory.NeedView, describe("getOverview", "GET /v1/overview", "Get the status, the use of quotas and the last 15 minutes' figures"),
		func(v *visit, in *overviewQuery) (*reply[client.Overview], error) {
			status, err := s.status(v)
			usage, _ := s.Usage(v.Org) // it is left short while the cluster has no steward
			overview := client.Overview{Status: status, Usage: usage, Samples: history.After(v.Org, in.After)}
			if err == nil {
				overview.HeldByStepRate, err = s.HeldByStepRate(v.Org)
			}
			if slices.Contains(status.Throttle.Reasons, "store") {
				err = nil // what memory knows is wanted most when the store cannot be read
			}
			if v.Instance {
				overview.Elsewhere = s.waitingElsewhere(v.Org)
			}
			return ok(overview, err)
		})
}

func (s *server) waitingElsewhere(here *directory.Org) (orgs []client.OrgWaiting) {
	s.ReadFigures(nil, func(org *directory.Org, f *engine.OrgFigures) {
		if waiting := f.Backlog + f.Ready + f.AwaitingSlot; waiting > 0 && org.ID != here.ID {
			orgs = append(orgs, client.OrgWaiting{Org: org.Name, Waiting: waiting})
		}
	})
	slices.SortFunc(orgs, func(a, b client.OrgWaiting) int {
		return cmp.Or(cmp.Compare(b.Waiting, a.Waiting), cmp.Compare(a.Org, b.Org))
	})
	return orgs[:min(len(orgs), 5)]
}
