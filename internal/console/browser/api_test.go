package browser

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

// send makes a request such as "GET /v1/runs", with headers in pairs.
func (s *server) send(route, body string, headers ...string) (status int, header http.Header, text []byte) {
	method, path, _ := strings.Cut(route, " ")
	request := must(http.NewRequestWithContext(s.ctx, method, s.url+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		panic(err)
	}
	defer reply.Body.Close()
	return reply.StatusCode, reply.Header, must(io.ReadAll(reply.Body))
}

// ask calls as the admin, and decodes a reply of 200.
func ask[T any](s *server, route, body string) (v T) {
	s.t.Helper()
	status, _, text := s.send(route, body, "Authorization", "Bearer "+adminToken)
	if err := json.Unmarshal(text, &v); status != http.StatusOK || err != nil {
		s.t.Fatalf("%s: %d %s", route, status, text)
	}
	return v
}

func TestTheSessionsCookie(t *testing.T) {
	s := newServer(t)
	signIn := func(headers ...string) *http.Cookie {
		_, header, _ := s.send("POST /v1/session", `{"token": "`+adminToken+`"}`, headers...)
		return must(http.ParseSetCookie(header.Get("Set-Cookie")))
	}
	cookie := signIn()
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || cookie.Secure || strings.Contains(string(must(base64.RawURLEncoding.DecodeString(cookie.Value))), adminToken) {
		t.Errorf("the cookie is %v", cookie)
	}
	equal(t, "Secure behind TLS", signIn("Origin", "https://weir.example", "Sec-Fetch-Site", "same-origin").Secure, true)

	session := cookie.Name + "=" + cookie.Value
	for _, c := range []struct {
		what, route, body string
		headers           []string
		want              int
	}{
		{"its own page", "POST /workflow_engine/activate", "", []string{"Cookie", session, "Sec-Fetch-Site", "same-origin"}, http.StatusOK},
		{"another site", "POST /workflow_engine/activate", "", []string{"Cookie", session, "Sec-Fetch-Site", "cross-site"}, http.StatusForbidden},
		{"another origin", "POST /workflow_engine/activate", "", []string{"Cookie", session, "Origin", "http://other.example"}, http.StatusForbidden},
		{"a token with an origin", "POST /workflow_engine/activate", "", []string{"Authorization", "Bearer " + adminToken, "Origin", "http://other.example"}, http.StatusOK},
		{"signing in from another site", "POST /v1/session", `{"token": "` + adminToken + `"}`, []string{"Sec-Fetch-Site", "cross-site"}, http.StatusForbidden},
		{"signing in as a trigger", "POST /v1/session", `{"token": "` + s.token("trigger") + `"}`, nil, http.StatusForbidden},
		{"a cookie cut short", "GET /v1/status", "", []string{"Cookie", session[:len(session)-4]}, http.StatusUnauthorized},
	} {
		status, _, _ := s.send(c.route, c.body, c.headers...)
		equal(t, c.what, status, c.want)
	}
}

func TestOneOfManyBrowsersGetsALink(t *testing.T) {
	s := newServer(t)
	_, code, _ := strings.Cut(must(s.ConsoleLink(s.ctx)).URL, "#code=")
	var in, refused atomic.Int64
	var racing sync.WaitGroup
	for range 16 {
		racing.Go(func() {
			switch status, _, _ := s.send("POST /v1/session", `{"code": "`+code+`"}`); status {
			case http.StatusOK:
				in.Add(1)
			case http.StatusUnauthorized:
				refused.Add(1)
			}
		})
	}
	racing.Wait()
	equal(t, "signed in, refused", fmt.Sprint(in.Load(), refused.Load()), "1 15")
}

func TestTheOverviewHasAHistoryOnArrival(t *testing.T) {
	s := newServer(t)
	s.apply("greet", plain)
	must(s.SetTaskWorker(s.ctx, false))
	var samples []client.Sample
	sampled := func(good func(client.Sample) bool) {
		eventually(t, func() string {
			samples = ask[client.Overview](s, "GET /v1/overview", "").Samples
			return unless(len(samples) > 0 && good(samples[len(samples)-1]), "the samples are %+v", samples)
		})
	}
	sampled(func(client.Sample) bool { return true })
	s.start("greet", "{}")
	must(s.SetPaused(s.ctx, true))
	if _, err := s.Start(s.ctx, "test/greet", nil, client.StartOptions{}); !errors.As(err, new(*client.Problem)) {
		t.Fatalf("a start while paused: %v", err)
	}
	var accepted, refused int64
	sampled(func(last client.Sample) bool {
		accepted, refused = 0, 0
		for _, sample := range samples {
			accepted, refused = accepted+sample.Accepted, refused+sample.Refused
		}
		return accepted == 1 && refused == 1 && last.Backlog == 1 && last.Throttled && last.OldestWait > 0
	})
	last := samples[len(samples)-1].At
	for _, sample := range ask[client.Overview](s, fmt.Sprint("GET /v1/overview?after=", last), "").Samples {
		equal(t, "a sample is new", sample.At > last, true)
	}
}

func TestSimulatingAnEdit(t *testing.T) {
	s := newServer(t)
	equal(t, "runs before any", ask[client.Simulation](s, "POST /v1/simulations", "{}").Runs, 0)
	s.apply("greet", plain)
	must(s.StartBatch(s.ctx, "test/greet", slices.Repeat([]json.RawMessage{[]byte("{}")}, 30), client.StartOptions{}))
	eventually(t, func() string { return unless(s.count(client.Completed) == 30, "the runs have not ended") })
	got := ask[client.Simulation](s, "POST /v1/simulations", `{"plan": {"runs": "10/1m", "buffer": 15, "emails": null}, "taskRate": "0/1s"}`)
	// 10 start, 15 wait for one minute or two, and 5 find the buffer full.
	equal(t, "runs, refused before and after, backlog, longest wait",
		fmt.Sprintf("%d %d %d %d %.0f", got.Runs, got.Before.Refused, got.After.Refused, got.After.PeakBacklog, got.After.LongestWait), "30 0 5 15 120")
	for _, body := range []string{`{"plan": {"run": "1/1s"}}`, `{"plan": {"runs": "many"}}`, `{"limits": {"none": {}}}`, `{"taskRate": "x"}`, `{"since": "1"}`} {
		status, _, _ := s.send("POST /v1/simulations", body, "Authorization", "Bearer "+adminToken)
		equal(t, body, status, http.StatusUnprocessableEntity)
	}
}

func TestListingRunsByTime(t *testing.T) {
	s := newServer(t)
	s.apply("greet", plain)
	early := s.reaches(s.start("greet", "{}"), client.Completed)
	time.Sleep(5 * time.Millisecond) // ids tell milliseconds apart
	between := time.Now().Format(time.RFC3339Nano)
	time.Sleep(5 * time.Millisecond)
	late := s.start("greet", "{}")
	for want, filter := range map[string]client.RunFilter{early.ID: {Until: between, Limit: 1}, late: {Since: between, Limit: 1}} {
		if page := must(s.Runs(s.ctx, filter)); len(page.Items) != 1 || page.Items[0].ID != want || page.Next != nil {
			t.Errorf("%+v lists %+v", filter, page)
		}
	}
}
