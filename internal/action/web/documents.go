package web

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/weir/weir/internal/action/cache"
	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

const (
	documentLife = 5 * time.Minute
	// documentCacheSize counts text. Parsed, it takes several times as much.
	documentCacheSize = 32 << 20
	// entrySize is charged for every cached thing, so tiny ones are bounded too.
	entrySize = 1 << 10
	// fetchTimeout bounds a fetch that calls share, which could otherwise hang
	// for as long as new calls kept joining it.
	fetchTimeout = time.Minute
)

var errFetchTimeout = errors.New("no answer within a minute")

// A fingerprint stands for an org, a URL and every credential used with it, so
// that what one caller fetched never reaches another org or other credentials.
type fingerprint [sha256.Size]byte

func fingerprintOf(terms effect.Terms, location string, auth effect.Auth) fingerprint {
	return sha256.Sum256(fmt.Appendf(nil, "%d %q %#v", terms.Party.ID, location, auth))
}

// A documentKey also has the terms of the fetch, so that a document is fetched
// anew once they change.
type documentKey struct {
	fingerprint
	reach uint64
	limit int
}

// Documents fetches, parses and caches one kind of external resource.
type Documents[T any] struct {
	client *Client
	limit  func(effect.Terms) outcome.Limit
	parse  func(text []byte, location *url.URL) (T, error)
	cache  *cache.Cache[documentKey, fetched[T]]
}

type fetched[T any] struct {
	document T
	result   effect.Result
}

// NewDocuments returns an empty cache. Parse gets UTF-8 text and the URL that
// it came from after redirects; what it returns is shared between goroutines.
func NewDocuments[T any](c *Client, limit func(effect.Terms) outcome.Limit, parse func(text []byte, location *url.URL) (T, error)) *Documents[T] {
	return &Documents[T]{c, limit, parse, cache.New[documentKey, fetched[T]](documentCacheSize)}
}

// Get returns the document at an endpoint. The result has the secrets that the
// fetch derived, and its fault if it failed.
func (d *Documents[T]) Get(ctx context.Context, from effect.Endpoint, terms effect.Terms) (T, effect.Result) {
	got, err := d.cache.Get(ctx, d.key(from, terms),
		func(ctx context.Context, _ fetched[T]) cache.Item[fetched[T]] { return d.fetch(ctx, from, terms) })
	if err != nil {
		got.result.Fault = outcome.Broken(ctx, "GET "+Display(from.URL), err)
	}
	return got.handOut()
}

// Cached is Get without the fetch. It returns zero values if one is needed.
func (d *Documents[T]) Cached(from effect.Endpoint, terms effect.Terms) (T, effect.Result) {
	got, fresh := d.cache.Peek(d.key(from, terms))
	if !fresh {
		got = fetched[T]{}
	}
	return got.handOut()
}

// ParsedBy returns the same cache with a parser that only the caller has.
func (d *Documents[T]) ParsedBy(parse func(text []byte, location *url.URL) (T, error)) *Documents[T] {
	return &Documents[T]{d.client, d.limit, parse, d.cache}
}

func (d *Documents[T]) key(from effect.Endpoint, terms effect.Terms) documentKey {
	return documentKey{fingerprintOf(terms, from.URL.String(), from.Auth), reachOf(terms).Digest(), d.limit(terms).Bytes}
}

func (got fetched[T]) handOut() (T, effect.Result) {
	got.result.Authorization = nil // $authorization describes the task's own call
	got.result.Secrets = slices.Clone(got.result.Secrets)
	return got.document, got.result
}

func (d *Documents[T]) fetch(ctx context.Context, from effect.Endpoint, terms effect.Terms) (item cache.Item[fetched[T]]) {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, errFetchTimeout)
	defer cancel()
	x := d.client.exchange(terms, d.limit(terms))
	x.readable = x.limit.Measured() // the limit is on the text, whatever its encoding
	res, f := x.get(ctx, from)
	if f != nil {
		item.Value.result = x.failed(f)
		return item
	}
	text := res.text()
	if len(text) > x.limit.Bytes {
		item.Value.result = x.failed(x.limit.Exceeded(Display(from.URL), int64(len(text))))
		return item
	}
	document, err := d.parse(text, res.request.url)
	if err != nil {
		item.Value.result = x.failed(fault.Configuration.New("%s: %v", Display(from.URL), err))
		return item
	}
	size := entrySize + len(text)
	if compiled, ok := any(document).(interface{ Weight() int }); ok {
		size += compiled.Weight()
	}
	return cache.Item[fetched[T]]{Value: fetched[T]{document, x.result}, Size: size, Life: documentLife}
}

func (x *exchange) get(ctx context.Context, from effect.Endpoint) (*response, *fault.Fault) {
	r, f := x.client.prepare(&effect.HTTP{Method: http.MethodGet, Endpoint: from}, "", outcome.Input(x.terms))
	if f != nil {
		return nil, f
	}
	res, f := x.follow(ctx, r, true)
	if f == nil && res.status/100 != 2 {
		return nil, x.rejected(res)
	}
	return res, f
}
