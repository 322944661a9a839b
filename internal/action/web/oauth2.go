package web

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/weir/weir/internal/action/cache"
	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

const (
	tokenCacheSize = 32 << 20
	// defaultTokenLife is for a token that does not say when it expires.
	defaultTokenLife = 5 * time.Minute
	maxTokenLife     = 24 * time.Hour
)

// authorityLimit bounds what goes to and from an authority. That is not the
// task's input or output, so the org's plan has no say in it.
var authorityLimit = outcome.Limit{Name: "authentication", Bytes: 1 << 20}

// A token is what an authority answered. If it refused, failure has the fault.
type token struct {
	access, refresh string
	failure         effect.Result
	reach           uint64 // the digest of that under which it was fetched
}

// sendOAuth2 sends r with a cached token, and with a new one if that is refused.
func (x *exchange) sendOAuth2(ctx context.Context, r *request, auth *effect.OAuth2) (*response, *fault.Fault) {
	client, key := x.client, fingerprintOf(x.terms, "", auth)
	for renewed := false; ; renewed = true {
		t, err := client.token(ctx, key, auth, x.terms)
		if err != nil {
			return nil, outcome.Broken(ctx, r.String()+": getting an access token", err)
		}
		if t.failure.Fault != nil {
			x.result.RetryAfter = t.failure.RetryAfter
			x.result.Secrets = append(x.result.Secrets, t.failure.Secrets...)
			return nil, t.failure.Fault
		}
		res, f := x.sendSecret(ctx, r, "Bearer", t.access)
		if f != nil || res.status != http.StatusUnauthorized || renewed {
			return res, f
		}
		client.tokens.Expire(key, func(cached token) bool { return cached.access == t.access })
	}
}

// token renews one that was fetched under another egress list. The list is not
// in the key, because a rotated refresh token must survive its change.
func (c *Client) token(ctx context.Context, key fingerprint, auth *effect.OAuth2, terms effect.Terms) (token, error) {
	reach := reachOf(terms).Digest()
	for {
		t, err := c.tokens.Get(ctx, key, func(ctx context.Context, expired token) cache.Item[token] {
			item := c.fetchToken(ctx, auth, expired, terms)
			item.Value.reach = reach
			return item
		})
		if err != nil || t.reach == reach {
			return t, err
		}
		c.tokens.Expire(key, func(cached token) bool { return cached.reach != reach })
	}
}

func (c *Client) fetchToken(ctx context.Context, auth *effect.OAuth2, expired token, terms effect.Terms) cache.Item[token] {
	if auth.Grant == refreshGrant {
		ctx = context.WithoutCancel(ctx) // the answer may hold the only token that still works
	}
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, errFetchTimeout)
	defer cancel()
	x := c.exchange(terms, authorityLimit)
	refresh, err := x.newestRefresh(auth, expired.refresh)
	if err != nil {
		return cache.Item[token]{Value: token{failure: x.failed(fault.Runtime.New("reading the stored refresh token: %v", err))}}
	}
	answer, f := x.requestToken(ctx, auth, refresh)
	var unkept string
	if answer != nil {
		unkept = x.keepRefresh(auth, cmp.Or(answer.RefreshToken, expired.refresh))
	}
	if f != nil {
		failure := x.failed(f)
		failure.Fault.Detail = "getting an access token: " + failure.Fault.Detail
		return cache.Item[token]{Value: token{failure: failure}}
	}
	t := token{access: answer.AccessToken, refresh: unkept}
	return cache.Item[token]{Value: t, Size: entrySize + len(t.access) + len(t.refresh), Life: answer.life(time.Now())}
}

type tokenAnswer struct {
	AccessToken  string      `json:"access_token"`
	TokenType    string      `json:"token_type"`
	RefreshToken string      `json:"refresh_token"`
	IDToken      string      `json:"id_token"`
	ExpiresIn    json.Number `json:"expires_in"` // some authorities quote it
	Error        string      `json:"error"`
}

func (x *exchange) requestToken(ctx context.Context, auth *effect.OAuth2, refresh string) (*tokenAnswer, *fault.Fault) {
	form, f := grantForm(auth, refresh)
	if f != nil {
		return nil, f
	}
	from, f := x.provider(ctx, auth)
	if f != nil {
		return nil, f
	}
	r, f := x.tokenRequest(auth, from.tokenURL, form)
	if f != nil {
		return nil, f
	}
	// The body holds credentials, so it follows no redirect.
	res, f := x.authenticate(ctx, r)
	if f != nil {
		return nil, f
	}
	if target := res.location(); target != nil {
		return nil, fault.Configuration.New("%s redirects to %s; point the authority at the final URL", r, Display(target))
	}
	switch res.status {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden:
		return nil, fault.Authentication.New("%s", x.rejected(res).Detail)
	}
	if res.status/100 != 2 {
		return nil, x.rejected(res)
	}
	// A success is never quoted: it may hold tokens under any name.
	answer := new(tokenAnswer)
	if err := json.Unmarshal(res.text(), answer); err != nil || answer.AccessToken == "" {
		return nil, fault.Authentication.New("%s answered %d: %s", r, res.status, cmp.Or(answer.Error, "expected a JSON object with an access_token"))
	}
	// Authorities have many names for a bearer token, so only the types known not to be one are refused.
	if slices.Contains([]string{"dpop", "mac", "pop", "n_a"}, strings.ToLower(answer.TokenType)) {
		return answer, fault.Authentication.New("%s issued a token of the type %s; have it issue bearer tokens to this client", r, answer.TokenType)
	}
	return answer, answer.checkIssuer(auth.Issuers, from.issuer)
}

// claims reads a JWT without verifying it, as it came straight from the
// authority. An opaque token has none.
func claims(token string) (c jwt.RegisteredClaims) {
	if _, _, err := jwt.NewParser().ParseUnverified(token, &c); err != nil {
		return jwt.RegisteredClaims{}
	}
	return c
}

// life ends a little early, so that a token does not expire on its way.
func (a *tokenAnswer) life(now time.Time) time.Duration {
	life := defaultTokenLife
	if seconds, err := a.ExpiresIn.Float64(); err == nil && seconds > 0 {
		life = time.Duration(min(seconds, maxTokenLife.Seconds()) * float64(time.Second))
	} else if expires := claims(a.AccessToken).ExpiresAt; expires != nil {
		life = min(expires.Sub(now), maxTokenLife)
	}
	return life - min(life/10, 30*time.Second)
}

func (a *tokenAnswer) checkIssuer(allowed []string, discovered string) *fault.Fault {
	if len(allowed) == 0 {
		return nil
	}
	issuer := cmp.Or(claims(a.AccessToken).Issuer, claims(a.IDToken).Issuer, discovered)
	if issuer == "" {
		return fault.Authentication.New("issuers is set, but the token does not name its issuer; remove issuers if this authority's tokens are opaque")
	}
	if !slices.ContainsFunc(allowed, func(s string) bool { return strings.TrimSuffix(s, "/") == strings.TrimSuffix(issuer, "/") }) {
		return fault.Authentication.New("the token's issuer is %q, which is not among the issuers %q", issuer, allowed)
	}
	return nil
}
