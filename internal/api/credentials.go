package api

import (
	"net/http"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
)

func (s *server) tokenRoutes() {
	create := describe("createToken", "POST /v1/tokens", "Make a token, which is shown this once")
	create.DefaultStatus = http.StatusCreated
	route(s, directory.NeedAdmin, create, func(v *visit, in *struct{ Body client.TokenSpec }) (*reply[client.Token], error) {
		v.writer.Header().Set("Cache-Control", "no-store")
		return ok(s.Directory.CreateToken(v.Caller, in.Body))
	})
	route(s, directory.NeedAdmin, describe("listTokens", "GET /v1/tokens", "List the org's tokens"),
		func(v *visit, _ *struct{}) (*reply[client.Page[client.Token]], error) {
			return whole(s.Directory.Tokens(v.Caller))
		})
	route(s, directory.NeedAdmin, describe("getToken", "GET /v1/tokens/{name}", "Get a token's role"),
		func(v *visit, in *NamePath) (*reply[client.Token], error) {
			return ok(s.Directory.Token(v.Caller, in.Name))
		})
	route(s, directory.NeedAdmin, describe("revokeToken", "DELETE /v1/tokens/{name}", "Revoke a token at once"), deleting(s.Directory.RevokeToken))
}

type secretRequest struct {
	NamePath
	Body client.SecretValue
}

func (s *server) secretRoutes() {
	route(s, directory.NeedAdmin, describe("putSecret", "PUT /v1/secrets/{name}", "Set a secret"),
		func(v *visit, in *secretRequest) (*reply[client.Secret], error) {
			return ok(s.Directory.PutSecret(v.Caller, in.Name, in.Body.Value))
		})
	route(s, directory.NeedAdmin, describe("listSecrets", "GET /v1/secrets", "List the org's secrets, without their values"),
		func(v *visit, _ *struct{}) (*reply[client.Page[client.Secret]], error) {
			return whole(s.Directory.Secrets(v.Caller))
		})
	route(s, directory.NeedAdmin, describe("getSecret", "GET /v1/secrets/{name}", "Get when a secret last changed"),
		func(v *visit, in *NamePath) (*reply[client.Secret], error) {
			return ok(s.Directory.DescribeSecret(v.Caller, in.Name))
		})
	route(s, directory.NeedAdmin, describe("deleteSecret", "DELETE /v1/secrets/{name}", "Delete a secret"), deleting(s.Directory.DeleteSecret))
}
