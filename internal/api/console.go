package api

import (
	"context"
	"net/http"

	"github.com/weir/weir/internal/console"
)

// consoleRoutes serves the console and the calls that are there for it. The
// overview's history is recorded until stop is called.
func (s *server) consoleRoutes() (stop func()) {
	s.mux.HandleFunc("GET "+console.Path, console.Serve)
	s.mux.Handle("GET /{$}", http.RedirectHandler(console.Path, http.StatusFound))
	s.sessionRoutes()
	s.graphRoutes()
	s.simulationRoutes()

	history := console.NewHistory(s.Engine)
	s.overviewRoutes(history)
	ctx, stop := context.WithCancel(context.Background())
	go history.Record(ctx)
	return stop
}
