// Package web is the one HTTP client that the load generator and every peer's
// steps use, so that none has better settings than another.
package web

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
)

// HTTP/1.1 with no proxy, and enough idle connections that none is dialled twice.
var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4096, DisableCompression: true}}

// A Server is where requests go.
type Server struct {
	Address string // host:port
	Token   string // sent as a bearer token, if set
	Org     string // the org in which Weir's admin token acts, if set
}

// A StatusError is a reply outside 2xx.
type StatusError struct {
	Request string
	Status  int
	Body    []byte
	Header  http.Header
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s: status %d: %.500s", e.Request, e.Status, bytes.TrimSpace(e.Body))
}

// Get decodes the JSON at path into reply, unless that is nil.
func (s Server) Get(ctx context.Context, path string, reply any) error {
	return s.Send(ctx, http.MethodGet, path, "", nil, reply)
}

// Post sends body as JSON and decodes the answer into reply, unless that is nil.
func (s Server) Post(ctx context.Context, path string, body, reply any) error {
	return s.sendJSON(ctx, http.MethodPost, path, body, reply)
}

// Put sends body as JSON.
func (s Server) Put(ctx context.Context, path string, body any) error {
	return s.sendJSON(ctx, http.MethodPut, path, body, nil)
}

func (s Server) sendJSON(ctx context.Context, method, path string, body, reply any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return s.Send(ctx, method, path, "application/json", data, reply)
}

// Send makes one request and reads all of its answer. A reply of type *[]byte gets it undecoded.
func (s Server) Send(ctx context.Context, method, path, contentType string, body []byte, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+s.Address+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	if s.Token != "" {
		request.Header.Set("Authorization", "Bearer "+s.Token)
	}
	if s.Org != "" {
		request.Header.Set("Weir-Org", s.Org)
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode/100 != 2:
		return &StatusError{method + " " + path, response.StatusCode, data, response.Header}
	case reply == nil:
		return nil
	}
	if raw, ok := reply.(*[]byte); ok {
		*raw = data
		return nil
	}
	if err := json.Unmarshal(data, reply); err != nil {
		return fmt.Errorf("%s %s: %w in %.500s", method, path, err, data)
	}
	return nil
}

// Probe is a check that the server answers at path.
func (s Server) Probe(path string) func(context.Context) error {
	return func(ctx context.Context) error { return s.Get(ctx, path, nil) }
}

// Reserve finds each server a different free port on loopback.
func Reserve(servers ...*Server) error {
	for _, s := range servers {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer listener.Close()
		s.Address = listener.Addr().String()
	}
	return nil
}
