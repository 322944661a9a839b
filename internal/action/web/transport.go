package web

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/weir/weir/internal/action/egress"
)

// A transport sends one request, and sends it once more if a kept-alive
// connection turns out to be dead.
//
// A server may close an idle connection just as a request goes out, and that
// should not fault a run: effects are at least once, and the copy has the same
// idempotency key. Left alone, though, net/http repeats the request on every
// idle connection in turn, so one request that crashes its handler would be
// delivered thousands of times. The one copy goes on a new connection instead.
type transport struct{ pooled, single *http.Transport }

// maxIdle is above the number of slow calls that a node keeps in flight, so
// that the next wave finds its connections open.
const maxIdle = 8192

func newTransport(dial egress.Dial) transport {
	pooled := &http.Transport{
		DialContext:            dial,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           maxIdle,
		MaxIdleConnsPerHost:    maxIdle,
		IdleConnTimeout:        30 * time.Second,
		TLSHandshakeTimeout:    30 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
		// Every slow call holds both buffers. Large bodies pass them by.
		ReadBufferSize:  2 << 10,
		WriteBufferSize: 2 << 10,
		// Without pings, a dead HTTP/2 connection would take every later call.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
	single := pooled.Clone()
	single.DisableKeepAlives = true
	pooled.Proxy = refuseReplay
	return transport{pooled, single}
}

var errReplay = errors.New("the kept-alive connection was closed")

type triedKey struct{}

// refuseReplay never names a proxy. Proxy is the one hook that net/http calls
// before each try of a request and lets stop it.
func refuseReplay(r *http.Request) (*url.URL, error) {
	tried := r.Context().Value(triedKey{}).(*bool)
	if *tried {
		return nil, errReplay
	}
	*tried = true
	return nil, nil
}

func (t transport) roundTrip(ctx context.Context, r *request) (*http.Response, error) {
	res, err := t.pooled.RoundTrip(r.outgoing(context.WithValue(ctx, triedKey{}, new(bool))))
	if errors.Is(err, errReplay) {
		return t.single.RoundTrip(r.outgoing(ctx))
	}
	return res, err
}

func (r *request) outgoing(ctx context.Context) *http.Request {
	out := http.Request{Method: r.method, URL: r.url, Header: r.header, Host: r.header.Get("Host")}
	if body := r.body; len(body) > 0 {
		// net/http knows this pair of types, and writes head and body at once.
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		out.Body, _ = out.GetBody()
		out.ContentLength = int64(len(body))
	}
	return out.WithContext(ctx)
}
