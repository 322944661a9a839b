package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/trial"
	"github.com/weir/weir/bench/internal/web"
)

const largestInput = 15 << 20

// padded is an input of nearly so many bytes, with room for its number to grow, and the text that fills it.
func padded(size int) (input []byte, text string) {
	text = strings.Repeat("0123456789abcdef", size/16-2)
	return fmt.Appendf(nil, `{"n":0,"text":"%s"}`, text), text
}

// A barrage is clients that post the largest input again and again, and what they were told.
type barrage struct {
	mu           sync.Mutex
	ids          []string
	refused, cut int
}

func measureBodies(ctx context.Context, b *bench, dir string) (found []finding, err error) {
	const limitMiB = 512
	limited, how := *b, fmt.Sprintf("in a cgroup of %d MiB", limitMiB)
	var env []string
	if limited.cgroup, err = proc.NewCgroup(limitMiB << 20); err == nil {
		defer func() { err = errors.Join(err, limited.cgroup.Remove()) }()
	} else {
		log.Printf("no cgroup can be made: %v", err)
		setting := fmt.Sprintf("%dMiB", limitMiB*85/100)
		env, how = []string{"WEIR_SYSTEM_THROTTLE_MAXIMUM_MEMORY=" + setting}, "with no cgroup and maximumMemory at "+setting
	}
	w, err := limited.serveWeir(ctx, dir, "", env, "weigh")
	if err != nil {
		return nil, err
	}
	defer w.Kill()

	clients := b.sized(200)
	f := finding{what: fmt.Sprintf("%d clients post 15 MiB bodies, %s", clients, how), target: fmt.Sprintf("alive, under %d MiB", limitMiB)}
	var told barrage
	err = told.fire(ctx, w, clients, b.duration)
	if end, ended := w.Ended(time.Second); ended {
		f.figure = "the node ended with " + end
		return []finding{f}, errors.Join(errors.New(f.figure), err)
	} else if err != nil {
		return nil, err
	}
	used, err := proc.Used(w.PID())
	if err != nil {
		return nil, err
	}
	f.figure = fmt.Sprintf("alive; peak RSS: %s MiB (%d accepted and all completed; %d got 503 with Retry-After; %d cut off)", figure(used.PeakMiB), len(told.ids), told.refused, told.cut)
	f.met = used.PeakMiB < limitMiB
	return []finding{f}, nil
}

// fire has all clients begin at once and go on for so long, then checks every run that was accepted.
func (r *barrage) fire(ctx context.Context, w *weir, clients int, length time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, length+3*time.Minute)
	defer cancel()
	input, text := padded(largestInput)
	end := time.Now().Add(length)
	err := inParallel(ctx, clients, clients, func(ctx context.Context, _ int) error {
		for {
			wait, err := r.post(ctx, w, input)
			if err != nil || time.Until(end) <= wait {
				return err
			}
			if err := pause(ctx, wait); err != nil {
				return err
			}
		}
	})
	if err != nil {
		return err
	}
	if len(r.ids) == 0 {
		return fmt.Errorf("no body was accepted: %d were refused and %d cut off", r.refused, r.cut)
	}
	weigh := trial.Program{Name: "weigh", Steps: len(text)}
	for _, id := range r.ids {
		if err := w.check(ctx, weigh, 0, id); err != nil {
			return err
		}
	}
	return nil
}

// post sends one body, and returns how long to wait before the next.
func (r *barrage) post(ctx context.Context, w *weir, input []byte) (time.Duration, error) {
	var started run
	err := w.api.Send(ctx, http.MethodPost, runsOf("weigh"), "application/json", input, &started)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.ids = append(r.ids, started.ID)
		return 0, nil
	}
	if wait, ok := refusal(err); ok {
		r.refused++
		return wait, nil
	}
	if _, answered := errors.AsType[*web.StatusError](err); answered || ctx.Err() != nil {
		return 0, err
	}
	// A refusal before the body is read closes the connection, which the client may notice first.
	r.cut++
	return time.Second, nil
}
