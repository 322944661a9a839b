package trigger_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/value"
)

// Two nodes that get the same delivery must not set off the alert for a failing store.
func TestAForestalledDeliveryIsNoFailureOfTheStore(t *testing.T) {
	inRig(t, func(r *rig) {
		r.accepted("1", "Authorization", "Bearer "+r.hook(client.HookSpec{Workflow: "w"}), "Idempotency-Key", "first")
		org, name := r.caller("").Org, must(r.Hooks(ctx)).Items[0].Name
		_, err := r.node.Submit(org, engine.Intake{
			Starts: []engine.Start{{Workflow: must(r.node.Catalog.Find(org.ID, "t/w", "")), Input: value.Of(1)}},
			Also:   func(_ engine.Receipt, ops *store.Ops) { ops.RequireNoDelivery(org.ID, name, "first", 0) },
		})
		r.equal(errors.Is(err, store.ErrStale), true)
		request, reply := httptest.NewRequest(http.MethodGet, "/metrics", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+adminToken)
		r.handler.ServeHTTP(reply, request)
		r.contains(reply.Body.String(), "\nweir_commit_failed_changes_total 0\n")
	})
}
