package action_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"runtime"
	"sync"
	"testing"

	"github.com/weir/weir/internal/action"
	"github.com/weir/weir/internal/action/calltest"
	"github.com/weir/weir/internal/effect"
)

// mock answers each request once ready returns. It takes a closing brace for
// the end of a request, and so adds almost nothing to what is measured.
func mock(b *testing.B, ready func()) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { listener.Close() })
	answer := []byte("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 11\r\n\r\n{\"ok\":true}")
	serve := func(conn net.Conn) {
		defer conn.Close()
		for in := bufio.NewReaderSize(conn, 512); ; {
			if _, err := in.ReadSlice('}'); err != nil {
				return
			}
			ready()
			_, _ = conn.Write(answer)
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	return "http://" + listener.Addr().String() + "/effect"
}

func poster(b *testing.B, a *action.Actions, address string) func(context.Context) {
	call := effect.Call{Terms: calltest.Operator, Key: "0123456789abcdef-1", Request: &effect.HTTP{
		Method: http.MethodPost, Endpoint: calltest.At(b, address, nil), Body: map[string]any{"run": 12345, "step": "one"},
	}}
	return func(ctx context.Context) {
		if f := a.Do(ctx, call).Fault; f != nil {
			b.Error(f)
		}
	}
}

// BenchmarkPost makes small JSON calls from 64 goroutines, beside a bare client.
func BenchmarkPost(b *testing.B) {
	address := mock(b, func() {})
	run := func(name string, post func(context.Context)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(max(1, 64/runtime.GOMAXPROCS(0)))
			b.RunParallel(func(pb *testing.PB) {
				ctx, cancel := context.WithCancel(b.Context())
				defer cancel()
				for pb.Next() {
					post(ctx)
				}
			})
		})
	}
	run("weir", poster(b, open(b, action.Config{}), address))
	bare := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	run("net-http", func(ctx context.Context) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader([]byte(`{"run":12345,"step":"one"}`)))
		request.Header.Set("Content-Type", "application/json")
		response, err := bare.Do(request)
		if err != nil {
			b.Error(err)
			return
		}
		defer response.Body.Close()
		_, _ = io.ReadAll(response.Body)
	})
}

// BenchmarkInFlight reports the memory that each of 5,000 slow calls holds,
// the mock's side included.
func BenchmarkInFlight(b *testing.B) {
	const calls = 5000
	held := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc+stats.StackInuse) / 1024
	}
	for b.Loop() {
		var arrived, ended sync.WaitGroup
		release := make(chan struct{})
		arrived.Add(calls)
		a := action.New(action.Config{})
		post := poster(b, a, mock(b, func() { arrived.Done(); <-release }))
		before := held()
		for range calls {
			ended.Go(func() { post(b.Context()) })
		}
		arrived.Wait()
		b.ReportMetric((held()-before)/calls, "KiB/call")
		close(release)
		ended.Wait()
		a.Close()
	}
}
