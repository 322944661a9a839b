package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/weir/weir/internal/job"
)

const (
	redrawEvery = 100 * time.Millisecond
	// The rate shown is that of the last so many redraws.
	rateSamples = 50
)

// A progress keeps one line on a terminal up to date. Elsewhere it does nothing.
type progress struct {
	terminal *os.File
	job      *job.Job
	done     chan struct{}

	mu      sync.Mutex
	first   sample
	samples []sample
	line    string
}

type sample struct {
	at time.Time
	job.Progress
}

func startProgress(w io.Writer, j *job.Job) *progress {
	if !isTerminal(w) {
		return &progress{}
	}
	p := &progress{terminal: w.(*os.File), job: j, done: make(chan struct{}), first: sample{time.Now(), j.Progress()}}
	go func() {
		for tick := time.Tick(redrawEvery); ; {
			select {
			case <-tick:
				_ = p.around(func() error { p.measure(); return nil })
			case <-p.done:
				return
			}
		}
	}()
	return p
}

// around takes the line away while something else is printed.
func (p *progress) around(print func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal == nil {
		return print()
	}
	fmt.Fprint(p.terminal, "\r\x1b[K")
	err := print()
	fmt.Fprint(p.terminal, p.line)
	return err
}

func (p *progress) measure() {
	if p.terminal == nil {
		return
	}
	now := sample{time.Now(), p.job.Progress()}
	// Under a slow limit, keep samples until they span a few starts.
	for p.samples = append(p.samples, now); len(p.samples) > rateSamples && now.Tasks-p.samples[1].Tasks >= 10; {
		p.samples = p.samples[1:]
	}
	width, _, err := term.GetSize(int(p.terminal.Fd()))
	if err != nil || width < 20 {
		width = 80
	}
	p.line = shorten(progressLine(p.samples[0], now), width-1)
}

func progressLine(then, now sample) string {
	line := humanize.Comma(now.Ended) + " runs"
	if now.Total > 0 {
		const width = 20
		filled := int(now.Ended * width / now.Total)
		line = fmt.Sprintf("%s%s %s/%s runs", strings.Repeat("█", filled), strings.Repeat("░", width-filled), humanize.Comma(now.Ended), humanize.Comma(now.Total))
	}
	if elapsed := now.at.Sub(then.at); elapsed > 0 {
		line += "  " + taskRate(then, now)
		if ended := now.Ended - then.Ended; ended > 0 && now.Total > now.Ended {
			left := time.Duration(float64(elapsed) * float64(now.Total-now.Ended) / float64(ended))
			line += fmt.Sprintf("  %s left", max(left.Round(time.Second), time.Second))
		}
	}
	if now.Failed > 0 {
		line += fmt.Sprintf("  %s failed", humanize.Comma(now.Failed))
	}
	return line
}

func taskRate(then, now sample) string {
	return humanize.CommafWithDigits(float64(now.Tasks-then.Tasks)/now.at.Sub(then.at).Seconds(), 1) + " tasks/s"
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal != nil {
		close(p.done)
		now := sample{time.Now(), p.job.Progress()}
		fmt.Fprintf(p.terminal, "\r\x1b[K%s runs ended in %s, at %s.\n", humanize.Comma(now.Ended), span(now.at.Sub(p.first.at)), taskRate(p.first, now))
		p.terminal = nil
	}
}
