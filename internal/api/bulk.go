package api

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
)

func (s *server) bulkRoutes() {
	for _, verb := range []client.Verb{client.Cancel, client.Suspend, client.Resume, client.Retry} {
		op := describe(string(verb)+"Runs", "POST /v1/runs/"+string(verb), fmt.Sprintf("Pick runs by a filter, and %s them", verb))
		op.Description = "One request works for a few seconds. While its reply has a next, repeat it with that as the cursor."
		op.RejectUnknownQueryParameters = true // a dryRun in the wrong place must not be passed over
		route(s, directory.NeedOperate, op, func(v *visit, in *struct{ Body client.Selection }) (*reply[*client.BulkResult], error) {
			result, err := s.Bulk(v, v.Org, verb, in.Body, v.Name)
			if result.Changed > 0 && !result.DryRun {
				in.Body.Cursor = ""
				filter, _ := json.Marshal(in.Body)
				err = errors.Join(err, s.Directory.Audit(v.Caller, "runs."+string(verb), fmt.Sprintf("%d runs", result.Changed), string(filter)))
			}
			return ok(result, err)
		})
	}
}
