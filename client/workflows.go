package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// A Workflow is one version of a definition.
type Workflow struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Version   string `json:"version"`
	Title     string `json:"title,omitempty"`
	CreatedAt Time   `json:"createdAt"`
	// Created is set by Apply when the version is new.
	Created bool `json:"created,omitempty"`
	// Versions and Definition are set when one workflow is asked for.
	Versions   []string `json:"versions,omitempty"`
	Definition string   `json:"definition,omitempty"`
}

// Apply stores a definition in YAML or JSON. A version never changes: applying
// it again is harmless, and applying something else under its number is refused.
func (c *Client) Apply(ctx context.Context, definition []byte) (*Workflow, error) {
	return call[Workflow](ctx, c, request{method: http.MethodPost, path: "/v1/workflows", header: http.Header{"Content-Type": {"application/yaml"}}, body: definition})
}

// Workflows lists the newest version of each workflow.
func (c *Client) Workflows(ctx context.Context) (*Page[Workflow], error) {
	return call[Page[Workflow]](ctx, c, request{method: http.MethodGet, path: "/v1/workflows"})
}

// Workflow returns a version of namespace/name with its definition. An empty version is the newest.
func (c *Client) Workflow(ctx context.Context, name, version string) (*Workflow, error) {
	path, err := workflowPath(name)
	if err != nil {
		return nil, err
	}
	return call[Workflow](ctx, c, request{method: http.MethodGet, path: path, query: query("version", version)})
}

func workflowPath(workflow string) (string, error) {
	namespace, name, ok := strings.Cut(workflow, "/")
	if !ok || namespace == "" || name == "" {
		return "", fmt.Errorf("%q does not name a workflow; write NAMESPACE/NAME", workflow)
	}
	return "/v1/workflows/" + url.PathEscape(namespace) + "/" + url.PathEscape(name), nil
}
