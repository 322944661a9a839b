package web

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/icholy/digest"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

// authenticate sends r with its credentials, answering one challenge if the
// scheme has them.
func (x *exchange) authenticate(ctx context.Context, r *request) (*response, *fault.Fault) {
	switch auth := r.auth.(type) {
	case *effect.Basic:
		if strings.Contains(auth.Username, ":") {
			return nil, fault.Configuration.New("%s: a username for basic authentication cannot contain a colon", r)
		}
		x.credentials = append(x.credentials, auth.Password)
		return x.sendSecret(ctx, r, "Basic", base64.StdEncoding.EncodeToString([]byte(auth.Username+":"+auth.Password)))
	case *effect.Bearer:
		token := strings.TrimSpace(auth.Token)
		if token == "" {
			return nil, fault.Configuration.New("%s: the bearer token is empty", r)
		}
		return x.sendSecret(ctx, r, "Bearer", token)
	case *effect.Digest:
		return x.sendDigest(ctx, r, auth)
	case *effect.OAuth2:
		return x.sendOAuth2(ctx, r, auth)
	}
	return x.send(ctx, r)
}

// sendSecret authorizes r with a parameter that would serve anyone who saw it.
func (x *exchange) sendSecret(ctx context.Context, r *request, scheme, parameter string) (*response, *fault.Fault) {
	if !slices.Contains(x.result.Secrets, parameter) {
		x.result.Secrets = append(x.result.Secrets, parameter)
	}
	return x.sendAuthorized(ctx, r, scheme, parameter)
}

func (x *exchange) sendAuthorized(ctx context.Context, r *request, scheme, parameter string) (*response, *fault.Fault) {
	x.result.Authorization = &effect.Authorization{Scheme: scheme, Parameter: parameter}
	authorized := *r
	authorized.header = r.header.Clone() // after an early answer, net/http may still be reading the old one
	delete(authorized.header, "Authorization")
	if f := authorized.addHeader("Authorization", scheme+" "+parameter); f != nil {
		return nil, f
	}
	return x.send(ctx, &authorized)
}

func (x *exchange) sendDigest(ctx context.Context, r *request, auth *effect.Digest) (*response, *fault.Fault) {
	x.credentials = append(x.credentials, auth.Password)
	res, f := x.send(ctx, r)
	if f != nil || res.status != http.StatusUnauthorized {
		return res, f
	}
	challenge, err := digest.FindChallenge(res.header)
	if errors.Is(err, digest.ErrNoChallenge) {
		return nil, fault.Authentication.New("%s answered 401 without a digest challenge that uses MD5, SHA-256 or SHA-512", r)
	}
	var answer *digest.Credentials
	if err == nil {
		answer, err = digest.Digest(challenge, digest.Options{
			Method: r.method, URI: r.url.RequestURI(), Count: 1,
			Username: auth.Username, Password: auth.Password,
			GetBody: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(r.body)), nil },
		})
	}
	if err != nil {
		return nil, fault.Authentication.New("%s: the digest challenge cannot be answered: %v", r, err)
	}
	scheme, parameter, _ := strings.Cut(answer.String(), " ")
	return x.sendAuthorized(ctx, r, scheme, parameter)
}
