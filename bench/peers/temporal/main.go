// Temporal is the worker of the comparison or, with -drive, its load generator,
// which needs Temporal's client. That takes a trial as JSON on stdin, and the
// ids of the processes to measure as arguments, and prints the result.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"log/slog"
	"os"
	"strconv"

	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"

	"github.com/weir/weir/bench/internal/trial"
)

const taskQueue = "bench"

func main() {
	server := flag.String("server", "", "the server's host:port")
	mock := flag.String("mock", "", "the mock's host:port")
	health := flag.String("listen", "", "where the worker says that it has started")
	drives := flag.Bool("drive", false, "be the load generator")
	flag.Parse()
	slog.SetLogLoggerLevel(slog.LevelWarn)
	c, err := client.Dial(client.Options{HostPort: *server, Logger: sdklog.NewStructuredLogger(slog.Default())})
	if err == nil && *drives {
		err = drive(c, flag.Args())
	} else if err == nil {
		err = work(c, *mock, *health)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func drive(c client.Client, processes []string) (err error) {
	var t trial.Trial
	if err := json.NewDecoder(os.Stdin).Decode(&t); err != nil {
		return err
	}
	pids := make([]int, len(processes))
	for i, text := range processes {
		if pids[i], err = strconv.Atoi(text); err != nil {
			return err
		}
	}
	result, err := t.Measure(context.Background(), &driver{client: c}, pids...)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}
