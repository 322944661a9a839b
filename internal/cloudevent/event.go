// Package cloudevent reads and checks CloudEvents 1.0.
//
// An event is kept in its JSON form, as a decoded value, because that is what
// filters and workflows see, and so that integers keep every digit.
package cloudevent

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"mime"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/internal/value"
)

// MaxIdentity is the most bytes in an event's id, source or type.
const MaxIdentity = 1024

var required = []struct{ name, example string }{
	{"specversion", "1.0"}, {"id", "a text that is new for each event from its source"},
	{"source", "a URI that names the sender, such as /billing"}, {"type", "a name such as com.example.order.placed"},
}

// CheckIdentity checks what every logged event needs, whoever made it.
func CheckIdentity(event map[string]any) error {
	for _, r := range required {
		v := event[r.name]
		text, isText := v.(string)
		switch {
		case v == nil || v == "":
			return fmt.Errorf("%q is missing; set it to %s", r.name, r.example)
		case !isText:
			return fmt.Errorf("%q is %s; it must be a string, in quotes", r.name, value.Kind(v))
		case len(text) > MaxIdentity:
			return fmt.Errorf("%q is %d bytes, over the limit of %d", r.name, len(text), MaxIdentity)
		case !isString(text):
			return notString(r.name)
		}
	}
	if version := event["specversion"]; version != "1.0" {
		return fmt.Errorf(`"specversion" is %.20q; only "1.0" is supported`, version)
	}
	// A run gets its events in an array, which is one level deeper.
	if _, err := value.Of([]any{event}).JSON(value.MaxSize); err != nil {
		return fmt.Errorf("it cannot be stored: %w", err)
	}
	return nil
}

// check holds an event from outside to the whole specification. It drops null
// attributes, which count as absent.
func check(event map[string]any) error {
	maps.DeleteFunc(event, func(name string, v any) bool { return v == nil && name != "data" })
	for _, name := range slices.Sorted(maps.Keys(event)) {
		if err := checkName(name); err != nil {
			return err
		}
	}
	if err := CheckIdentity(event); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(event)) {
		if err := checkAttribute(name, event[name]); err != nil {
			return err
		}
	}
	if event["data_base64"] != nil && event["data"] != nil {
		return errors.New(`it has both "data" and "data_base64"; keep one`)
	}
	return nil
}

func checkName(name string) error {
	if name == "data_base64" || name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") == "" {
		return nil
	}
	return fmt.Errorf(`%.60q is not an attribute's name, which has only the lower-case letters a to z and digits; rename it, or move it under "data"`, name)
}

// formats holds the attributes that are strings, with what else each must be.
var formats = map[string]struct {
	valid func(string) bool
	want  string
}{
	"subject":         {func(s string) bool { return s != "" }, "a string that is not empty"},
	"source":          {func(s string) bool { _, err := url.Parse(s); return err == nil }, "a URI or a path, such as /billing"},
	"dataschema":      {func(s string) bool { u, err := url.Parse(s); return err == nil && u.IsAbs() }, "an absolute URI"},
	"datacontenttype": {isMediaType, "a media type, such as application/json"},
	"time":            {isTimestamp, "an RFC 3339 time with its zone, such as 2030-01-31T09:00:00Z"},
	"data_base64":     {func(s string) bool { _, err := base64.StdEncoding.DecodeString(s); return err == nil }, "padded base64"},
}

func checkAttribute(name string, v any) error {
	if name == "data" {
		return nil
	}
	text, isText := v.(string)
	if format, known := formats[name]; known && (!isText || !format.valid(text)) {
		return fmt.Errorf("%q must be %s", name, format.want)
	}
	switch v.(type) {
	case string:
		if name != "data_base64" && !isString(text) {
			return notString(name)
		}
	case bool, int, *big.Int:
	default:
		return fmt.Errorf(`%.60q is %s; an attribute is a string, a whole number or a boolean, so move it under "data"`, name, value.Kind(v))
	}
	return nil
}

func isString(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool {
		return unicode.IsControl(r) || r >= 0xFDD0 && unicode.Is(unicode.Noncharacter_Code_Point, r)
	})
}

func notString(name string) error {
	return fmt.Errorf("%.60q must be one line of UTF-8 text, with no control characters or noncharacters", name)
}

func isMediaType(s string) bool {
	media, _, err := mime.ParseMediaType(s)
	return err == nil && strings.Contains(media, "/")
}

// isTimestamp allows what RFC 3339 does and Go does not: lower case and leap seconds.
func isTimestamp(s string) bool {
	if len(s) > 19 && s[16:19] == ":60" {
		s = s[:17] + "59" + s[19:]
	}
	_, err := time.Parse(time.RFC3339, strings.ToUpper(s))
	return err == nil
}
