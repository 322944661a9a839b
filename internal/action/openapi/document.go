package openapi

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/weir/weir/internal/action/web"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
)

const (
	maxHops  = 32   // of a $ref to a $ref
	maxFiles = 2000 // of one description
)

// A document is one file of a description.
type document struct {
	location   *url.URL
	tree       any
	operations sync.Map // id to *operation, filled as they are called
}

func parse(text []byte, location *url.URL) (*document, error) {
	tree, err := value.Decode(text)
	if err != nil && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		err = yaml.Load(text, &tree, yaml.WithUniqueKeys(false))
	}
	if err != nil {
		return nil, fmt.Errorf("this is not an OpenAPI document in JSON or YAML: %w", err)
	}
	return &document{location: location, tree: tree}, nil
}

// A node is a place in a document. One that is absent or has the wrong shape
// reads as empty.
type node struct {
	in *document
	v  any
}

func (n node) exists() bool { return n.v != nil }

func (n node) isTrue() bool { return n.text() == "true" }

func (n node) text() string {
	text, _ := value.Text(n.v)
	return text
}

func (n node) members() map[string]any {
	if mixed, ok := n.v.(map[any]any); ok { // YAML with a key such as 200
		members := make(map[string]any, len(mixed))
		for key, v := range mixed {
			members[fmt.Sprint(key)] = v
		}
		return members
	}
	members, _ := n.v.(map[string]any)
	return members
}

func (n node) get(name string) node { return node{n.in, n.members()[name]} }

func (n node) items() (items []node) {
	list, _ := n.v.([]any)
	for _, v := range list {
		items = append(items, node{n.in, v})
	}
	return items
}

func (n node) texts() (texts []string) {
	for _, item := range n.items() {
		texts = append(texts, item.text())
	}
	return texts
}

// at follows a JSON pointer.
func (n node) at(pointer string) node {
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, step := range strings.Split(pointer, "/")[1:] {
		list, _ := n.v.([]any)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			n.v = list[i]
		} else {
			n = n.get(unescape.Replace(step))
		}
	}
	return n
}

// A reader reads one operation out of a description, fetching the other files
// that it needs. It keeps the first failure, and reads on past it.
type reader struct {
	ctx       context.Context
	terms     effect.Terms
	documents *web.Documents[*document]
	source    effect.Endpoint
	root      node
	files     map[string]*document
	failure   effect.Result
}

func (r *reader) fail(format string, args ...any) node {
	if r.failure.Fault == nil {
		r.failure.Fault = fault.Configuration.New("%s: %s", web.Display(r.source.URL), fmt.Sprintf(format, args...))
	}
	return node{}
}

// resolve returns what a node refers to, or the node if it is no reference.
func (r *reader) resolve(n node) node {
	for range maxHops {
		ref, isRef := n.get("$ref").v.(string)
		if !isRef {
			return n
		}
		file, pointer, _ := strings.Cut(ref, "#")
		if decoded, err := url.PathUnescape(pointer); err == nil {
			pointer = decoded
		}
		in := n.in
		if file != "" {
			if in = r.fetch(n.in.location, file); in == nil {
				return node{}
			}
		}
		if n = (node{in, in.tree}).at(pointer); !n.exists() {
			return r.fail("the $ref to #%s in %s points at nothing", pointer, web.Display(in.location))
		}
	}
	return r.fail("a $ref leads back to itself")
}

func (r *reader) fetch(base *url.URL, file string) *document {
	location, err := base.Parse(file)
	if err != nil || !web.IsURL(location) {
		r.fail("the $ref %q is not an http or https URL, nor relative to one", file)
		return nil
	}
	if doc, seen := r.files[location.String()]; seen {
		return doc
	}
	if len(r.files) == maxFiles {
		r.fail("it refers to more than %d files", maxFiles)
		return nil
	}
	from := effect.Endpoint{URL: location}
	if web.SameServer(r.source.URL, location) {
		from.Auth = r.source.Auth
	}
	doc, result := r.documents.Get(r.ctx, from, r.terms)
	if result.Fault != nil && r.failure.Fault == nil {
		r.failure = result
	}
	r.files[location.String()] = doc
	return doc
}
