package openapi

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/weir/weir/internal/action/web"
	"github.com/weir/weir/internal/value"
)

// Where a parameter goes.
const (
	inPath   = "path"
	inQuery  = "query"
	inHeader = "header"
	inCookie = "cookie"
	inForm   = "formData"
)

type parameter struct {
	name, in string
	required bool
	// style is OpenAPI 3's name for how a value is spelled, or "json".
	style     string
	explode   bool
	delimiter string // between the items of a value that is not exploded
}

func (r *reader) parameter(n node) parameter {
	p := parameter{name: n.get("name").text(), in: n.get("in").text(), style: "form"}
	p.required = n.get("required").isTrue() || p.in == inPath
	if p.in == inPath || p.in == inHeader {
		p.style = "simple"
	}
	format := n.get("collectionFormat").text()
	if r.isSwagger() {
		p.explode = format == "multi"
	} else {
		p.style = cmp.Or(n.get("style").text(), p.style)
		p.explode = n.get("explode").isTrue() || !n.get("explode").exists() && p.style == "form"
		format = p.style
	}
	for contentType := range n.get("content").members() {
		if web.IsJSON(web.MediaType(contentType)) {
			p.style = "json"
		}
	}
	switch p.delimiter = ","; format {
	case "ssv", "spaceDelimited":
		p.delimiter = p.escape(" ")
	case "tsv":
		p.delimiter = p.escape("\t")
	case "pipes", "pipeDelimited":
		p.delimiter = p.escape("|")
	}
	return p
}

// escape leaves a value no way to add a segment, a parameter or a cookie.
// Headers are checked, and forms escaped, where they are sent.
func (p parameter) escape(text string) string {
	if p.in == inHeader || p.in == inForm {
		return text
	}
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}

// A piece is a scalar, an item of an array or a member of an object, escaped.
type piece struct{ key, text string }

func (p parameter) pieces(v any, limit int) (pieces []piece, err error) {
	room := limit
	add := func(key string, v any) {
		if v == nil || err != nil {
			return
		}
		var text string
		text, err = web.FieldText(v, limit)
		pieces = append(pieces, piece{p.escape(key), p.escape(text)})
		if room -= len(key) + len(p.name) + len(text) + 1; room < 0 {
			err = &value.SizeError{Limit: limit}
		}
	}
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			add("", item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			add(key, v[key])
		}
	default:
		add("", v)
	}
	return pieces, err
}

// spell writes a value in the parameter's style. The styles are those of
// RFC 6570: a prefix, then pieces that may be named, with a separator between.
func (p parameter) spell(v any, limit int) (string, error) {
	if p.style == "json" {
		text, err := value.Append(nil, v, limit)
		if err != nil {
			return "", err
		}
		v = string(text)
	}
	pieces, err := p.pieces(v, limit)
	if err != nil || len(pieces) == 0 {
		return "", err
	}
	name := p.escape(p.name)
	prefix, label, separator := "", "", ","
	switch {
	case p.in == inQuery:
		label, separator = name+"=", "&"
	case p.in == inCookie:
		label, separator = name+"=", "; "
	case p.style == "matrix":
		prefix, label, separator = ";", name+"=", ";"
	case p.style == "label":
		prefix, separator = ".", "."
	}
	_, isObject := v.(map[string]any)
	explode := p.explode || p.style == "deepObject"
	var parts []string
	for _, piece := range pieces {
		switch {
		case isObject && p.style == "deepObject":
			parts = append(parts, name+"%5B"+piece.key+"%5D="+piece.text)
		case isObject && explode:
			parts = append(parts, piece.key+"="+piece.text)
		case isObject:
			parts = append(parts, piece.key, piece.text)
		case explode:
			parts = append(parts, label+piece.text)
		default:
			parts = append(parts, piece.text)
		}
	}
	if explode {
		return prefix + strings.Join(parts, separator), nil
	}
	return prefix + label + strings.Join(parts, p.delimiter), nil
}
