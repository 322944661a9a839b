package cloudevent

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/value"
)

// Read returns the events of a request in binary, structured or batch mode. Its error is a problem.
func Read(header http.Header, body []byte) ([]map[string]any, error) {
	if coding := header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, problem.New(http.StatusUnsupportedMediaType, "the body is encoded as %.40q; send it without a Content-Encoding", coding)
	}
	media, parameters, _ := mime.ParseMediaType(header.Get("Content-Type"))
	var event map[string]any
	var err error
	switch {
	case media == client.EventBatchType:
		return readBatch(body)
	case media == client.EventType:
		event, err = readStructured(body)
	case strings.HasPrefix(media, "application/cloudevents"):
		return nil, problem.New(http.StatusUnsupportedMediaType, "events cannot be read as %.80s; send %s, %s, or ce- headers", media, client.EventType, client.EventBatchType)
	default:
		event, err = readBinary(header, media, parameters["charset"], body)
	}
	if err != nil {
		return nil, problem.New(http.StatusBadRequest, "the event is not valid: %v", err)
	}
	return []map[string]any{event}, nil
}

// ParseJSON reads a body of JSON, also where it was a file with a byte order mark.
func ParseJSON(body []byte) (*value.Doc, error) { return value.Parse(syntax.Decode(body)) }

func decode(body []byte) (any, error) { return value.Decode(syntax.Decode(body)) }

func readStructured(body []byte) (map[string]any, error) {
	v, err := decode(body)
	if _, many := v.([]any); many {
		return nil, errors.New("the body is an array; send a batch with Content-Type: " + client.EventBatchType)
	} else if err != nil {
		return nil, err
	}
	return asEvent(v)
}

func asEvent(v any) (map[string]any, error) {
	event, ok := v.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("it is %s; it must be an object with specversion, id, source and type", value.Kind(v))
	}
	return event, check(event)
}

func readBatch(body []byte) ([]map[string]any, error) {
	v, err := decode(body)
	items, ok := v.([]any)
	switch {
	case err != nil:
		return nil, problem.New(http.StatusBadRequest, "the batch is not valid: %v", err)
	case !ok:
		return nil, problem.New(http.StatusBadRequest, "the batch is %s; send an array, or one event with Content-Type: %s", value.Kind(v), client.EventType)
	case len(items) > client.MaxEventBatch:
		return nil, problem.New(http.StatusRequestEntityTooLarge, "the batch has %d events, over the limit of %d; send several batches", len(items), client.MaxEventBatch)
	}
	events := make([]map[string]any, len(items))
	var mistakes []client.Mistake
	for i, item := range items {
		if events[i], err = asEvent(item); err != nil {
			mistakes = append(mistakes, client.Mistake{Location: fmt.Sprintf("body[%d]", i), Message: err.Error()})
		}
	}
	if mistakes != nil {
		refusal := problem.New(http.StatusBadRequest, "the event at %s is not valid, so none of the batch was stored: %s", mistakes[0].Location, mistakes[0].Message)
		refusal.Errors = mistakes
		return nil, refusal
	}
	return events, nil
}

func readBinary(header http.Header, media, charset string, body []byte) (event map[string]any, err error) {
	if event, err = readHeaders(header); err != nil {
		return nil, err
	}
	if contentType := header.Get("Content-Type"); contentType != "" {
		event["datacontenttype"] = contentType
	}
	switch {
	case len(body) == 0:
	case strings.HasSuffix(media, "/json") || strings.HasSuffix(media, "+json"):
		if event["data"], err = decode(body); err != nil {
			return nil, fmt.Errorf("the Content-Type says JSON, and the body is not: %w", err)
		}
	case media == "application/x-www-form-urlencoded" && bytes.ContainsAny(body[:1], "{["):
		return nil, errors.New("the body looks like JSON, and the Content-Type says that it is a form; send Content-Type: application/json")
	case isText(media, charset) && utf8.Valid(body):
		event["data"] = string(body)
	default:
		event["data_base64"] = base64.StdEncoding.EncodeToString(body)
	}
	if err := check(event); err != nil {
		return nil, fmt.Errorf("%w (in binary mode an attribute is the header ce-NAME)", err)
	}
	return event, nil
}

func isText(media, charset string) bool {
	if charset != "" {
		return strings.EqualFold(charset, "utf-8") || strings.EqualFold(charset, "us-ascii")
	}
	return strings.HasPrefix(media, "text/") || strings.HasSuffix(media, "xml") || strings.HasSuffix(media, "yaml") || media == "application/x-www-form-urlencoded"
}

func readHeaders(header http.Header) (map[string]any, error) {
	event := map[string]any{}
	for key, values := range header {
		name, isAttribute := strings.CutPrefix(strings.ToLower(key), "ce-")
		if !isAttribute {
			continue
		}
		text, err := url.PathUnescape(unquote(values[0]))
		switch {
		case name == "data" || name == "data_base64" || name == "datacontenttype":
			return nil, fmt.Errorf("the header ce-%s is not allowed; the data is the body, and its type the Content-Type", name)
		case len(values) > 1:
			return nil, fmt.Errorf("the header ce-%.60s is given %d times; send it once", name, len(values))
		case err != nil:
			return nil, fmt.Errorf("the header ce-%.60s is not percent-encoded; write %% as %%25", name)
		}
		event[name] = text
	}
	if len(event) == 0 {
		return nil, errors.New("there are no ce- headers; send ce-specversion, ce-id, ce-source and ce-type, or the whole event as JSON with Content-Type: " + client.EventType)
	}
	return event, nil
}

// unquote undoes HTTP's quoted string, which senders built on older bindings use.
func unquote(text string) string {
	if len(text) < 2 || text[0] != '"' || text[len(text)-1] != '"' {
		return text
	}
	var plain []byte
	for i := 1; i < len(text)-1; i++ {
		if text[i] == '\\' {
			i++
		}
		plain = append(plain, text[i])
	}
	return string(plain)
}
