package web

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

const (
	maxRedirects = 10
	// smallBody is as much as is read of a failure, and the largest
	// Content-Length that is allocated before the bytes arrive.
	smallBody = 64 << 10
)

// An exchange is the requests that one call takes, through challenges and
// redirects, and what they add to its result.
type exchange struct {
	client *Client
	terms  effect.Terms
	// limit bounds a response's body, of which no more than readable is read.
	limit    outcome.Limit
	readable int
	result   effect.Result
	// credentials are kept out of faults, should the other side echo them.
	credentials []string
}

func (c *Client) exchange(terms effect.Terms, limit outcome.Limit) exchange {
	return exchange{client: c, terms: terms, limit: limit, readable: limit.Bytes}
}

// A response has been read, and its connection released.
type response struct {
	request *request
	status  int
	header  http.Header
	body    []byte
	// partial says that the body, which is a failure's, was not read to its end.
	partial bool
}

// follow sends r and returns the response if its status is a success.
func (x *exchange) follow(ctx context.Context, r *request, redirects bool) (*response, *fault.Fault) {
	for range maxRedirects + 1 {
		res, f := x.authenticate(ctx, r)
		switch {
		case f != nil:
			return nil, f
		case res.status/100 == 2:
			return res, nil
		case res.status/100 != 3:
			return nil, x.rejected(res)
		}
		target := res.location()
		if !redirects {
			return nil, x.unfollowed(res, target)
		}
		if target == nil {
			return res, nil
		}
		if r, f = x.client.redirect(res, target); f != nil {
			return nil, f
		}
	}
	return nil, fault.Communication.New("%s: stopped after %d redirects", r, maxRedirects)
}

// location is where a redirect leads, or nil if the response is not one.
func (res *response) location() *url.URL {
	switch res.status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		location := res.header.Get("Location")
		if target, err := res.request.url.Parse(location); location != "" && err == nil {
			target.RawQuery = escapeQuery(target.RawQuery)
			return target
		}
	}
	return nil
}

// redirect is the request that follows res. Methods change as in a browser.
func (c *Client) redirect(res *response, target *url.URL) (*request, *fault.Fault) {
	from := res.request
	if !IsURL(target) {
		return nil, outcome.Rejected(res.status, "%s redirects to %s, which is not an http or https URL", from, Display(target))
	}
	next := &request{method: from.method, url: target, header: from.header.Clone(), body: from.body, auth: from.auth}
	if res.status == http.StatusSeeOther && from.method != http.MethodHead ||
		res.status < http.StatusSeeOther && from.method == http.MethodPost {
		next.method, next.body = http.MethodGet, nil
		maps.DeleteFunc(next.header, func(name string, _ []string) bool { // they described the body
			return strings.HasPrefix(name, "Content-") || name == "Digest" || name == "Repr-Digest" || name == "Last-Modified"
		})
	}
	if !SameServer(from.url, target) {
		if len(next.body) > 0 {
			return nil, outcome.Rejected(res.status, "%s redirects to %s, and a body is not passed on to another server; call that URL directly", from, Display(target))
		}
		next.header, next.auth = c.header(), nil
	}
	return next, nil
}

// SameServer reports whether credentials meant for one URL may go to another:
// the origin is the same, or is only upgraded from http to https.
func SameServer(from, to *url.URL) bool {
	if !strings.EqualFold(from.Hostname(), to.Hostname()) {
		return false
	}
	if from.Scheme == to.Scheme {
		return port(from) == port(to)
	}
	return to.Scheme == "https" && port(from) == "80" && port(to) == "443"
}

func port(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "https":
		return "443"
	}
	return "80"
}

// send makes one request and reads its response.
func (x *exchange) send(ctx context.Context, r *request) (*response, *fault.Fault) {
	in, err := x.client.transport.roundTrip(ctx, r, x.terms)
	if err != nil {
		return nil, outcome.Broken(ctx, r.String(), err)
	}
	defer in.Body.Close()
	res := &response{request: r, status: in.StatusCode, header: in.Header}
	switch size := in.ContentLength; {
	case r.method == http.MethodHead, res.status == http.StatusNotModified, res.status < http.StatusOK:
	case res.status >= http.StatusBadRequest, res.location() != nil:
		// The status is the news. A body that broke off could end in half a secret.
		if body, err := io.ReadAll(io.LimitReader(in.Body, smallBody+1)); err == nil {
			res.body, res.partial = body, len(body) > smallBody
		}
	case size > int64(x.readable):
		return nil, x.limit.Exceeded(r.String()+": the response body", size)
	case size > 0 && size <= smallBody:
		res.body = make([]byte, size)
		_, err = io.ReadFull(in.Body, res.body)
	default:
		res.body, err = io.ReadAll(io.LimitReader(in.Body, int64(x.readable)+1))
		if len(res.body) > x.readable {
			return nil, x.limit.Reached(r.String()+": the response body", len(res.body))
		}
	}
	if err != nil {
		return nil, outcome.Broken(ctx, r.String()+": reading the response", err)
	}
	return res, nil
}
