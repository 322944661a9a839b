package api

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/cluster"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/problem"
)

// A Lobby is an HTTP server that outlasts the nodes behind it, and answers while there is none.
type Lobby struct {
	*http.Server
	host atomic.Pointer[host]
}

type host struct {
	node    *node.Node
	handler http.Handler
}

// NewLobby returns one with no node yet.
func NewLobby(log *slog.Logger) *Lobby {
	l := new(Lobby)
	away := http.NewServeMux()
	away.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"status":"ok"}` + "\n")) // the caller has gone
	})
	away.Handle("/", refusing(noDatabase))
	waiting := timed(away)
	l.Server = httpServer(log, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A node that has lost its lease may not know of a revoked token.
		if h := l.host.Load(); h != nil && h.node.Cluster.Safe() {
			h.handler.ServeHTTP(w, r)
		} else {
			waiting.ServeHTTP(w, r)
		}
	}))
	return l
}

// Attend sends requests to a node until dismiss is called.
func (l *Lobby) Attend(n *node.Node) (dismiss func()) {
	served := NewServer(n)
	l.host.Store(&host{n, served.Handler})
	return sync.OnceFunc(func() {
		l.host.Store(nil)
		_ = served.Shutdown(context.Background()) // it has no connections, only work of its own to stop
	})
}

func httpServer(log *slog.Logger, handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}

func noDatabase() error {
	return problem.Later(http.StatusServiceUnavailable, time.Second, "this node cannot reach its database; try again, or try another node")
}

func onlyWorks() error {
	return problem.Later(http.StatusServiceUnavailable, time.Minute, "this node has the role worker, and takes no new work; send it to a node with the role front or all")
}

// refusing needs no node, since it has nothing to log.
func refusing(why func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { new(server).refuse(w, why()) })
}

// byRole keeps new work from a worker, which load balancers learn from /readyz.
func (s *server) byRole() http.Handler {
	if s.Cluster.Role() != cluster.Worker {
		return s.mux
	}
	mux := http.NewServeMux()
	mux.Handle("/", s.mux)
	for _, intake := range []string{
		"GET /readyz", "POST /v1/events", "POST /v1/hooks/{org}/{name}",
		"POST /v1/workflows/{namespace}/{name}/runs", "POST /v1/workflows/{namespace}/{name}/runs/batch",
	} {
		mux.Handle(intake, refusing(onlyWorks))
	}
	return mux
}
