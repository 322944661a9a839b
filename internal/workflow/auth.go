package workflow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/syntax"
)

var schemes = []string{"basic", "bearer", "digest", "oauth2", "oidc"}

// authentication compiles a policy or a reference to one.
func (c *compiler) authentication(n *node) field[effect.Auth] {
	if n == nil {
		return fixed[effect.Auth](nil)
	}
	if n.child("use") != nil {
		if n = c.fields(n, "use").get("use"); !n.is(syntax.String) {
			c.wrong(n, "the name of a policy in use.authentications")
			return nil
		}
	}
	return resolve(c, c.use.authentications, n, c.policy)
}

func (c *compiler) policy(n *node) field[effect.Auth] {
	scheme, n := c.fields(n, schemes...).one(schemes...)
	if n == nil {
		return nil
	}
	if n.child("use") != nil {
		return secretPolicy(scheme, c.declareSecret(c.fields(n, "use").get("use")))
	}
	before := c.mistakes
	switch scheme {
	case "basic", "digest":
		f := c.fields(n, "username", "password")
		check(c, f.need("username"), asText)
		check(c, f.need("password"), asText)
	case "bearer":
		check(c, c.fields(n, "token").need("token"), asToken)
	default:
		c.checkOAuth2(n, scheme)
	}
	if c.mistakes > before {
		return nil
	}
	convert := func(v any) (effect.Auth, error) { return asAuth(scheme, v) }
	check(c, n, convert)
	return converted(n.label(), c.template(n), convert)
}

// secretPolicy reads a policy's properties from a secret.
func secretPolicy(scheme, name string) field[effect.Auth] {
	return func(e *evaluation) effect.Auth {
		if e.err != nil {
			return nil
		}
		all, err := e.env.Scope.Var("secrets")
		if err != nil {
			e.fail(err)
			return nil
		}
		secrets, _ := all.(map[string]any)
		secret := secrets[name]
		if secret == nil {
			e.fail(fault.Configuration.New("the secret %q is not set; set it to the properties of the %s authentication", name, scheme))
			return nil
		}
		if token, ok := secret.(string); ok && scheme == "bearer" {
			secret = map[string]any{"token": token}
		}
		auth, err := asAuth(scheme, secret)
		if err != nil {
			e.fail(fault.Configuration.New("the secret %q, used for %s authentication, %v", name, scheme, err))
		}
		return auth
	}
}

var (
	grants = []string{
		"client_credentials", "password", "authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:token-exchange",
	}
	clientAuthentications = []string{"client_secret_post", "client_secret_basic", "client_secret_jwt", "private_key_jwt", "none"}
	tokenEncodings        = []string{"application/x-www-form-urlencoded", "application/json"}
)

func (c *compiler) checkOAuth2(n *node, scheme string) {
	keys := []string{"authority", "grant", "client", "request", "issuers", "scopes", "audiences", "username", "password", "subject", "actor"}
	if scheme == "oauth2" {
		keys = append(keys, "endpoints")
	}
	f := c.fields(n, keys...)
	c.url(f.need("authority"))
	client := c.fields(f.get("client"), "id", "secret", "assertion", "authentication")
	c.fields(f.get("endpoints"), "token", "revocation", "introspection")
	option := func(n *node, options []string) {
		if isConstant(c.template(n)) {
			c.choice(n, options...)
		}
	}
	option(f.need("grant"), grants)
	option(client.get("authentication"), clientAuthentications)
	option(c.fields(f.get("request"), "encoding").get("encoding"), tokenEncodings)
	for _, party := range []string{"subject", "actor"} {
		token := c.fields(f.get(party), "token", "type")
		token.need("token")
		token.need("type")
	}
}

// properties reads a policy's values by their dotted paths, and keeps the first
// mistake. No message holds a value.
type properties struct {
	object map[string]any
	err    error
}

func property[T any](p *properties, path string, convert conversion[T]) T {
	v := p.object[path]
	if outer, inner, nested := strings.Cut(path, "."); nested && v == nil {
		object, _ := p.object[outer].(map[string]any)
		v = object[inner]
	}
	result, err := convert(v)
	switch {
	case err == nil || p.err != nil:
	case v == nil:
		p.err = fmt.Errorf("has no %q; give it one", path)
	default:
		p.err = fmt.Errorf("has a %q that %w", path, err)
	}
	return result
}

func asAuth(scheme string, v any) (auth effect.Auth, _ error) {
	object, ok := v.(map[string]any)
	if !ok {
		return nil, mustBe(v, "an object")
	}
	p := &properties{object: object}
	switch scheme {
	case "basic":
		auth = &effect.Basic{Username: property(p, "username", asScalar), Password: property(p, "password", asScalar)}
	case "digest":
		auth = &effect.Digest{Username: property(p, "username", asScalar), Password: property(p, "password", asScalar)}
	case "bearer":
		auth = &effect.Bearer{Token: property(p, "token", asToken)}
	default:
		auth = p.oauth2(scheme == "oidc")
	}
	return auth, p.err
}

func (p *properties) oauth2(discover bool) *effect.OAuth2 {
	text := func(path string) string { return property(p, path, asText) }
	list := func(path string) []string { return property(p, path, listOf(asGivenText)) }
	property(p, "authority", asURL)
	property(p, "grant", asGivenText)
	return &effect.OAuth2{
		Authority: text("authority"), Discover: discover, TokenEndpoint: text("endpoints.token"),
		Grant:    property(p, "grant", oneOf(grants)),
		ClientID: text("client.id"), ClientSecret: text("client.secret"), ClientAssertion: text("client.assertion"),
		ClientAuthentication: property(p, "client.authentication", oneOf(clientAuthentications)),
		Encoding:             property(p, "request.encoding", oneOf(tokenEncodings)),
		Issuers:              list("issuers"), Scopes: list("scopes"), Audiences: list("audiences"),
		Username: text("username"), Password: text("password"),
		Subject: effect.Token{Token: text("subject.token"), Type: text("subject.type")},
		Actor:   effect.Token{Token: text("actor.token"), Type: text("actor.type")},
	}
}

// oneOf also takes nothing, which asks for the default.
func oneOf(options []string) conversion[string] {
	return func(v any) (string, error) {
		text, err := asText(v)
		if text != "" && !slices.Contains(options, text) {
			err = errors.New("is unknown; use " + either(options))
		}
		return text, err
	}
}

func asToken(v any) (string, error) {
	token, err := asGivenText(v)
	token = strings.TrimSpace(token)
	if !httpguts.ValidHeaderFieldValue(token) {
		err = errors.New("holds a line break or control character; remove it")
	}
	return token, err
}
