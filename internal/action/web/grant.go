package web

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

const (
	clientGrant   = "client_credentials"
	refreshGrant  = "refresh_token"
	exchangeGrant = "urn:ietf:params:oauth:grant-type:token-exchange"

	accessTokenType = "urn:ietf:params:oauth:token-type:access_token"
	assertionType   = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
)

// A tokenForm is the body of a token request, in either encoding.
type tokenForm map[string]any

func (form tokenForm) set(name, text string) {
	if text != "" {
		form[name] = text
	}
}

// grantForm is the part of a token request that says what is asked for.
func grantForm(auth *effect.OAuth2, refresh string) (tokenForm, *fault.Fault) {
	grant := cmp.Or(auth.Grant, clientGrant)
	form := tokenForm{"grant_type": grant}
	form.set("scope", strings.Join(auth.Scopes, " "))
	form.set("audience", strings.Join(auth.Audiences, " "))
	switch grant {
	case clientGrant:
	case "password":
		if auth.Username == "" {
			return nil, fault.Configuration.New("the password grant needs a username and a password")
		}
		form["username"], form["password"] = auth.Username, auth.Password
	case refreshGrant:
		if refresh == "" {
			return nil, fault.Configuration.New("the refresh_token grant needs the refresh token in subject.token")
		}
		form["refresh_token"] = refresh
	case exchangeGrant:
		if auth.Subject.Token == "" {
			return nil, fault.Configuration.New("a token exchange needs subject.token")
		}
		for role, t := range map[string]effect.Token{"subject": auth.Subject, "actor": auth.Actor} {
			if t.Token != "" {
				form[role+"_token"], form[role+"_token_type"] = t.Token, cmp.Or(t.Type, accessTokenType)
			}
		}
		if len(auth.Audiences) > 1 { // RFC 8693 repeats the parameter
			var audiences []any
			for _, audience := range auth.Audiences {
				audiences = append(audiences, audience)
			}
			form["audience"] = audiences
		}
	case "authorization_code":
		return nil, fault.Configuration.New("the authorization_code grant needs a person at a browser; use client_credentials, or sign in once and use the refresh_token grant")
	default:
		return nil, fault.Configuration.New("the grant %q is not known; use client_credentials, password, refresh_token or %s", grant, exchangeGrant)
	}
	return form, nil
}

// tokenRequest completes a grant with the client's proof of who it is.
func (x *exchange) tokenRequest(auth *effect.OAuth2, to *url.URL, form tokenForm) (*request, *fault.Fault) {
	encoding := cmp.Or(auth.Encoding, FormType)
	if encoding != FormType && encoding != JSONType {
		return nil, fault.Configuration.New("the request.encoding %q is not known; use %s or %s", encoding, FormType, JSONType)
	}
	call := &effect.HTTP{
		Method:   http.MethodPost,
		Endpoint: effect.Endpoint{URL: to},
		Header:   http.Header{"Content-Type": {encoding}, "Accept": contentJSON},
		Body:     map[string]any(form),
	}
	form.set("client_id", auth.ClientID)
	switch method := auth.ClientAuthentication; method {
	case "", "client_secret_post":
		form.set("client_secret", auth.ClientSecret)
	case "client_secret_basic":
		delete(form, "client_id")
		call.Auth = &effect.Basic{Username: url.QueryEscape(auth.ClientID), Password: url.QueryEscape(auth.ClientSecret)}
	case "client_secret_jwt", "private_key_jwt":
		assertion, f := clientAssertion(auth, to)
		if f != nil {
			return nil, f
		}
		form["client_assertion_type"], form["client_assertion"] = assertionType, assertion
	case "none":
	default:
		return nil, fault.Configuration.New("the client.authentication %q is not known; use client_secret_post, client_secret_basic, client_secret_jwt, private_key_jwt or none", method)
	}
	x.credentials = append(x.credentials, auth.ClientSecret)
	for _, name := range []string{"client_secret", "client_assertion", "password", "refresh_token", "subject_token", "actor_token"} {
		if credential, ok := form[name].(string); ok {
			x.credentials = append(x.credentials, credential, url.QueryEscape(credential))
		}
	}
	return x.client.prepare(call, "", authorityLimit)
}

// clientAssertion is the author's JWT, or else one signed as RFC 7523 says.
func clientAssertion(auth *effect.OAuth2, audience *url.URL) (string, *fault.Fault) {
	switch {
	case auth.ClientAssertion != "":
		return auth.ClientAssertion, nil
	case auth.ClientAuthentication == "private_key_jwt":
		return "", fault.Configuration.New("private_key_jwt needs a signed JWT in client.assertion")
	case auth.ClientSecret == "":
		return "", fault.Configuration.New("client_secret_jwt needs client.secret or client.assertion")
	}
	now := time.Now()
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
		"iss": auth.ClientID, "sub": auth.ClientID, "aud": audience.String(),
		"jti": rand.Text(), "iat": now.Unix(), "exp": now.Add(5 * time.Minute).Unix(),
	}).SignedString([]byte(auth.ClientSecret))
	if err != nil {
		return "", fault.Configuration.New("signing the client assertion: %v", err)
	}
	return signed, nil
}
