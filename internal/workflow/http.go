package workflow

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/syntax"
)

func action(request field[effect.Request]) *Action { return &Action{Request: request.Eval} }

func (c *compiler) http(n *node) *Action {
	f := c.fields(n, "method", "endpoint", "headers", "query", "body", "output", "redirect")
	method, endpoint := typed(c, f.need("method"), asMethod), c.endpoint(f.need("endpoint"))
	header, query := mapped(c, f.get("headers"), asHeader), mapped(c, f.get("query"), asQuery)
	body, reply := typed(c, f.get("body"), asIs), c.reply(f)
	return action(func(e *evaluation) effect.Request {
		r := &effect.HTTP{Method: method(e), Endpoint: endpoint(e), Header: header(e), Body: body(e), Reply: reply}
		if more := query(e); more != "" && r.URL.RawQuery != "" {
			r.URL.RawQuery += "&" + more
		} else {
			r.URL.RawQuery += more
		}
		return r
	})
}

func (c *compiler) openAPI(n *node) *Action {
	f := c.fields(n, "document", "operationId", "parameters", "authentication", "output", "redirect")
	document, operation := c.resource(f.need("document")), typed(c, f.need("operationId"), asGivenText)
	parameters, auth, reply := mapped(c, f.get("parameters"), asObject), c.authentication(f.get("authentication")), c.reply(f)
	return action(func(e *evaluation) effect.Request {
		return &effect.OpenAPI{Document: document(e), OperationID: operation(e), Parameters: parameters(e), Auth: auth(e), Reply: reply}
	})
}

var outputs = []string{effect.Content: "content", effect.Raw: "raw", effect.Response: "response"}

func (c *compiler) reply(f fields) effect.Reply {
	return effect.Reply{Output: effect.Output(c.choice(f.get("output"), outputs...)), Redirect: c.flag(f.get("redirect"), false)}
}

func (c *compiler) resource(n *node) field[effect.Endpoint] {
	f := c.fields(n, "name", "endpoint")
	c.text(f.get("name"))
	return c.endpoint(f.need("endpoint"))
}

func (c *compiler) endpoint(n *node) field[effect.Endpoint] {
	var authentication *node
	if n.is(syntax.Object) {
		f := c.fields(n, "uri", "authentication")
		n, authentication = f.need("uri"), f.get("authentication")
	}
	url, auth := c.url(n), c.authentication(authentication)
	return func(e *evaluation) effect.Endpoint { return effect.Endpoint{URL: url(e), Auth: auth(e)} }
}

func asMethod(v any) (string, error) {
	method, _ := v.(string)
	if !httpguts.ValidHeaderFieldName(method) { // both are tokens
		return "", errors.New("is not an HTTP method; use one such as get, post, put, patch or delete")
	}
	return strings.ToUpper(method), nil
}

// eachValue calls add for the members of an object in the order of their
// names, once for each item of a list, and not at all for null.
func eachValue(v any, add func(name, text string) error) error {
	object, err := asObject(v)
	if len(object) == 0 {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		items, isList := object[name].([]any)
		if !isList {
			items = []any{object[name]}
		}
		for _, item := range items {
			text, err := asText(item)
			if err != nil {
				return fmt.Errorf("has a value for %.80q that %w", name, err)
			}
			if item != nil {
				if err := add(name, text); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func asHeader(v any) (http.Header, error) {
	object, _ := v.(map[string]any)
	for name := range object {
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, errors.New("has a name that is not a header's; use letters, digits and hyphens")
		}
	}
	header := make(http.Header, len(object))
	return header, eachValue(v, func(name, text string) error {
		// A YAML block or a secret's file leaves a line break at the end.
		text = strings.Trim(text, " \t\r\n")
		if !httpguts.ValidHeaderFieldValue(text) {
			return fmt.Errorf("has a line break or control character in %.80q; remove it, or encode the value with @uri or @base64", name)
		}
		header.Add(name, text)
		return nil
	})
}

func asQuery(v any) (string, error) {
	var pairs []string
	size := 0
	err := eachValue(v, func(name, text string) error {
		if size += len(name) + len(text) + 2; size > maxURL {
			return errLongURL
		}
		pairs = append(pairs, percentEncode(name, "")+"="+percentEncode(text, ""))
		return nil
	})
	return strings.Join(pairs, "&"), err
}
