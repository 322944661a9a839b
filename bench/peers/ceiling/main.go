// Ceiling is the least that a durable engine on net/http must do: the same
// calls and the same waits for the disk, with nothing interpreted or indexed.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"

	"github.com/weir/weir/bench/internal/mock"
	"github.com/weir/weir/bench/internal/trial"
)

func main() {
	listen := flag.String("listen", "", "address to serve on")
	downstream := flag.String("mock", "", "the mock's address")
	path := flag.String("journal", "", "file to append to")
	flag.Parse()

	journal, err := openJournal(*path)
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("POST /effects", mock.Handler(func(ctx context.Context, n mock.Number) (_ mock.Number, err error) {
		for range trial.Effects.Calls {
			if err = journal.record(n); err != nil {
				return n, err
			}
			if n, err = mock.Call(ctx, *downstream, n); err != nil {
				return n, err
			}
		}
		return n, journal.record(n)
	}))
	http.Handle("POST /steps", mock.Handler(func(_ context.Context, n mock.Number) (mock.Number, error) {
		n.N += trial.Steps.Steps
		return n, journal.record(n)
	}))
	http.Handle("POST /accept", mock.Handler(func(_ context.Context, n mock.Number) (mock.Number, error) {
		return n, journal.record(n)
	}))
	http.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	log.Fatal(http.ListenAndServe(*listen, nil))
}
