package conformance

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

// petStore is a Swagger 2 description. With no host, it describes the server that serves it.
const petStore = `{
  "swagger": "2.0", "info": {"title": "Pets", "version": "1"}, "basePath": "/v2",
  "paths": {
    "/pet/findByStatus": {"get": {"operationId": "findPetsByStatus", "responses": {"200": {"description": "pets"}},
      "parameters": [{"name": "status", "in": "query", "required": true, "type": "array", "items": {"type": "string"}, "collectionFormat": "multi"}]}},
    "/pet/{petId}": {"get": {"operationId": "getPetById", "responses": {"200": {"description": "a pet"}},
      "parameters": [{"name": "petId", "in": "path", "required": true, "type": "integer"}]}}
  }
}`

// serveMock stands in for the pet store and httpbin, and returns its URL.
func serveMock(t *testing.T) string {
	const pet = `{"id": %d, "name": "Rex", "status": "available"}`
	mux := http.NewServeMux()
	reply := func(pattern, body string, allowed func(*http.Request) bool, refusal int) {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			if allowed != nil && !allowed(r) {
				w.WriteHeader(refusal)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, body)
		})
	}
	reply("/v2/swagger.json", petStore, nil, 0)
	reply("/v2/pet/1", fmt.Sprintf(pet, 1), nil, 0)
	reply("/v2/pet/2", fmt.Sprintf(pet, 2), nil, 0)
	reply("/v2/pet/findByStatus", "["+fmt.Sprintf(pet, 1)+"]", func(r *http.Request) bool {
		return r.URL.Query().Get("status") == "available"
	}, http.StatusBadRequest)
	reply("/basic-auth/{user}/{password}", `{"authenticated": true}`, func(r *http.Request) bool {
		user, password, ok := r.BasicAuth()
		return ok && user == r.PathValue("user") && password == r.PathValue("password")
	}, http.StatusUnauthorized)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}
