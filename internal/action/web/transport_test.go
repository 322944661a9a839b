package web

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/weir/weir/internal/action/calltest"
	"github.com/weir/weir/internal/action/egress"
)

func TestTenThousandOrgsShareOneBoundOnConnections(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	synctest.Test(t, func(t *testing.T) {
		var connections atomic.Int64
		c := New(egress.Guard(func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			connections.Add(1)
			go func() {
				defer connections.Add(-1)
				for in := bufio.NewReader(far); ; {
					if _, err := http.ReadRequest(in); err != nil {
						return
					}
					_, _ = io.WriteString(far, "HTTP/1.1 204 No Content\r\n\r\n")
				}
			}()
			return near, nil
		}), Options{})
		defer c.Close()
		const idle = 16
		c.transport.pooled.MaxIdleConns = idle
		call, before := get(t, "http://10.0.0.1", nil), heap()
		for org := range int64(10_000) {
			calltest.Output(t, c.Call(t.Context(), call, "", calltest.Org(org, "10.0.0.0/8")))
		}
		synctest.Wait()
		if grown := heap() - before; connections.Load() != idle || grown > 2<<20 {
			t.Errorf("%d connections and %d bytes are left", connections.Load(), grown)
		}
	})
}
