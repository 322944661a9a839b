package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

// schemaHost counts the requests to a handler, and puts its address in place of SCHEMAS.
func schemaHost(t *testing.T, handler http.HandlerFunc) (in func(string) string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(host.Close)
	return func(definition string) string { return strings.ReplaceAll(definition, "SCHEMAS", host.URL) }, requests
}

const checkedInput = `
input: {schema: {resource: {endpoint: SCHEMAS/order}}}` + double

func TestExternalSchema(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	in, requests := schemaHost(t, func(w http.ResponseWriter, r *http.Request) {
		if given := r.Header.Get("Authorization"); !up.Load() || given != "Bearer "+secret {
			http.Error(w, "not now, "+given, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(w, "properties:\n  path: {const: /echo/1}\n")
	})
	d, s := newDownstream(t), newUser(t).serve()
	s.request("PUT /v1/secrets/registry", `{"value": "`+secret+`\n"}`)
	body := d.in(in(`
use: {secrets: [registry]}
do:
  - send:
      call: http
      with: {method: post, endpoint: 'DOWNSTREAM/echo/{n}', headers: {Authorization: '${ $secrets.registry }'}}
      output:
        schema:
          resource:
            endpoint: {uri: 'SCHEMAS/reply?key=in-the-query', authentication: {bearer: {token: '${ $secrets.registry }'}}}`))
	s.weir("validate", s.define("checked", body))
	s.apply("checked", body)
	equal(t, "fetches before any run", requests.Load(), 0)

	id := s.start("checked", `{"n": 1}`)
	failure := s.ends(id, client.Faulted).Error
	contains(t, failure.Type, "communication")
	contains(t, failure.Detail, in("SCHEMAS/reply"), "503")
	hidden(t, "in-the-query", "the fault", failure.Detail)

	up.Store(true)
	s.weir("runs", "retry", id)
	contains(t, s.output(id), `"authorization":"***"`) // the header lost the secret's line break
	equal(t, "calls", len(d.calls("/echo")), 1)

	contains(t, s.ends(s.start("checked", `{"n": 2}`), client.Faulted).Error.Detail, "the output does not match its schema", "/path")
	equal(t, "fetches", requests.Load(), 2)
	hidden(t, secret, "what is shown", s.allShown()+s.log())
}

func TestExternalSchemaReachesNoFurther(t *testing.T) {
	t.Parallel()
	in, requests := schemaHost(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"$ref": "http://%s/other"}`, r.Host)
	})
	s := newUser(t).serve()
	s.apply("checked", in(checkedInput))
	failure := s.ends(s.start("checked", `{"n": 1}`), client.Faulted).Error
	contains(t, failure.Type, "configuration")
	contains(t, failure.Detail, in("SCHEMAS/order"), "outside the schema")

	s.request("PUT /v1/orgs/guest", `{}`)
	s.answers(201, "POST /v1/workflows", workflow("checked", in(checkedInput)), "Weir-Org", "guest")
	contains(t, s.answers(200, "POST /v1/workflows/test/checked/runs?wait=30s", `{"n": 1}`, "Weir-Org", "guest"), "errors/communication", "egress")
	equal(t, "fetches", requests.Load(), 1)
}

func TestSlowSchemaHost(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	in, requests := schemaHost(t, func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			<-r.Context().Done()
			return
		}
		time.Sleep(time.Second)
		fmt.Fprint(w, "type: object")
	})
	d, s := newDownstream(t), newUser(t).serve()
	s.apply("double", double)
	s.apply("checked", d.in(in(`
do:
  - nap: {wait: PT0.2S}
  - send:
      input: {schema: {resource: {endpoint: SCHEMAS/order}}}
      timeout: {after: PT0.9S}
      call: http
      with: {method: post, endpoint: DOWNSTREAM/send}`)))
	id := s.start("checked", `{}`)
	waitFor(t, "the fetch", func() bool { return requests.Load() == 1 })
	sameJSON(t, s.output(s.start("double", `{"n": 2}`)), `{"twice": 4}`)
	equal(t, "ended before the run that came after it", s.run(id).Ended(), false)
	failure := s.ends(id, client.Faulted).Error
	contains(t, failure.Type, "communication")
	contains(t, failure.Detail, in("SCHEMAS/order"), "no answer within 5s")

	// A shutdown faults nothing, and the fetch does not use up the task's timeout.
	id = s.start("checked", `{}`)
	waitFor(t, "the second fetch", func() bool { return requests.Load() == 2 })
	s.stop()
	up.Store(true)
	s.boot()
	s.ends(id, client.Completed)
}
