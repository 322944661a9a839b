package openapi

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/weir/weir/internal/action/web"
)

var methods = []string{"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"}

// An operation is what it takes to call one, the same for every version of OpenAPI.
type operation struct {
	id, method string
	server     *url.URL
	path       string // with {names}
	parameters []parameter
	body       *body // nil if it takes none
}

// A body is how an operation takes its request body.
type body struct {
	contentType string
	required    bool
	// name is the parameter that holds the whole body, beside requestBody.
	name string
	// fields are the properties of its schema, and open says it allows others.
	fields []string
	open   bool
}

func (r *reader) isSwagger() bool { return r.root.get("swagger").exists() }

// find reads the operation with an id. Its result counts only without a failure.
func (r *reader) find(id string) *operation {
	if !r.isSwagger() && !r.root.get("openapi").exists() {
		r.fail("this is not an OpenAPI document: it has neither an openapi nor a swagger field")
		return nil
	}
	var others []string
	paths := r.resolve(r.root.get("paths"))
	for _, path := range slices.Sorted(maps.Keys(paths.members())) {
		item := r.resolve(paths.get(path))
		for _, method := range methods {
			switch other := item.get(method).get("operationId").text(); other {
			case "":
			case id:
				// A broken path elsewhere does not matter, unless this one needs the same file.
				r.failure.Fault = nil
				maps.DeleteFunc(r.files, func(_ string, doc *document) bool { return doc == nil })
				return r.operation(id, method, path, item)
			default:
				others = append(others, other)
			}
		}
	}
	r.fail("there is no operation %q; the operations are %s", id, choices(others, id))
	return nil
}

func (r *reader) operation(id, method, path string, item node) *operation {
	n := item.get(method)
	op := &operation{id: id, method: strings.ToUpper(method), path: path, server: r.server(n, item)}
	// The operation's own parameters come first, and so replace those of its path.
	for _, p := range slices.Concat(n.get("parameters").items(), item.get("parameters").items()) {
		switch p = r.resolve(p); {
		case p.get("in").text() != "body":
			op.declare(r.parameter(p))
		case op.body == nil:
			op.body = r.body(p.get("name").text(), preferred(r.consumes(n)), p, p.get("schema"))
		}
	}
	if slices.ContainsFunc(op.parameters, func(p parameter) bool { return p.in == inForm }) {
		op.body = &body{contentType: web.FormType}
		if consumes := r.consumes(n); slices.Contains(consumes, web.MultipartType) && !slices.Contains(consumes, web.FormType) {
			op.body.contentType = web.MultipartType
		}
	}
	if described := r.resolve(n.get("requestBody")); described.exists() {
		content := described.get("content")
		contentType := preferred(slices.Sorted(maps.Keys(content.members())))
		op.body = r.body("body", contentType, described, content.get(contentType).get("schema"))
	}
	r.declareKeys(op)
	return op
}

func (op *operation) declare(p parameter) {
	if !slices.ContainsFunc(op.parameters, func(q parameter) bool { return q.name == p.name && q.in == p.in }) {
		op.parameters = append(op.parameters, p)
	}
}

// declareKeys makes API keys parameters, as the language has no authentication for them.
func (r *reader) declareKeys(op *operation) {
	schemes := r.root.at("/components/securitySchemes")
	if r.isSwagger() {
		schemes = r.root.get("securityDefinitions")
	}
	for _, name := range slices.Sorted(maps.Keys(schemes.members())) {
		if scheme := r.resolve(schemes.get(name)); scheme.get("type").text() == "apiKey" {
			op.declare(r.parameter(scheme))
		}
	}
}

func (r *reader) consumes(op node) []string {
	if own := op.get("consumes"); own.exists() {
		return own.texts()
	}
	return r.root.get("consumes").texts()
}

// preferred picks the content type that carries JSON data best.
func preferred(types []string) string {
	rank := func(contentType string) int {
		switch media := web.MediaType(contentType); {
		case media == web.JSONType:
			return 0
		case web.IsJSON(media):
			return 1
		case media == web.FormType:
			return 2
		case media == web.MultipartType:
			return 3
		}
		return 4
	}
	if len(types) == 0 {
		return web.JSONType
	}
	return slices.MinFunc(types, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
}

func (r *reader) body(name, contentType string, described, schema node) *body {
	if strings.Contains(contentType, "*") {
		contentType = web.JSONType
	}
	b := &body{contentType: contentType, required: described.get("required").isTrue(), name: name}
	seen := map[node]bool{}
	for schemas := []node{schema}; len(schemas) > 0; schemas = schemas[1:] {
		s := schemas[0]
		if ref := s.get("$ref"); ref.text() != "" {
			if seen[ref] {
				continue
			}
			seen[ref] = true
			schemas = append(schemas, r.resolve(s))
		}
		b.fields = slices.AppendSeq(b.fields, maps.Keys(s.get("properties").members()))
		more := s.get("additionalProperties")
		b.open = b.open || more.exists() && more.text() != "false"
		for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
			schemas = append(schemas, s.get(keyword).items()...)
		}
	}
	b.open = b.open || len(b.fields) == 0
	if slices.Contains(b.fields, name) { // a comment's text is often called body
		b.name = ""
	}
	return b
}

// server is the URL that the operation's path is added to.
func (r *reader) server(op, item node) *url.URL {
	base := *r.root.in.location
	base.User = nil // the document's credentials are not the operation's
	address := "/"
	if r.isSwagger() {
		if schemes := slices.Concat(op.get("schemes").texts(), r.root.get("schemes").texts()); len(schemes) > 0 && !slices.Contains(schemes, base.Scheme) {
			base.Scheme = schemes[0]
		}
		address = "//" + cmp.Or(r.root.get("host").text(), base.Host) + "/" + strings.TrimPrefix(r.root.get("basePath").text(), "/")
	} else if servers := slices.Concat(op.get("servers").items(), item.get("servers").items(), r.root.get("servers").items()); len(servers) > 0 {
		address = cmp.Or(servers[0].get("url").text(), address)
		variables := servers[0].get("variables")
		for name := range variables.members() {
			address = strings.ReplaceAll(address, "{"+name+"}", variables.get(name).get("default").text())
		}
	}
	server, err := base.Parse(address)
	if err != nil || !web.IsURL(server) {
		r.fail("the server %q is not an http or https URL", address)
	}
	return server
}
