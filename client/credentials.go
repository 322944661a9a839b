package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
)

// A TokenSpec asks for a token.
type TokenSpec struct {
	Org  string `json:"org,omitempty" doc:"The default is the caller's org."`
	Role string `json:"role" enum:"admin,operator,trigger,viewer"`
	Name string `json:"name,omitempty" doc:"Unique in the org, and shown in the audit log. One is made up if it is left out."`
}

// A Token lets its bearer act in one org, in one role.
type Token struct {
	Name      string `json:"name"`
	Org       string `json:"org"`
	Role      string `json:"role" enum:"admin,operator,trigger,viewer"`
	CreatedAt Time   `json:"createdAt"`
	Token     string `json:"token,omitempty" doc:"Shown once, when it is created."`
}

// CreateToken makes a token. The reply is the only place where its text appears.
func (c *Client) CreateToken(ctx context.Context, spec TokenSpec) (*Token, error) {
	return callWith[Token](ctx, c, request{method: http.MethodPost, path: "/v1/tokens"}, spec)
}

// Tokens lists the org's tokens.
func (c *Client) Tokens(ctx context.Context) (*Page[Token], error) {
	return call[Page[Token]](ctx, c, request{method: http.MethodGet, path: "/v1/tokens"})
}

// RevokeToken ends one of the org's tokens at once.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	return c.remove(ctx, "/v1/tokens/"+url.PathEscape(name))
}

// A SecretValue is any JSON but null.
type SecretValue struct {
	Value json.RawMessage `json:"value"`
}

// A Secret is what can be known of one. Its value is never returned.
type Secret struct {
	Name      string  `json:"name"`
	UpdatedAt Time    `json:"updatedAt"`
	Outcome   Outcome `json:"outcome,omitempty" enum:"created,changed,unchanged"`
}

func secretPath(name string) string { return "/v1/secrets/" + url.PathEscape(name) }

// PutSecret sets a secret to anything that encoding/json can encode.
func (c *Client) PutSecret(ctx context.Context, name string, value any) (*Secret, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return callWith[Secret](ctx, c, request{method: http.MethodPut, path: secretPath(name)}, SecretValue{encoded})
}

// Secrets lists the org's secrets.
func (c *Client) Secrets(ctx context.Context) (*Page[Secret], error) {
	return call[Page[Secret]](ctx, c, request{method: http.MethodGet, path: "/v1/secrets"})
}

// DeleteSecret removes a secret.
func (c *Client) DeleteSecret(ctx context.Context, name string) error {
	return c.remove(ctx, secretPath(name))
}
