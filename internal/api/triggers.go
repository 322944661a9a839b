package api

func (s *server) triggerRoutes() {
	s.eventRoutes()
}
