package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
)

// wholeBody names the request body in every operation that has one.
const wholeBody = "requestBody"

// request is the HTTP call for the operation with these arguments.
func (op *operation) request(arguments map[string]any, limit outcome.Limit) (*effect.HTTP, *fault.Fault) {
	call := &effect.HTTP{Method: op.method, Header: http.Header{}}
	path, form, rest := op.path, map[string]any{}, maps.Clone(arguments)
	var query, cookies []string
	for _, p := range op.parameters {
		v := arguments[p.name]
		delete(rest, p.name)
		if v == nil {
			if p.required {
				return nil, op.invalid("needs the %s parameter %q", p.in, p.name)
			}
			continue
		}
		text, err := p.spell(v, limit.Measured())
		if _, tooLong := errors.AsType[*value.SizeError](err); tooLong {
			return nil, limit.Reached("the parameter "+p.name, limit.Measured()+1)
		}
		switch {
		case len(text) > limit.Bytes:
			return nil, limit.Exceeded("the parameter "+p.name, int64(len(text)))
		case err != nil:
			return nil, op.invalid("cannot take its parameter %q: %v", p.name, err)
		case p.in == inPath && (text == "" || text == "." || text == ".."):
			return nil, op.invalid("cannot take %q for the path parameter %q, which would make it another path", text, p.name)
		case p.in == inPath:
			path = strings.ReplaceAll(path, "{"+p.name+"}", text)
		case p.in == inHeader:
			call.Header.Set(p.name, text)
		case p.in == inForm && p.explode:
			form[p.name] = v
		case p.in == inForm:
			form[p.name] = text
		case text == "":
		case p.in == inQuery:
			query = append(query, text)
		case p.in == inCookie:
			cookies = append(cookies, text)
		}
	}
	if len(cookies) > 0 {
		call.Header.Set("Cookie", strings.Join(cookies, "; "))
	}
	var f *fault.Fault
	if call.Body, f = op.content(rest); f != nil {
		return nil, f
	}
	if len(form) > 0 {
		call.Body = form
	}
	if call.Body != nil && call.Header["Content-Type"] == nil {
		call.Header.Set("Content-Type", op.body.contentType)
	}
	call.URL, f = op.url(path, query)
	return call, f
}

// content makes the body of the arguments that no parameter took: either one
// that is the whole body, or its fields.
func (op *operation) content(rest map[string]any) (any, *fault.Fault) {
	b := cmp.Or(op.body, new(body))
	for _, name := range []string{wholeBody, b.name} {
		if whole, given := rest[name]; given && op.body != nil {
			if delete(rest, name); len(rest) > 0 {
				return nil, op.unknown(slices.Min(slices.Collect(maps.Keys(rest))), []string{name})
			}
			if whole != nil {
				return whole, nil
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		if !b.open && !slices.Contains(b.fields, name) {
			return nil, op.unknown(name, append([]string{b.name}, b.fields...))
		}
	}
	switch {
	case len(rest) > 0:
		return rest, nil
	case b.required:
		return nil, op.invalid("needs a request body; give it as the parameter %q", cmp.Or(b.name, wholeBody))
	}
	return nil, nil
}

func (op *operation) url(path string, query []string) (*url.URL, *fault.Fault) {
	if strings.Contains(path, "{") {
		return nil, fault.Configuration.New("the operation %s does not declare every parameter of its path %s", op.id, op.path)
	}
	u, err := url.Parse(op.server.Scheme + "://" + op.server.Host + strings.TrimSuffix(op.server.EscapedPath(), "/") + "/" + strings.TrimPrefix(path, "/"))
	if err != nil {
		return nil, fault.Configuration.New("the operation %s has the path %q, which is not valid in a URL", op.id, op.path)
	}
	if u.RawQuery != "" { // some descriptions put a fixed query in the path
		query = append([]string{u.RawQuery}, query...)
	}
	u.RawQuery = strings.Join(query, "&")
	return u, nil
}

func (op *operation) invalid(format string, args ...any) *fault.Fault {
	return fault.Validation.New("the operation %s %s", op.id, fmt.Sprintf(format, args...))
}

func (op *operation) unknown(name string, known []string) *fault.Fault {
	for _, p := range op.parameters {
		known = append(known, p.name)
	}
	return op.invalid("has no parameter %q; its parameters are %s", name, choices(known, name))
}

// choices lists names for a message, starting with those most like the one given.
func choices(names []string, given string) string {
	const most = 20
	given = strings.ToLower(given[:min(len(given), 100)])
	distance := map[string]int{}
	for _, name := range names {
		distance[name] = levenshtein.ComputeDistance(given, strings.ToLower(name))
	}
	delete(distance, "")
	names = slices.SortedFunc(maps.Keys(distance), func(a, b string) int {
		return cmp.Or(cmp.Compare(distance[a], distance[b]), cmp.Compare(a, b))
	})
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
