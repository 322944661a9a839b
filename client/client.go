// Package client is the Go client for a Weir server, and the types of its API.
//
//	weir := client.New("http://127.0.0.1:3000", token)
//	run, err := weir.Start(ctx, "ops/restart", input, client.StartOptions{Wait: 30 * time.Second})
//
// A refusal by the server is a *Problem.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// A Client calls one server. It is safe for concurrent use once its fields are set.
type Client struct {
	// Org is the org in which the instance's admin token acts. Empty is "default".
	Org string
	// Patience is how long one call may spend waiting out refusals that carry a
	// Retry-After, as a full buffer's does. Zero returns them at once.
	Patience time.Duration
	// OnWait, if set, is told of each such wait.
	OnWait func(*Problem)
	HTTP   *http.Client

	base, token string
}

// New returns a client whose Patience is half an hour, which outlasts the
// windows of the built-in plans. A call's context can end the wait sooner.
func New(serverURL, token string) *Client {
	return &Client{Patience: 30 * time.Minute, HTTP: newHTTP(nil), base: strings.TrimRight(serverURL, "/"), token: token}
}

// A request is one call of the API.
type request struct {
	method, path string
	query        url.Values
	header       http.Header
	// body is sent as it is. Without a Content-Type in header it is JSON.
	body []byte
}

// call makes a request and decodes the reply.
func call[T any](ctx context.Context, c *Client, r request) (*T, error) {
	response, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	reply := new(T)
	if err == nil && len(body) > 0 {
		err = json.Unmarshal(body, reply)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the reply to %s %s: %w", r.method, r.path, err)
	}
	return reply, nil
}

// callWith is call with a body that is encoded as JSON.
func callWith[T, B any](ctx context.Context, c *Client, r request, body B) (_ *T, err error) {
	if r.body, err = json.Marshal(body); err != nil {
		return nil, err
	}
	return call[T](ctx, c, r)
}

// send returns a successful response. A refusal with Retry-After is safe to repeat.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	for patience := c.Patience; ; {
		response, err := c.sendOnce(ctx, r)
		problem, refused := errors.AsType[*Problem](err)
		if !refused || problem.RetryAfter == 0 {
			return response, err
		}
		wait := time.Duration(problem.RetryAfter) * time.Second
		if deadline, ok := ctx.Deadline(); wait > patience || ok && time.Until(deadline) < wait {
			return nil, problem
		}
		if patience -= wait; c.OnWait != nil {
			c.OnWait(problem)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, errors.Join(problem, ctx.Err())
		}
	}
}

func (c *Client) sendOnce(ctx context.Context, r request) (*http.Response, error) {
	target := c.base + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	req, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if r.header != nil {
		req.Header = r.header.Clone()
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	if r.body != nil && req.Header.Get("Content-Type") == "" {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.Org != "" {
		req.Header.Set("Weir-Org", c.Org)
	}
	response, err := c.HTTP.Do(req)
	if problem, ok := errors.AsType[*Problem](err); ok {
		return nil, problem
	} else if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	problem := &Problem{}
	if json.NewDecoder(response.Body).Decode(problem) != nil {
		problem = &Problem{Title: http.StatusText(response.StatusCode)} // something in front of Weir answered
		if response.StatusCode == http.StatusBadRequest && req.URL.Scheme == "http" {
			problem.Detail = "the request was not understood; if the server has TLS, its address begins with https://"
		}
	}
	problem.Status = response.StatusCode
	problem.RetryAfter = retryAfter(response)
	return nil, problem
}

// query makes a query of names and values, leaving out those that are empty.
func query(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			values.Set(pairs[i], pairs[i+1])
		}
	}
	return values
}

// nonZero spells a number or a duration for a query, and zero as nothing.
func nonZero[T int | time.Duration](v T) string {
	if v == 0 {
		return ""
	}
	return fmt.Sprint(v)
}

func (c *Client) remove(ctx context.Context, path string) error {
	_, err := call[struct{}](ctx, c, request{method: http.MethodDelete, path: path})
	return err
}

// download copies a reply of any length.
func (c *Client) download(ctx context.Context, r request, w io.Writer) error {
	response, err := c.send(ctx, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(w, response.Body)
	return err
}
