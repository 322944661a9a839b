package node_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/store/storetest"
)

var secretsKey = "WEIR_SECRETS_KEY=" + strings.Repeat("A", 43)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A process is what `weir serve` does with a database.
type process struct {
	url, folder string
	ended       chan error
}

func start(t *testing.T, database string, environ ...string) *process {
	log, folder := slog.New(slog.DiscardHandler), must(node.Lock(t.TempDir()))
	lobby := api.NewLobby(log)
	server := httptest.NewServer(lobby.Handler)
	p := &process{server.URL, folder.Path, make(chan error, 1)}
	go func() {
		defer close(p.ended)
		p.ended <- node.Keep(t.Context(), must(config.Load(nil, environ, nil)), log, node.Options{Folder: folder, StoreDir: folder.Path, Database: database},
			func(n *node.Node) func(context.Context) {
				dismiss := lobby.Attend(n)
				return func(context.Context) { dismiss() }
			})
	}()
	t.Cleanup(func() {
		if err := <-p.ended; err != nil {
			t.Error(err)
		}
		server.Close()
		folder.Unlock()
	})
	return p
}

func (p *process) token() string {
	text, _ := os.ReadFile(filepath.Join(p.folder, node.TokenFile))
	return strings.TrimSpace(string(text))
}

// awaitStatus returns the first that a token gets and that is wanted.
func (p *process) awaitStatus(t *testing.T, token func() string, wanted func(*client.Status) bool) *client.Status {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		status, err := client.New(p.url, token()).Status(t.Context())
		if err == nil && wanted(status) {
			return status
		} else if time.Now().After(deadline) {
			t.Fatalf("%+v, %v", status, err)
		}
	}
}

func (p *process) answers(t *testing.T, method, path string, want int) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), method, p.url+path, nil))
	request.Header.Set("Authorization", "Bearer "+p.token())
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if response.StatusCode != want || (want == http.StatusServiceUnavailable) != (response.Header.Get("Retry-After") != "") {
		t.Errorf("%s %s: %s, %v", method, path, response.Status, response.Header)
	}
}

func anyStatus(*client.Status) bool { return true }

func TestANodeOutlastsItsDatabaseAndKeepsWhatTheAPISet(t *testing.T) {
	server := storetest.NewServer(t)
	p := start(t, server.URL(), secretsKey)
	before := p.awaitStatus(t, p.token, anyStatus)
	admin := client.New(p.url, p.token())
	must(admin.SetRateLimit(t.Context(), client.RateLimitChange{RateLimit: new(7)}))
	must(admin.SetTaskWorker(t.Context(), false))
	must(0, server.Crash())
	p.answers(t, http.MethodGet, "/v1/runs", http.StatusServiceUnavailable)
	p.answers(t, http.MethodGet, "/healthz", http.StatusOK)
	must(0, server.Start())
	after := p.awaitStatus(t, p.token, anyStatus)
	if worker := after.Workers.TaskWorker; after.RateLimit.RateLimit != 7 || worker.Running || !worker.StartupValue || after.Nodes[len(after.Nodes)-1].ID <= before.Nodes[0].ID {
		t.Errorf("%+v", after)
	}
}

func TestNodesShareTheAdminTokenAndListEachOther(t *testing.T) {
	db := storetest.Postgres(t)
	front, worker := start(t, db.URL, secretsKey, "WEIR_ROLE=front"), start(t, db.URL, secretsKey, "WEIR_ROLE=worker")
	status := worker.awaitStatus(t, front.token, func(s *client.Status) bool {
		return len(s.Nodes) == 2 && s.Nodes[0].Version != "" && s.Nodes[1].Version != ""
	})
	for _, n := range status.Nodes {
		if n.Answering != (n.Role == "worker") {
			t.Errorf("%+v", n)
		}
	}
	worker.answers(t, http.MethodGet, "/readyz", http.StatusServiceUnavailable)
	worker.answers(t, http.MethodPost, "/v1/workflows/a/b/runs", http.StatusServiceUnavailable)
	front.answers(t, http.MethodGet, "/readyz", http.StatusOK)

	old := client.New(front.url, front.token())
	const chosen = "a-token-that-the-operator-chose"
	start(t, db.URL, secretsKey, "WEIR_ADMIN_TOKEN="+chosen)
	front.awaitStatus(t, func() string { return chosen }, func(*client.Status) bool { return front.token() == chosen })
	if _, err := old.Status(t.Context()); err == nil {
		t.Error("the old token still works")
	}

	for _, key := range []string{"OTHER=1", "WEIR_SECRETS_KEY=" + strings.Repeat("Q", 43)} {
		if err := <-start(t, db.URL, key).ended; err == nil || !strings.Contains(err.Error(), "WEIR_SECRETS_KEY") {
			t.Errorf("got %v", err)
		}
	}
}

func TestTheFirstNodeMakesAKeyThatTheOthersCanBeGiven(t *testing.T) {
	db := storetest.Postgres(t)
	first := start(t, db.URL)
	first.awaitStatus(t, first.token, func(s *client.Status) bool { return len(s.Nodes) == 1 })
	second := start(t, db.URL, "WEIR_SECRETS_KEY="+strings.TrimSpace(string(must(os.ReadFile(filepath.Join(first.folder, "secrets.key"))))))
	second.awaitStatus(t, first.token, func(s *client.Status) bool { return len(s.Nodes) == 2 })
}
