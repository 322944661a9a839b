package client

import (
	"context"
	"net/http"
)

// A Session says who is calling. Its other fields are set only if SignedIn is.
type Session struct {
	SignedIn bool   `json:"signedIn"`
	Name     string `json:"name,omitempty" doc:"The token's name."`
	Role     string `json:"role,omitempty" enum:"admin,operator,trigger,viewer"`
	Org      string `json:"org,omitempty"`
	Instance bool   `json:"instance,omitempty" doc:"Whether it is the instance's admin token."`
}

// A SignIn opens a session of the console, with one of its fields.
type SignIn struct {
	Token string `json:"token,omitempty" maxLength:"2000"`
	Code  string `json:"code,omitempty" maxLength:"100" doc:"The code in a sign-in link."`
}

// A ConsoleLink signs one browser in to the console, once.
type ConsoleLink struct {
	URL       string `json:"url" doc:"Relative to the server's address."`
	ExpiresAt Time   `json:"expiresAt"`
}

// ConsoleLink makes a link that signs a browser in as the client's token. Its URL is absolute.
func (c *Client) ConsoleLink(ctx context.Context) (*ConsoleLink, error) {
	link, err := call[ConsoleLink](ctx, c, request{method: http.MethodPost, path: "/v1/session/links"})
	if err == nil {
		link.URL = c.base + link.URL
	}
	return link, err
}
