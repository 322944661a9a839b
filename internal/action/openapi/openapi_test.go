package openapi

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/internal/action/calltest"
	"github.com/weir/weir/internal/action/egress"
	"github.com/weir/weir/internal/action/web"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
)

// A site serves the files of testdata under /docs/, and echoes other requests.
type site struct {
	*Client
	url     string
	fetches atomic.Int64
}

func newSite(t *testing.T) *site {
	c := web.New(egress.Guard(nil), web.Options{UserAgent: "weir-test"})
	t.Cleanup(c.Close)
	s := &site{Client: New(c)}
	s.url = calltest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if name, ok := strings.CutPrefix(r.URL.Path, "/docs/"); ok {
			if name != "lost.yaml" { // failures are not cached
				s.fetches.Add(1)
			}
			http.ServeFile(w, r, "testdata/"+name)
			return
		}
		fmt.Fprint(w, r.Method, " ", r.RequestURI)
		for _, name := range []string{"Authorization", "X-Tags", "X-Key", "Cookie", "Content-Type"} {
			if text := r.Header.Get(name); text != "" {
				fmt.Fprint(w, " ", text)
			}
		}
		if body, _ := io.ReadAll(r.Body); len(body) > 0 {
			fmt.Fprintf(w, " %s", body)
		}
	})
	return s
}

func (s *site) try(t *testing.T, file, id, parameters string) effect.Result {
	return s.Call(t.Context(), &effect.OpenAPI{
		Document:    calltest.At(t, s.url+"/docs/"+file, nil),
		OperationID: id,
		Parameters:  calltest.JSON(t, parameters).(map[string]any),
	}, "k", calltest.Operator)
}

func TestRequests(t *testing.T) {
	s := newSite(t)
	for _, tc := range []struct{ file, id, parameters, want string }{
		{"swagger.json", "findBooks", `{"shelf": "new"}`, "GET /v2/books?shelf=new"},
		{"swagger.json", "findBooks", `{"shelf": ["a", "b"], "ids": [1, 2], "words": ["x", "y"]}`, "GET /v2/books?shelf=a&shelf=b&ids=1,2&words=x%7Cy"},
		{"swagger.json", "addBook", `{"book": {"title": "T"}, "X-Key": "k"}`, `POST /v2/books k application/json {"title":"T"}`},
		{"swagger.json", "addBook", `{"title": "T"}`, `POST /v2/books application/json {"title":"T"}`},
		{"swagger.json", "renameBook", `{"id": 9007199254740993, "title": "a&b"}`, "POST /v2/books/9007199254740993 " + web.FormType + " title=a%26b"},
		{"v3.yaml", "getBook", `{"id": "a/b?c #{id}"}`, "GET /api/v3/books/a%2Fb%3Fc%20%23%7Bid%7D"},
		{"v3.yaml", "getBook", `{"id": 1, "fields": ["a&b", "c"], "draft": false, "X-Tags": ["x", "y"], "sid": "a; b=c"}`,
			"GET /api/v3/books/1?fields=a%26b&fields=c&draft=false x,y sid=a%3B%20b%3Dc"},
		{"v3.yaml", "getBook", `{"id": 1, "fields": [], "draft": null, "filter": {"a": 1}}`, "GET /api/v3/books/1?filter=%7B%22a%22%3A1%7D"},
		{"v3.yaml", "putBook", `{"id": 1, "body": {"any": 1}}`, `PUT /api/v3/books/1 application/json {"any":1}`},
		{"v3.yaml", "putBook", `{"id": 1, "title": "T", "pages": 2}`, `PUT /api/v3/books/1 application/json {"pages":2,"title":"T"}`},
		{"v3.yaml", "comment", `{"body": "nice"}`, `POST /elsewhere/comments application/json {"body":"nice"}`},
		{"v3.yaml", "comment", `{"requestBody": {"body": "nice"}}`, `POST /elsewhere/comments application/json {"body":"nice"}`},
		{"v3.yaml", "listShelves", `{"limit": 5}`, "GET /api/v3/shelves?limit=5"},
	} {
		if got := calltest.Output(t, s.try(t, tc.file, tc.id, tc.parameters)); got != tc.want {
			t.Errorf("%s with %s:\ngot  %s\nwant %s", tc.id, tc.parameters, got, tc.want)
		}
	}
}

func TestStyles(t *testing.T) {
	const scalar, array, object = `"blue"`, `["blue","black"]`, `{"G":2,"R":1}`
	for _, tc := range []struct {
		in, style string
		explode   bool
		v, want   string
	}{
		{inPath, "simple", false, object, "G,2,R,1"},
		{inPath, "simple", true, object, "G=2,R=1"},
		{inPath, "label", false, array, ".blue,black"},
		{inPath, "label", true, array, ".blue.black"},
		{inPath, "matrix", false, scalar, ";c=blue"},
		{inPath, "matrix", true, array, ";c=blue;c=black"},
		{inPath, "matrix", true, object, ";G=2;R=1"},
		{inQuery, "form", false, array, "c=blue,black"},
		{inQuery, "form", true, object, "G=2&R=1"},
		{inQuery, "form", true, `""`, "c="},
		{inQuery, "spaceDelimited", false, array, "c=blue%20black"},
		{inQuery, "deepObject", true, object, "c%5BG%5D=2&c%5BR%5D=1"},
	} {
		p := new(reader).parameter(node{v: map[string]any{"name": "c", "in": tc.in, "style": tc.style, "explode": tc.explode}})
		if got, err := p.spell(calltest.JSON(t, tc.v), 1<<20); got != tc.want || err != nil {
			t.Errorf("%+v: got %q, %v", tc, got, err)
		}
	}
}

func TestFaults(t *testing.T) {
	s := newSite(t)
	for _, tc := range []struct {
		file, id, parameters string
		kind                 fault.Kind
		words                string
	}{
		{"swagger.json", "findbook", `{}`, fault.Configuration, "the operations are findBooks, addBook, renameBook"},
		{"swagger.json", "findBooks", `{}`, fault.Validation, `needs the query parameter "shelf"`},
		{"swagger.json", "findBooks", `{"shelf": 1, "word": 1}`, fault.Validation, `no parameter "word"; its parameters are words, `},
		{"swagger.json", "addBook", `{}`, fault.Validation, `request body; give it as the parameter "book"`},
		{"v3.yaml", "putBook", `{"id": 1, "titel": "T"}`, fault.Validation, `no parameter "titel"; its parameters are title, `},
		{"v3.yaml", "putBook", `{"id": 1, "body": {}, "title": "T"}`, fault.Validation, `no parameter "title"`},
		{"v3.yaml", "getBook", `{"id": ".."}`, fault.Validation, "another path"},
		{"v3.yaml", "getBook", `{"id": 1, "X-Tags": "a\nb"}`, fault.Validation, "line break"},
		{"v3.yaml", "local", `{}`, fault.Configuration, "not an http or https URL"},
		{"v3.yaml", "circular", `{}`, fault.Configuration, "back to itself"},
		{"v3.yaml", "dangling", `{}`, fault.Configuration, "points at nothing"},
		{"shelves.yaml", "listShelves", `{}`, fault.Configuration, "not an OpenAPI document"},
	} {
		calltest.Fault(t, s.try(t, tc.file, tc.id, tc.parameters), tc.kind, 400, tc.words)
	}
	calltest.Fault(t, s.try(t, "missing.yaml", "getBook", `{}`), fault.Communication, 404, "/docs/missing.yaml")
	calltest.Fault(t, s.try(t, "v3.yaml", "lost", `{}`), fault.Communication, 404, "/docs/lost.yaml")
}

func TestADescriptionIsFetchedOnce(t *testing.T) {
	s := newSite(t)
	var calls sync.WaitGroup
	for range 50 {
		calls.Go(func() {
			if f := s.try(t, "v3.yaml", "listShelves", `{}`).Fault; f != nil {
				t.Error(f)
			}
		})
	}
	if calls.Wait(); s.fetches.Load() != 2 {
		t.Errorf("%d fetches of 2 files", s.fetches.Load())
	}
}

func TestTheDocumentsCredentialsStayWithIt(t *testing.T) {
	s := newSite(t)
	other := calltest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("credentials followed a $ref to another server")
		}
		fmt.Fprint(w, "get: {operationId: ping}")
	})
	private := calltest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer for-docs":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/paths":
			fmt.Fprintf(w, "/ping: {$ref: %q}", other)
		default:
			fmt.Fprintf(w, "openapi: 3.0.0\nservers: [{url: %q}]\npaths: {$ref: paths}", s.url)
		}
	})
	call := effect.OpenAPI{Document: calltest.At(t, private, &effect.Bearer{Token: "for-docs"}), OperationID: "ping"}
	if result := s.Call(t.Context(), &call, "", calltest.Operator); calltest.Output(t, result) != "GET /ping" || fmt.Sprint(result.Secrets) != "[for-docs]" {
		t.Errorf("got %v with the secrets %v", result.Output.Value(), result.Secrets)
	}
	call.Auth = &effect.Bearer{Token: "for-calls"}
	if got := calltest.Output(t, s.Call(t.Context(), &call, "", calltest.Operator)); got != "GET /ping Bearer for-calls" {
		t.Errorf("got %v", got)
	}
	call.Document.Auth = nil
	calltest.Fault(t, s.Call(t.Context(), &call, "", calltest.Operator), fault.Communication, 401)
}

func TestAnAliasBombIsRefused(t *testing.T) {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	if _, err := parse([]byte(text), nil); err == nil || !strings.Contains(err.Error(), "alias") {
		t.Errorf("got %v", err)
	}
}
