package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

const discoveryPath = "/.well-known/openid-configuration"

// A provider is where an authority issues tokens and, if it was discovered,
// under which name.
type provider struct {
	tokenURL *url.URL
	issuer   string
}

func (x *exchange) provider(ctx context.Context, auth *effect.OAuth2) (provider, *fault.Fault) {
	authority, err := url.Parse(auth.Authority)
	if err != nil || !IsURL(authority) {
		return provider{}, fault.Configuration.New("the authority is not an absolute http or https URL")
	}
	authority.Path = cmp.Or(authority.Path, "/") // JoinPath would leave the path relative
	// Workflows written for other runtimes give the token endpoint as the authority.
	if auth.TokenEndpoint == "" && strings.HasSuffix(authority.Path, "/token") {
		return provider{tokenURL: authority}, nil
	}
	if auth.Discover {
		if !strings.HasSuffix(authority.Path, discoveryPath) {
			authority = authority.JoinPath(discoveryPath)
		}
		p, fetch := x.client.providers.Get(ctx, effect.Endpoint{URL: authority}, x.terms)
		x.result.RetryAfter = fetch.RetryAfter
		return p, fetch.Fault
	}
	endpoint, err := url.Parse(cmp.Or(auth.TokenEndpoint, "/oauth2/token"))
	if err != nil {
		return provider{}, fault.Configuration.New("endpoints.token is not a path or a URL")
	}
	if !endpoint.IsAbs() {
		authority.RawQuery = cmp.Or(endpoint.RawQuery, authority.RawQuery)
		endpoint = authority.JoinPath(endpoint.EscapedPath())
	}
	return provider{tokenURL: endpoint}, nil
}

func parseProvider(text []byte, location *url.URL) (provider, error) {
	var discovery struct {
		Issuer        string `json:"issuer"`
		TokenEndpoint string `json:"token_endpoint"`
	}
	if err := json.Unmarshal(text, &discovery); err != nil || discovery.TokenEndpoint == "" {
		return provider{}, errors.New("this is not an OpenID configuration with a token_endpoint")
	}
	tokenURL, err := location.Parse(discovery.TokenEndpoint)
	if err != nil {
		return provider{}, errors.New("its token_endpoint is not a URL")
	}
	if location.Scheme == "https" && tokenURL.Scheme != "https" {
		return provider{}, errors.New("its token_endpoint is not https, so credentials would travel in the clear")
	}
	return provider{tokenURL, discovery.Issuer}, nil
}
