package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/stats"
	"github.com/weir/weir/bench/internal/trial"
)

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

func p50Millis(r trial.Result) float64 { return millis(r.P50) }
func p99Millis(r trial.Result) float64 { return millis(r.P99) }
func cpuMicros(r trial.Result) float64 { return millis(r.CPUPerRun) * 1000 }
func peakMiB(r trial.Result) float64   { return r.PeakMiB }

func (w workload) figure(r trial.Result) float64 {
	if w.latency {
		return p50Millis(r)
	}
	return r.PerSecond
}

func (w workload) unit() string {
	switch {
	case w.latency:
		return "ms at p50"
	case w.intake:
		return "starts/s"
	}
	return "runs/s"
}

// rounds is one figure of an engine's, round by round.
func (c comparison) rounds(engine string, of func(trial.Result) float64) (figures []float64) {
	for _, result := range c.results[engine] {
		figures = append(figures, of(result))
	}
	return figures
}

// leads is how many times better Weir was than the peer in each round, if both ran.
func (c comparison) leads(peer string) []float64 {
	weir, other := c.rounds(weirEngine.name, c.figure), c.rounds(peer, c.figure)
	switch {
	case weir == nil || other == nil || peer == weirEngine.name:
		return nil
	case c.latency:
		return stats.Ratios(other, weir)
	}
	return stats.Ratios(weir, other)
}

// A measure is one figure of a comparison, held against its target.
type measure struct {
	label             string
	rounds            map[string][]float64 // by engine
	lessIsBetter      bool
	lead, target, met string // lead and met are empty where those who decide them did not run
}

func (c comparison) measures() []measure {
	take := func(unit string, of func(trial.Result) float64) measure {
		m := measure{label: c.name + ", " + unit, rounds: map[string][]float64{}}
		for name := range c.results {
			m.rounds[name] = c.rounds(name, of)
		}
		return m
	}
	speed := take(c.unit(), c.figure)
	speed.lessIsBetter, speed.target = c.latency, fmt.Sprintf("%gx %s", c.lead, engines[find(engines, c.rival)].title)
	if leads := c.leads(c.rival); leads != nil {
		speed.lead, speed.met = figure(stats.Median(leads))+"x", yesNo(stats.Median(leads) >= c.lead)
	}
	if c.peakMiB == 0 {
		return []measure{speed}
	}
	memory := take("peak RSS in MiB", peakMiB)
	memory.lessIsBetter, memory.target = true, fmt.Sprintf("under %g", c.peakMiB)
	if peaks := memory.rounds[weirEngine.name]; peaks != nil {
		memory.met = yesNo(stats.Median(peaks) < c.peakMiB)
	}
	return []measure{speed, memory}
}

// comparisonTables is a summary against the targets, then each engine in detail.
func comparisonTables(compared []engine, comparisons []comparison) string {
	header := []string{"Workload"}
	for _, e := range compared {
		header = append(header, e.title)
	}
	var summary, detail [][]string
	for _, c := range comparisons {
		for _, m := range c.measures() {
			row := []string{m.label}
			for _, e := range compared {
				if row = append(row, ""); m.rounds[e.name] != nil {
					row[len(row)-1] = figure(stats.Median(m.rounds[e.name]))
				}
			}
			summary = append(summary, append(row, m.lead, m.target, m.met))
		}
		for _, e := range compared {
			if c.results[e.name] == nil {
				continue
			}
			row := []string{c.name + ", " + c.unit(), e.title, spread(c.rounds(e.name, c.figure)), spread(c.leads(e.name))}
			for _, of := range []func(trial.Result) float64{p50Millis, p99Millis, cpuMicros, peakMiB} {
				row = append(row, figure(stats.Median(c.rounds(e.name, of))))
			}
			detail = append(detail, row)
		}
	}
	return table(append(header, "Weir's lead", "Target", "Met"), summary) +
		table([]string{"Workload", "Engine", "Median (range)", "Weir's lead (range)", "p50, ms", "p99, ms", "CPU per run, µs", "Peak RSS, MiB"}, detail)
}

func findingsTable(findings []finding) string {
	var rows [][]string
	for _, f := range findings {
		row := []string{f.what, f.figure, f.target, ""}
		if f.target != "" {
			row[3] = yesNo(f.met)
		}
		rows = append(rows, row)
	}
	return table([]string{"Weir alone", "Figure", "Target", "Met"}, rows)
}

func table(header []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	var text strings.Builder
	for _, row := range append([][]string{header, slices.Repeat([]string{"---"}, len(header))}, rows...) {
		fmt.Fprintf(&text, "\n| %s |", strings.Join(row, " | "))
	}
	return text.String() + "\n"
}

// figure has three significant digits, or all of the whole part.
func figure(x float64) string {
	if x >= 99.95 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return fmt.Sprintf("%#.3g", x)
}

func spread(figures []float64) string {
	if len(figures) == 0 {
		return ""
	}
	return fmt.Sprintf("%s (%s to %s)", figure(stats.Median(figures)), figure(slices.Min(figures)), figure(slices.Max(figures)))
}

func yesNo(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}
