package web

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/weir/weir/internal/action/calltest"
	"github.com/weir/weir/internal/action/egress"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

func newClient(t *testing.T) *Client {
	c := New(egress.Guard(nil), Options{UserAgent: "weir-test"})
	t.Cleanup(c.Close)
	return c
}

func do(t *testing.T, call effect.HTTP) effect.Result {
	return newClient(t).Call(t.Context(), &call, "key-1", calltest.Operator)
}

func get(t *testing.T, address string, auth effect.Auth) *effect.HTTP {
	return &effect.HTTP{Method: http.MethodGet, Endpoint: calltest.At(t, address, auth)}
}

func post(t *testing.T, address, contentType string, body any) effect.HTTP {
	call := effect.HTTP{Method: http.MethodPost, Endpoint: calltest.At(t, address, nil), Body: body}
	if contentType != "" {
		call.Header = http.Header{"content-type": {contentType}}
	}
	return call
}

func answering(t *testing.T, status int, contentType, body string) string {
	return calltest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = []string{contentType}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

func TestRequestBodies(t *testing.T) {
	echo := calltest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.ParseMultipartForm(1<<20) == nil {
			fmt.Fprint(w, "parts ", r.MultipartForm.Value)
			return
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s%s", r.Header.Get("Content-Type"), body, r.PostForm.Encode())
	})
	for _, tc := range []struct{ contentType, body, want string }{
		{"", `{"id":9007199254740993123}`, `application/json {"id":9007199254740993123}`},
		{"", `"hi"`, `application/json "hi"`},
		{"", `false`, `application/json false`},
		{"", `null`, ` `},
		{"application/merge-patch+json", `{"a":null}`, `application/merge-patch+json {"a":null}`},
		{"text/xml; charset=utf-8", `"<a>é</a>"`, `text/xml; charset=utf-8 <a>é</a>`},
		{FormType, `{"a":"x&b=y","c":[1,2],"d":null,"e":{"f":1}}`, FormType + ` a=x%26b%3Dy&c=1&c=2&e=%7B%22f%22%3A1%7D`},
		{FormType, `"a=1"`, FormType + ` a=1`},
		{MultipartType, `{"a":"x","c":[1,2]}`, `parts map[a:[x] c:[1 2]]`},
	} {
		if got := calltest.Output(t, do(t, post(t, echo, tc.contentType, calltest.JSON(t, tc.body)))); got != tc.want {
			t.Errorf("%s as %q: the server got %q, want %q", tc.body, tc.contentType, got, tc.want)
		}
	}
	calltest.Fault(t, do(t, post(t, echo, "text/csv", []any{1})), fault.Validation, 400, "an array", "text/csv")
}

func TestRequestHead(t *testing.T) {
	echo := calltest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, r.Header[idempotencyKey], r.UserAgent(), r.Host == "api.test", r.URL.Query().Get("q"))
	})
	call := *get(t, echo+"?q=a é", nil)
	if got := calltest.Output(t, do(t, call)); got != "[key-1] weir-test false a é\n" {
		t.Errorf("by default the server got %q", got)
	}
	call.Header = http.Header{"idempotency-key": {"mine\n"}, "User-Agent": {"me"}, "Host": {"api.test"}}
	if got := calltest.Output(t, do(t, call)); got != "[mine] me true a é\n" {
		t.Errorf("with the author's headers the server got %q", got)
	}
	call.Header = http.Header{"X-Note": {"a\r\nX-Admin: 1"}}
	calltest.Fault(t, do(t, call), fault.Validation, 400, "X-Note", "line break")
	calltest.Fault(t, do(t, *get(t, "ftp://files.test/a", nil)), fault.Configuration, 400, "http and https")
}

func TestResponseContent(t *testing.T) {
	for _, tc := range []struct{ contentType, body, want string }{
		{"application/json", ` {"id": 9007199254740993123} `, `{"id":9007199254740993123}`},
		{"Application/Problem+JSON; charset=UTF-8", "\ufeff[1]", `[1]`},
		{"application/json", "\xff\xfe[\x001\x00]\x00", `[1]`},
		{"application/json; charset=iso-8859-1", "\"\xe9\"", `"é"`},
		{"application/json", "", `null`},
		{"application/json", "\n", `null`},
		{"text/plain", `{"a":1}`, `"{\"a\":1}"`},
		{"text/csv; charset=Shift_JIS", "\x93\xfa", `"日"`},
		{"application/atom+xml", "<a/>", `"<a/>"`},
		{"", "hello", `"hello"`},
		{"image/png", "\x89PNG", `"iVBORw=="`},
	} {
		got := calltest.Output(t, do(t, *get(t, answering(t, 200, tc.contentType, tc.body), nil)))
		if !reflect.DeepEqual(got, calltest.JSON(t, tc.want)) {
			t.Errorf("%q as %s: got %#v, want %s", tc.body, tc.contentType, got, tc.want)
		}
	}
	broken := get(t, answering(t, 200, JSONType, `{"a":`), nil)
	calltest.Fault(t, do(t, *broken), fault.Communication, 502, "line 1, column 6", "output: raw")
	broken.Output = effect.Raw
	if got := calltest.Output(t, do(t, *broken)); got != "eyJhIjo=" {
		t.Errorf("raw output is %v", got)
	}
}

func TestResponseOutputShowsNoCredentials(t *testing.T) {
	server := answering(t, 201, JSONType, `{"id":1}`)
	call := get(t, strings.Replace(server, "//", "//ada:hunter22@", 1)+"/pets?a=1", nil)
	call.Header, call.Output = http.Header{"X-Api-Key": {"k"}, "Cookie": {"c"}, "X-Trace": {"t"}}, effect.Response
	got := calltest.Output(t, do(t, *call)).(map[string]any)
	delete(got["headers"].(map[string]any), "Date")
	want := calltest.JSON(t, `{"statusCode": 201, "content": {"id": 1},
		"headers": {"Content-Type": "application/json", "Content-Length": "8"},
		"request": {"method": "GET", "uri": "`+server+`/pets?a=1", "headers": {
			"Authorization": "***", "X-Api-Key": "***", "Cookie": "***", "X-Trace": "t",
			"Idempotency-Key": "key-1", "User-Agent": "weir-test", "Accept": "application/json, */*;q=0.8"}}}`)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestSizeLimits(t *testing.T) {
	full := strings.Repeat("a", 15<<20)
	server := calltest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		switch r.URL.Path {
		case "/declared":
			w.Header().Set("Content-Length", "20000000")
		case "/endless":
			w.Header().Set("Content-Encoding", "gzip")
			packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			for err := error(nil); err == nil && r.Context().Err() == nil; {
				_, err = io.WriteString(packed, full[:1<<16])
			}
		default:
			body, _ := io.ReadAll(r.Body)
			_, _ = w.Write(body)
		}
	})
	if got := calltest.Output(t, do(t, post(t, server, "text/plain", full))); got != full {
		t.Error("a body at the limit did not come back")
	}
	calltest.Fault(t, do(t, post(t, server, "text/plain", full+"a")), fault.Runtime, 413, "actionInputSize", "is 15728641 bytes", "15MiB")
	for _, contentType := range []string{JSONType, FormType} {
		calltest.Fault(t, do(t, post(t, server, contentType, map[string]any{"a": full})), fault.Runtime, 413, "actionInputSize", "is 157286")
	}
	calltest.Fault(t, do(t, *get(t, server+"/declared", nil)), fault.Runtime, 413, "actionOutputSize", "is 20000000 bytes", "15MiB")
	endless := get(t, server+"/endless", nil)
	endless.Header = http.Header{"Accept-Encoding": {"gzip, br"}}
	calltest.Fault(t, do(t, *endless), fault.Runtime, 413, "actionOutputSize", "at least 15728641")
	head := get(t, server+"/declared", nil)
	head.Method = http.MethodHead
	if got := calltest.Output(t, do(t, *head)); got != nil {
		t.Errorf("HEAD gave %v", got)
	}
}
