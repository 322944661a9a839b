package web

import (
	"bytes"
	"encoding/base64"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
)

func (res *response) output(form effect.Output) (*value.Doc, *fault.Fault) {
	content, f := res.content(form == effect.Raw)
	if f != nil || form != effect.Response {
		return content, f
	}
	r := res.request
	uri := *r.url
	uri.User = nil
	sent := headerValue(r.header)
	for name := range sent {
		if isCredential(name) {
			sent[name] = mask
		}
	}
	return value.Of(map[string]any{
		"request":    map[string]any{"method": r.method, "uri": uri.String(), "headers": sent},
		"statusCode": res.status,
		"headers":    headerValue(res.header),
		"content":    content.Value(),
	}), nil
}

func (res *response) content(raw bool) (*value.Doc, *fault.Fault) {
	if len(res.body) == 0 {
		return value.Of(nil), nil
	}
	switch media := res.mediaType(); {
	case raw:
	case IsJSON(media):
		return res.parse()
	case isText(media):
		return value.Of(string(res.text())), nil
	}
	return value.Of(base64.StdEncoding.EncodeToString(res.body)), nil
}

func (res *response) parse() (*value.Doc, *fault.Fault) {
	text := res.text()
	if len(bytes.TrimSpace(text)) == 0 {
		return value.Of(nil), nil
	}
	doc, err := value.Parse(text)
	if err != nil {
		return nil, outcome.Rejected(http.StatusBadGateway,
			"%s answered %d with a body that is labelled JSON but is not: %v; output: raw takes any body", res.request, res.status, err)
	}
	return doc, nil
}

func (res *response) mediaType() string {
	contentType := res.header.Get("Content-Type")
	if contentType == "" {
		contentType = http.DetectContentType(res.body)
	}
	return MediaType(contentType)
}

func isText(media string) bool {
	kind, subtype, _ := strings.Cut(media, "/")
	switch subtype[strings.LastIndexByte(subtype, '+')+1:] {
	case "xml", "yaml", "x-yaml", "toml", "javascript", "x-www-form-urlencoded", "x-ndjson", "jsonl", "csv", "graphql", "sql", "jwt":
		return true
	}
	return kind == "text"
}

// text is the body in UTF-8, going by its byte order mark or else its charset.
func (res *response) text() []byte {
	encoding := unicode.UTF8
	if contentType := res.header.Get("Content-Type"); strings.Contains(contentType, ";") {
		_, parameters, _ := mime.ParseMediaType(contentType)
		if named, err := htmlindex.Get(parameters["charset"]); err == nil {
			encoding = named
		}
	}
	if encoding == unicode.UTF8 && utf8.Valid(res.body) {
		return bytes.TrimPrefix(res.body, []byte("\ufeff")) // the usual case needs no copy
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), res.body) // decoders replace what they cannot read
	return text
}

func headerValue(header http.Header) map[string]any {
	v := make(map[string]any, len(header))
	for name, values := range header {
		v[name] = strings.ToValidUTF8(strings.Join(values, ", "), "\ufffd")
	}
	return v
}
