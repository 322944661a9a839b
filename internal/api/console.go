package api

import (
	"net/http"

	"github.com/weir/weir/internal/console"
)

func (s *server) consoleRoutes() {
	s.mux.HandleFunc("GET "+console.Path, console.Serve)
	s.mux.Handle("GET /{$}", http.RedirectHandler(console.Path, http.StatusFound))
	s.sessionRoutes()
	s.graphRoutes()
}
