package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
)

// peakMiB is the most memory that the server's process has had.
func (s *server) peakMiB() int {
	s.t.Helper()
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid)))(s.t)), "VmHWM:")
	var kib int
	must(fmt.Sscan(rest, &kib))(s.t)
	return kib >> 10
}

func TestManyLargeBodiesAtOnceStayWithinMemory(t *testing.T) {
	const clients, size, limitMiB = 44, 6 << 20, 256 // together they are over the limit, before any copy
	body := `{"text": "` + strings.Repeat("x", size) + `"}`
	for name, length := range map[string]int{"with Content-Length": len(body), "chunked": -1} {
		t.Run(name, func(t *testing.T) {
			s := newUser(t).tuned(fmt.Sprintf("systemThrottle.maximumMemory=%dMiB", limitMiB*85/100)) // as in a container of that size
			s.apply("measure", "\ndo: [{measure: {set: '${ .text | length }'}}]")
			var group sync.WaitGroup
			statuses := make([]int, clients)
			for i := range clients {
				req := must(http.NewRequestWithContext(s.ctx, http.MethodPost, s.url+"/v1/workflows/test/measure/runs", strings.NewReader(body)))(t)
				req.Header.Set("Authorization", "Bearer "+s.token)
				req.ContentLength = int64(length)
				group.Go(func() {
					reply, err := s.api.HTTP.Do(req)
					if err != nil {
						t.Error(err)
						return
					}
					defer reply.Body.Close()
					said, _ := io.ReadAll(reply.Body) // only for the message
					if statuses[i] = reply.StatusCode; reply.StatusCode/100 != 2 && (reply.StatusCode != http.StatusServiceUnavailable || reply.Header.Get("Retry-After") == "") {
						t.Errorf("%s %v: %.300s", reply.Status, reply.Header, said)
					}
				})
			}
			sameJSON(t, s.output(s.start("double", `{"n": 1}`)), `{"twice": 2}`)
			group.Wait()

			accepted := 0
			for _, status := range statuses {
				if status/100 == 2 {
					accepted++
				}
			}
			waitFor(t, "the runs to end", func() bool { return s.status().Runs.Active == 0 })
			equal(t, "completed runs, with the small one", s.status().Runs.Completed, int64(accepted+1))
			t.Logf("%d accepted, peak %d MiB", accepted, s.peakMiB())
			if peak := s.peakMiB(); accepted == 0 || peak > limitMiB {
				t.Errorf("%d of %d were accepted, and memory peaked at %d MiB of %d", accepted, clients, peak, limitMiB)
			}
		})
	}
}
