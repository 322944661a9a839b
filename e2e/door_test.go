package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

// A wire is a connection on which a test sends as much of a request as it likes.
type wire struct {
	net.Conn
	t *testing.T
}

func (s *server) dial(text string) wire {
	s.t.Helper()
	conn := must(new(net.Dialer).DialContext(s.ctx, "tcp", strings.TrimPrefix(s.url, "http://")))(s.t)
	s.t.Cleanup(func() { conn.Close() })
	check(s.t, conn.SetDeadline(time.Now().Add(patience/3)))
	must(io.WriteString(conn, text))(s.t)
	return wire{conn, s.t}
}

// announce sends a request's headers, and none of its body.
func (s *server) announce(pattern, header string) wire {
	s.t.Helper()
	return s.dial(fmt.Sprintf("%s HTTP/1.1\r\nHost: weir\r\nAuthorization: Bearer %s\r\n%s\r\n\r\n", pattern, s.token, header))
}

func (w wire) answer() response {
	w.t.Helper()
	reply, err := http.ReadResponse(bufio.NewReader(w), nil)
	check(w.t, err)
	defer reply.Body.Close()
	return response{reply.StatusCode, reply.Header, string(must(io.ReadAll(reply.Body))(w.t))}
}

// drip sends a byte now and then, until the connection is closed.
func (w wire) drip() wire {
	go func() {
		for err := error(nil); err == nil; time.Sleep(time.Second) {
			_, err = io.WriteString(w, "1")
		}
	}()
	return w
}

func TestSlowClientsAreCutOff(t *testing.T) {
	t.Parallel()
	s := newUser(t).tuned()
	s.apply("nap", "\ndo: [{nap: {wait: PT16S}}]")
	const small, chunked = "Content-Length: 1000", "Transfer-Encoding: chunked"
	waiting := s.announce("POST /v1/workflows/test/nap/runs?wait=1m", "Content-Length: 2")
	must(io.WriteString(waiting, "{}"))(t)

	// They are all connected before any is waited for, so their time runs together.
	for _, c := range []struct {
		name   string
		wire   wire
		answer string
	}{
		{"nothing", s.dial(""), ""},
		{"dripping headers", s.dial(startDouble + " HTTP/1.1\r\nHost: ").drip(), ""},
		{"no body", s.announce(startDouble, small), "408 Request Timeout"},
		{"a dripping body", s.announce(startDouble, small).drip(), ""},
		{"no chunk", s.announce(startDouble, chunked), "408 Request Timeout"},
		{"no body for an unknown workflow", s.announce("POST /v1/workflows/test/none/runs", small), "404 Not Found"},
		{"no chunk for an unknown path", s.announce("POST /nothing", chunked), "404 Not Found"},
		{"no token and no body", s.dial(startDouble + " HTTP/1.1\r\nHost: weir\r\n" + small + "\r\n\r\n"), "401 Unauthorized"},
	} {
		s.answers(200, startDouble+"?wait=1m", `{"n": 1}`)
		said, err := io.ReadAll(c.wire) // a drip can turn the close into a reset, which loses the answer
		if errors.Is(err, os.ErrDeadlineExceeded) || !strings.Contains(string(said), c.answer) {
			t.Errorf("a client that sends %s got %q and %v, want %q and the connection closed", c.name, said, err, c.answer)
		}
	}
	equal(t, "the answer to a prompt client that waits for longer", waiting.answer().status, 200)
}
