package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/action/egress"
	"github.com/weir/weir/internal/effect"
)

// A transport sends one request, and sends it once more if a kept-alive
// connection turns out to be dead.
//
// A server may close an idle connection just as a request goes out, and that
// should not fault a run: effects are at least once, and the copy has the same
// idempotency key. Left alone, though, net/http repeats the request on every
// idle connection in turn, so one request that crashes its handler would be
// delivered thousands of times. The one copy goes on a new connection instead.
type transport struct {
	pooled, single *http.Transport
	guard          egress.Guarded
	roots          *x509.CertPool // nil for the system's
}

const (
	// maxIdle is above the number of slow calls that a node keeps in flight, so
	// that the next wave finds its connections open.
	maxIdle          = 8192
	handshakeTimeout = 30 * time.Second
)

func newTransport(guard egress.Guarded, roots *x509.CertPool) *transport {
	t := &transport{guard: guard, roots: roots}
	t.pooled = &http.Transport{
		DialContext:            t.dial,
		DialTLSContext:         t.dialTLS,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           maxIdle,
		MaxIdleConnsPerHost:    maxIdle,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
		// Every slow call holds both buffers. Large bodies pass them by.
		ReadBufferSize:  2 << 10,
		WriteBufferSize: 2 << 10,
		// Without pings, a dead HTTP/2 connection would take every later call.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
	t.single = t.pooled.Clone()
	t.single.DisableKeepAlives = true
	t.pooled.Proxy = refuseReplay
	return t
}

func reachOf(terms effect.Terms) egress.Reach {
	return egress.Reach{All: terms.Operator, List: terms.Egress}
}

// scoped puts a label for the org and its reach before a host. net/http files
// connections by host, so each serves only the org that opened it, and only
// while its list stays the same. Yet all share one pool with one bound, and an
// org that makes no calls costs nothing.
func scoped(host string, org int64, reach egress.Reach) string {
	text := make([]byte, 0, 128)
	if rest, literal := strings.CutPrefix(host, "["); literal {
		text, host = append(text, '['), rest
	}
	text = append(strconv.AppendUint(text, uint64(org), 32), 'x')
	text = append(strconv.AppendUint(text, reach.Digest(), 32), '.')
	return string(append(text, host...))
}

// unscoped takes the label off again.
func unscoped(address string) (host, port string, err error) {
	host, port, err = net.SplitHostPort(address)
	_, host, _ = strings.Cut(host, ".")
	return host, port, err
}

func (t *transport) dial(ctx context.Context, _, address string) (net.Conn, error) {
	host, port, err := unscoped(address)
	if err != nil {
		return nil, err
	}
	return t.guard(ctx, tripOf(ctx).reach, net.JoinHostPort(host, port))
}

func (t *transport) dialTLS(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := t.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	host, _, _ := unscoped(address)
	secure := tls.Client(conn, &tls.Config{ServerName: host, RootCAs: t.roots, NextProtos: []string{"h2", "http/1.1"}})
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	if err := secure.HandshakeContext(ctx); err != nil {
		conn.Close()
		if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
			err = fmt.Errorf("%w; if the authority is your own, name its certificate in egress.caFile", err)
		}
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	return secure, nil
}

// A trip is the context of one request, and in the same allocation the parts
// that the request points to.
type trip struct {
	context.Context
	reach egress.Reach
	tried bool
	url   url.URL
	body  bytes.Reader
}

type tripKey struct{}

func (t *trip) Value(key any) any {
	if key == (tripKey{}) {
		return t
	}
	return t.Context.Value(key)
}

func tripOf(ctx context.Context) *trip { return ctx.Value(tripKey{}).(*trip) }

var errReplay = errors.New("the kept-alive connection was closed")

// refuseReplay never names a proxy. Proxy is the one hook that net/http calls
// before each try of a request and lets stop it.
func refuseReplay(r *http.Request) (*url.URL, error) {
	t := tripOf(r.Context())
	if t.tried {
		return nil, errReplay
	}
	t.tried = true
	return nil, nil
}

func (t *transport) roundTrip(ctx context.Context, r *request, terms effect.Terms) (*http.Response, error) {
	res, err := t.pooled.RoundTrip(r.outgoing(ctx, terms))
	if errors.Is(err, errReplay) {
		return t.single.RoundTrip(r.outgoing(ctx, terms))
	}
	return res, err
}

func (r *request) outgoing(ctx context.Context, terms effect.Terms) *http.Request {
	t := &trip{Context: ctx, reach: reachOf(terms), url: *r.url}
	t.url.Host = scoped(r.url.Host, terms.Party.ID, t.reach)
	out := http.Request{Method: r.method, URL: &t.url, Header: r.header, Host: cmp.Or(r.header.Get("Host"), r.url.Host)}
	if body := r.body; len(body) > 0 {
		// net/http knows this pair of types, and writes head and body at once.
		t.body.Reset(body)
		out.Body, out.ContentLength = io.NopCloser(&t.body), int64(len(body))
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	}
	return out.WithContext(t)
}
