package cloudevent_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/cloudevent"
	"github.com/weir/weir/internal/value"
)

func binary(contentType string, more ...string) http.Header {
	header := http.Header{"Ce-Specversion": {"1.0"}, "Ce-Id": {"1"}, "Ce-Source": {"/s"}, "Ce-Type": {"t"}, "Content-Type": {contentType}}
	for i := 0; i < len(more); i += 2 {
		header.Add(more[i], more[i+1])
	}
	return header
}

func with(members string) string {
	return `{"specversion":"1.0","id":"1","source":"/s","type":"t",` + members + `}`
}

var (
	structured = http.Header{"Content-Type": {"Application/CloudEvents+JSON; charset=UTF-8"}}
	batch      = http.Header{"Content-Type": {client.EventBatchType}}
)

type request struct {
	header     http.Header
	body, want string
}

func TestReadsEachMode(t *testing.T) {
	for _, c := range []request{
		{binary("application/vnd.x+json"), "123456789012345678901234567890", `"data":123456789012345678901234567890,`},
		{binary("text/plain"), "{not json", `"data":"{not json"`},
		{binary("text/plain; charset=latin1"), "\xc3\xa9", `"data_base64":"w6k="`},
		{binary("application/octet-stream"), "abc", `"data_base64":"YWJj"`},
		{binary(""), "", `{"id":"1","source":"/s","specversion":"1.0","type":"t"}`},
		{binary("", "ce-subject", "a+b%20%e2%82%AC%2520"), "", `"subject":"a+b €%20"`},
		{binary("", "CE-Note", `"say \"hi\""`), "", `"note":"say \"hi\""`},
		{structured, "\ufeff" + with(`"subject":null,"data":null`), `{"data":null,"id":"1","source":"/s","specversion"`},
		{structured, with(`"time":"2016-12-31t23:59:60.5z","n":7,"flag":true`), `"n":7`},
		{batch, "[" + with(`"data":"x"`) + "," + with(`"data_base64":"eA=="`) + "]", `"type":"t"}{"data_base64":"eA=="`},
	} {
		events, err := cloudevent.Read(c.header, []byte(c.body))
		var got []byte
		for _, event := range events {
			got = append(got, value.Of(event).Encoded()...)
		}
		if err != nil || !strings.Contains(string(got), c.want) {
			t.Errorf("%q: got %s, %v; want %s", c.body, got, err, c.want)
		}
	}
}

func TestRefusalSaysWhatToFix(t *testing.T) {
	for _, c := range []request{
		{http.Header{"Content-Type": {"application/json"}}, with(`"data":1`), "Content-Type: " + client.EventType},
		{http.Header{"Content-Type": {"application/cloudevents+avro"}}, "", "cannot be read as"},
		{http.Header{"Ce-Specversion": {"1.0"}}, "", `"id" is missing`},
		{binary("application/json"), "{", "the body is not"},
		{binary("application/x-www-form-urlencoded"), "{}", "send Content-Type: application/json"},
		{binary("", "ce-subject", "%C0%A0"), "", "UTF-8"},
		{binary("", "ce-subject", "100%"), "", "write % as %25"},
		{binary("", "ce-subject", "%EF%BF%BF"), "", "noncharacters"},
		{binary("text/plain", "Content-Encoding", "gzip"), "\x1f\x8b", "without a Content-Encoding"},
		{binary("", "ce-id", "2"), "", "send it once"},
		{binary("", "ce-datacontenttype", "a/b"), "", "not allowed"},
		{structured, `{"specversion":"0.3","id":"1","source":"/s","type":"t"}`, `only "1.0"`},
		{structured, `{"specversion":"1.0","id":1}`, "in quotes"},
		{structured, `{"specversion":"1.0","id":"a\nb"}`, "control characters"},
		{structured, fmt.Sprintf(`{"specversion":"1.0","id":"%01025d"}`, 0), "limit of 1024"},
		{structured, with(`"orderId":1`), "lower-case"},
		{structured, with(`"order":{}`), `move it under "data"`},
		{structured, with(`"time":"2030-01-31 09:00"`), "RFC 3339"},
		{structured, with(`"dataschema":"x"`), "absolute URI"},
		{structured, with(`"data_base64":"?"`), "base64"},
		{structured, with(`"data":1,"data_base64":"eA=="`), "keep one"},
		{structured, "[]", client.EventBatchType},
		{binary("application/json"), strings.Repeat("[", value.MaxDepth-1) + strings.Repeat("]", value.MaxDepth-1), "cannot be stored"},
		{batch, "{}", "send an array"},
		{batch, "[" + with(`"data":1`) + ",7]", "body[1]"},
		{batch, "[" + strings.Repeat("0,", client.MaxEventBatch) + "0]", "over the limit of 1000"},
	} {
		if _, err := cloudevent.Read(c.header, []byte(c.body)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q: got %v; want %q", c.body, err, c.want)
		}
	}
}
