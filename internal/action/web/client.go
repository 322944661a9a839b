// Package web makes a workflow's HTTP requests: it encodes bodies,
// authenticates, follows redirects and turns responses into outputs or faults.
package web

import (
	"context"
	"crypto/x509"
	"net/http"
	"net/url"
	"strings"

	"github.com/weir/weir/internal/action/cache"
	"github.com/weir/weir/internal/action/egress"
	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

const idempotencyKey = "Idempotency-Key"

// Requests share these header values; nothing appends to them.
var (
	acceptJSON  = []string{"application/json, */*;q=0.8"}
	contentJSON = []string{JSONType}
)

// A Client is safe for concurrent use.
type Client struct {
	transport *transport
	userAgent []string
	tokens    *cache.Cache[fingerprint, token]
	providers *Documents[provider]
	keeper    Keeper
}

// Options are what a Client may have besides its dialer.
type Options struct {
	UserAgent string
	Roots     *x509.CertPool // nil for the system's
	Keeper    Keeper         // nil keeps refresh tokens in memory
}

// New returns a client that connects only through dial.
func New(dial egress.Guarded, options Options) *Client {
	c := &Client{
		transport: newTransport(dial, options.Roots),
		userAgent: []string{options.UserAgent},
		keeper:    options.Keeper,
		tokens:    cache.New[fingerprint, token](tokenCacheSize),
	}
	c.providers = NewDocuments(c, func(effect.Terms) outcome.Limit { return authorityLimit }, parseProvider)
	return c
}

// Close closes the idle connections.
func (c *Client) Close() { c.transport.pooled.CloseIdleConnections() }

// Call carries out call: http under an idempotency key.
func (c *Client) Call(ctx context.Context, call *effect.HTTP, key string, terms effect.Terms) effect.Result {
	x := c.exchange(terms, outcome.Output(terms))
	r, f := c.prepare(call, key, outcome.Input(terms))
	if f != nil {
		return x.failed(f)
	}
	carryTrace(ctx, r.header)
	res, f := x.follow(ctx, r, call.Redirect)
	if f == nil {
		x.result.Output, f = res.output(call.Output)
	}
	if f != nil {
		return x.failed(f)
	}
	return x.result
}

// A request is ready to send, but for its authentication.
type request struct {
	method string
	url    *url.URL
	header http.Header
	body   []byte
	auth   effect.Auth
	key    [1]string // the header's value, which saves an allocation
}

// String names the request in faults.
func (r *request) String() string { return r.method + " " + Display(r.url) }

// Display is a URL without the parts that tend to hold credentials.
func Display(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

func (c *Client) header() http.Header {
	return http.Header{"User-Agent": c.userAgent, "Accept": acceptJSON}
}

func (c *Client) prepare(call *effect.HTTP, key string, limit outcome.Limit) (*request, *fault.Fault) {
	r := &request{method: call.Method, url: call.URL, header: c.header(), auth: call.Auth}
	if !IsURL(r.url) {
		return nil, fault.Configuration.New("%s: only absolute http and https URLs can be called", r)
	}
	if key != "" {
		r.key[0] = key
		r.header[idempotencyKey] = r.key[:]
	}
	for name, values := range call.Header {
		// net/http asks for the compression that it can undo, unless this is set.
		if name = http.CanonicalHeaderKey(name); name == "Accept-Encoding" {
			continue
		}
		delete(r.header, name)
		for _, v := range values {
			if f := r.addHeader(name, v); f != nil {
				return nil, f
			}
		}
	}
	if user := r.url.User; user != nil && r.auth == nil && r.header["Authorization"] == nil {
		password, _ := user.Password()
		r.auth = &effect.Basic{Username: user.Username(), Password: password}
	}
	// net/url escapes a path, but leaves a query as its author typed it.
	if query := escapeQuery(r.url.RawQuery); query != r.url.RawQuery {
		escaped := *r.url
		escaped.RawQuery = query
		r.url = &escaped
	}
	return r, r.encode(call.Body, limit)
}

func (r *request) addHeader(name, text string) *fault.Fault {
	text = strings.TrimSpace(text) // a secret read from a file often ends in a newline
	if strings.ContainsFunc(text, func(c rune) bool { return c < ' ' && c != '\t' || c == 0x7f }) {
		return fault.Validation.New("%s: the value of the header %q has a line break or control character in it", r, name)
	}
	r.header[name] = append(r.header[name], text)
	return nil
}

// IsURL reports whether u is an absolute http or https URL.
func IsURL(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" }

// escapeQuery escapes what would break a request line.
func escapeQuery(query string) string {
	breaks := func(c rune) bool { return c <= ' ' || c > '~' }
	if !strings.ContainsFunc(query, breaks) {
		return query
	}
	var escaped strings.Builder
	for i := range len(query) {
		if breaks(rune(query[i])) {
			escaped.WriteString(url.PathEscape(query[i : i+1]))
		} else {
			escaped.WriteByte(query[i])
		}
	}
	return escaped.String()
}
