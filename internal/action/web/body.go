package web

import (
	"bytes"
	"errors"
	"maps"
	"mime"
	"mime/multipart"
	"net/url"
	"slices"
	"strings"

	"github.com/weir/weir/internal/action/outcome"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
)

// The media types that an object can be sent as.
const (
	JSONType      = "application/json"
	FormType      = "application/x-www-form-urlencoded"
	MultipartType = "multipart/form-data"
)

// MediaType is a Content-Type in lower case, without its parameters.
func MediaType(contentType string) string {
	media, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(media))
}

// IsJSON reports whether a media type is JSON or built on it.
func IsJSON(media string) bool {
	return strings.HasSuffix(media, "/json") || strings.HasSuffix(media, "+json") ||
		strings.HasPrefix(media, "application/x-amz-json")
}

// encode sets the body in the form that the Content-Type asks for.
func (r *request) encode(body any, limit outcome.Limit) *fault.Fault {
	if body == nil {
		return nil
	}
	if r.header["Content-Type"] == nil {
		r.header["Content-Type"] = contentJSON
	}
	media := MediaType(r.header.Get("Content-Type"))
	fields, isObject := body.(map[string]any)
	var err error
	switch {
	case IsJSON(media):
		r.body, err = value.Append(make([]byte, 0, 128), body, limit.Measured())
	case isObject && media == FormType:
		err = r.encodeForm(fields, limit.Measured())
	case isObject && media == MultipartType:
		err = r.encodeMultipart(fields, limit.Measured())
	default:
		text, ok := value.Text(body)
		if !ok {
			return fault.Validation.New("%s: the body is %s, which cannot be sent as %s; give a string, or a JSON Content-Type", r, value.Kind(body), media)
		}
		r.body = []byte(text)
	}
	switch _, stopped := errors.AsType[*value.SizeError](err); {
	case stopped:
		return limit.Reached(r.String()+": the request body", max(len(r.body), limit.Measured()+1))
	case err != nil:
		return fault.Validation.New("%s: the body cannot be encoded: %v", r, err)
	case len(r.body) > limit.Bytes:
		return limit.Exceeded(r.String()+": the request body", int64(len(r.body)))
	}
	return nil
}

func (r *request) encodeForm(fields map[string]any, limit int) error {
	form := url.Values{}
	err := eachField(fields, limit, func(name, text string) error {
		form.Add(name, text)
		return nil
	})
	if err == nil {
		r.body = []byte(form.Encode())
	}
	return err
}

func (r *request) encodeMultipart(fields map[string]any, limit int) error {
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	err := errors.Join(eachField(fields, limit, parts.WriteField), parts.Close())
	r.body = body.Bytes()
	r.header.Set("Content-Type", mime.FormatMediaType(MultipartType, map[string]string{"boundary": parts.Boundary()}))
	return err
}

// eachField visits the fields of a form in order of name. An array repeats its
// name, null is left out, and anything nested deeper is JSON.
func eachField(fields map[string]any, limit int, visit func(name, text string) error) error {
	room := limit
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		items, isArray := fields[name].([]any)
		if !isArray {
			items = []any{fields[name]}
		}
		for _, item := range items {
			if item == nil {
				continue
			}
			text, err := FieldText(item, limit)
			if err != nil {
				return err
			}
			if room -= len(name) + len(text) + 1; room < 0 {
				return &value.SizeError{Limit: limit}
			}
			if err := visit(name, text); err != nil {
				return err
			}
		}
	}
	return nil
}

// FieldText spells a scalar as itself, and an array or object as JSON.
func FieldText(v any, limit int) (string, error) {
	if text, ok := value.Text(v); ok {
		return text, nil
	}
	text, err := value.Append(nil, v, limit)
	return string(text), err
}
