package e2e

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"syscall"

	"github.com/weir/weir/client"
)

// A server is `weir serve` in a user's home folder, where that user's commands
// find it. Its methods fail the test on any error.
type server struct {
	*user
	process    *process
	args       []string
	api        *client.Client
	ctx        context.Context
	url, token string
	// earlier is what the processes before this one logged.
	earlier string
}

func (u *user) serve(args ...string) *server {
	u.t.Helper()
	s := &server{user: u, args: append([]string{"serve", "--listen", "127.0.0.1:0"}, args...), ctx: u.t.Context()}
	u.t.Cleanup(func() {
		if log := s.log(); u.t.Failed() {
			u.t.Logf("the server's log ends:\n%s", log[max(0, len(log)-2000):])
		}
	})
	s.boot()
	return s
}

// boot takes a new port each time, since another test may have been given the old one.
func (s *server) boot() {
	s.t.Helper()
	s.earlier, s.process = s.log(), s.launch(s.args...)
	s.url = s.process.says("Listening on ")
	s.token = strings.TrimSpace(s.read("weir-data/admin.token"))
	s.api = client.New(s.url, s.token)
}

// crash is kill -9 and a new boot.
func (s *server) crash() {
	s.t.Helper()
	s.process.kill()
	s.boot()
}

func (s *server) stop() {
	s.t.Helper()
	check(s.t, s.process.Process.Signal(syscall.SIGTERM))
	s.process.exits(0)
}

func (s *server) log() string {
	if s.process == nil {
		return ""
	}
	return s.earlier + s.process.stderr.String()
}

func (s *server) apply(name, body string) {
	s.t.Helper()
	must(s.api.Apply(s.ctx, []byte(workflow(name, body))))(s.t)
}

// start starts a run of test/NAME, and returns its id.
func (s *server) start(name, input string) string {
	s.t.Helper()
	return must(s.api.Start(s.ctx, "test/"+name, json.RawMessage(input), client.StartOptions{}))(s.t).ID
}

func (s *server) startNumbered(name string, count int) []string {
	s.t.Helper()
	return must(s.api.StartBatch(s.ctx, "test/"+name, numbered(count), client.StartOptions{}))(s.t).IDs
}

func (s *server) run(id string) *client.Run {
	s.t.Helper()
	return must(s.api.Run(s.ctx, id, 0))(s.t)
}

func (s *server) runs(filter client.RunFilter) []client.Run {
	s.t.Helper()
	return must(s.api.Runs(s.ctx, filter))(s.t).Items
}

func (s *server) status() *client.Status {
	s.t.Helper()
	return must(s.api.Status(s.ctx))(s.t)
}

// ends waits for a run to end, which it must do with the given status.
func (s *server) ends(id, status string) *client.Run {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	run, err := s.api.Await(ctx, id)
	if err != nil {
		s.t.Fatalf("%v: %s", err, s.weir("runs", "get", id))
	}
	if run.Status != status {
		s.t.Fatalf("the run of %s is %s, want %s: %+v", run.Workflow, run.Status, status, run.Error)
	}
	return run
}

// output waits for a run to complete.
func (s *server) output(id string) string {
	s.t.Helper()
	return string(s.ends(id, client.Completed).Output)
}

// parked waits until a task of the run waits for a time, retry, event, approval or child.
func (s *server) parked(id, reason string) (wait client.Wait) {
	s.t.Helper()
	waitFor(s.t, "the run to wait for: "+reason, func() bool {
		run := s.run(id)
		if run.Ended() {
			s.t.Fatalf("the run is %s before it waited for: %s: %+v", run.Status, reason, run.Error)
		}
		for _, wait = range run.WaitsFor {
			if wait.For == reason {
				return true
			}
		}
		return false
	})
	return wait
}

func (s *server) tasks(id string) (tasks []client.Task) {
	s.t.Helper()
	for cursor := new(""); cursor != nil; {
		page := must(s.api.Tasks(s.ctx, id, *cursor))(s.t)
		tasks, cursor = append(tasks, page.Items...), page.Next
	}
	return tasks
}

type response struct {
	status int
	header http.Header
	body   string
}

// request is plain HTTP with the admin token. A pattern reads "GET /v1/runs", and
// headers, which alternate names and values, can replace the token.
func (s *server) request(pattern, body string, headers ...string) response {
	s.t.Helper()
	method, path, _ := strings.Cut(pattern, " ")
	req := must(http.NewRequestWithContext(s.ctx, method, s.url+path, strings.NewReader(body)))(s.t)
	req.Header.Set("Authorization", "Bearer "+s.token)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	reply, err := s.api.HTTP.Do(req)
	check(s.t, err)
	defer reply.Body.Close()
	return response{reply.StatusCode, reply.Header, string(must(io.ReadAll(reply.Body))(s.t))}
}

// answers is a request that must get a status. It returns the body.
func (s *server) answers(status int, pattern, body string, headers ...string) string {
	s.t.Helper()
	reply := s.request(pattern, body, headers...)
	if reply.status != status {
		s.t.Fatalf("%s answered %d, want %d: %.2000s", pattern, reply.status, status, reply.body)
	}
	return reply.body
}

// approval waits for the user's server to have one open approval.
func (u *user) approval(flags ...string) client.Approval {
	u.t.Helper()
	var open []client.Approval
	waitFor(u.t, "an approval", func() bool {
		open = decode[client.Page[client.Approval]](u.t, u.weir(append([]string{"approvals", "--json"}, flags...)...)).Items
		return len(open) == 1
	})
	return open[0]
}
