// Package openapi turns call: openapi into an HTTP call, for Swagger 2 and
// OpenAPI 3.
//
// It reads only the operation that is called, and only what says how to send
// it. Published descriptions are large and seldom valid throughout, and a flaw
// in one corner should not stop a call to another.
package openapi

import (
	"context"

	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/action/web"
	"github.com/weir/weir/internal/effect"
)

// A Client is safe for concurrent use.
type Client struct {
	web       *web.Client
	documents *web.Documents[*document]
}

// New returns a client that fetches descriptions and calls operations through c.
func New(c *web.Client) *Client { return &Client{c, web.NewDocuments(c, outcome.Output, parse)} }

// Call carries out call: openapi under an idempotency key.
func (c *Client) Call(ctx context.Context, call *effect.OpenAPI, key string, terms effect.Terms) effect.Result {
	doc, fetch := c.documents.Get(ctx, call.Document, terms)
	if fetch.Fault != nil {
		return fetch
	}
	result := c.call(ctx, doc, call, key, terms)
	result.Secrets = append(result.Secrets, fetch.Secrets...)
	return result
}

func (c *Client) call(ctx context.Context, doc *document, call *effect.OpenAPI, key string, terms effect.Terms) effect.Result {
	op, known := doc.operations.Load(call.OperationID)
	if !known {
		r := reader{ctx: ctx, terms: terms, documents: c.documents, source: call.Document, root: node{doc, doc.tree}, files: map[string]*document{}}
		if op = r.find(call.OperationID); r.failure.Fault != nil {
			return r.failure
		}
		doc.operations.Store(call.OperationID, op)
	}
	request, f := op.(*operation).request(call.Parameters, outcome.Input(terms))
	if f != nil {
		return effect.Result{Fault: f}
	}
	request.Auth, request.Reply = call.Auth, call.Reply
	return c.web.Call(ctx, request, key, terms)
}
