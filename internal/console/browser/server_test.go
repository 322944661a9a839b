package browser

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http/httptest"
	"testing"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
)

const adminToken = "the-instance-admin-token"

// A server is a node with its API, and a client of it with the admin token.
type server struct {
	*client.Client
	t   *testing.T
	ctx context.Context
	url string
}

func newServer(t *testing.T) *server {
	folder := must(node.Lock(t.TempDir()))
	// A busy machine must not engage the throttle.
	settings := must(config.Load(nil, []string{"WEIR_ADMIN_TOKEN=" + adminToken, "WEIR_SYSTEM_THROTTLE_MAXIMUM_TASK_QUEUE_SIZE=100000"}, nil))
	n := must(node.Open(settings, slog.New(slog.DiscardHandler), node.Options{Folder: folder, StoreDir: folder.Path}))
	if err := n.Serve(); err != nil {
		t.Fatal(err)
	}
	web := httptest.NewUnstartedServer(nil)
	web.Config = api.NewServer(n)
	web.Start()
	t.Cleanup(func() {
		web.Close()
		if err := errors.Join(web.Config.Shutdown(context.Background()), n.Close(context.Background())); err != nil {
			t.Error(err)
		}
		folder.Unlock()
	})
	s := &server{client.New(web.URL, adminToken), t, t.Context(), web.URL}
	s.Patience = 0
	return s
}

func definition(name, body string) string {
	return "document: {dsl: 1.0.3, namespace: test, name: " + name + ", version: 1.0.0}\n" + body
}

func (s *server) apply(name, body string) { must(s.Apply(s.ctx, []byte(definition(name, body)))) }

func (s *server) start(name, input string) string {
	return must(s.Start(s.ctx, "test/"+name, json.RawMessage(input), client.StartOptions{})).ID
}

func (s *server) token(role string) string {
	return must(s.CreateToken(s.ctx, client.TokenSpec{Name: "a-" + role, Role: role})).Token
}

// reaches waits for a run to have a status.
func (s *server) reaches(id, status string) (run *client.Run) {
	s.t.Helper()
	eventually(s.t, func() string {
		run = must(s.Run(s.ctx, id, 0))
		return unless(run.Status == status, "the run is %s, not %s", run.Status, status)
	})
	return run
}

func (s *server) count(status string) int {
	return len(must(s.Runs(s.ctx, client.RunFilter{Status: status})).Items)
}
