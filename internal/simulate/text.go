package simulate

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/plan"
)

const (
	mostSources = 20
	barWidth    = 16
)

// Text lays the report out for a terminal.
func (r *Report) Text() string {
	var b strings.Builder
	r.writeLimits(&b)
	r.writeSteps(&b)
	r.writeSources(&b)
	r.writeTerms(&b)
	fmt.Fprintf(&b, "\nAll is done at %s.", r.clock(r.End))
	if t := r.RunTime; t.Longest > 0 {
		fmt.Fprintf(&b, " Once started, a run takes %v (median), %v (p99), %v (longest).", t.Median, t.P99, t.Longest)
	}
	if b.WriteByte('\n'); r.Refused > 0 {
		fmt.Fprintf(&b, "The full buffer refused %s of %s runs (429); they are not tried again here.\n", humanize.Comma(r.Refused), humanize.Comma(r.Arrived))
	}
	if r.OutOfTime > 0 {
		fmt.Fprintf(&b, "The runTime of %s faulted %s of %s runs.\n", flow.Spell(r.limits.Plan.RunTime), humanize.Comma(r.OutOfTime), humanize.Comma(r.Started))
	}
	for _, reason := range slices.Sorted(maps.Keys(r.Cancelled)) {
		fmt.Fprintf(&b, "%s of %s runs were %s.\n", humanize.Comma(r.Cancelled[reason]), humanize.Comma(r.Arrived), reason)
	}
	for _, note := range r.Notes {
		fmt.Fprintln(&b, note)
	}
	return b.String()
}

func (r *Report) writeTerms(b *strings.Builder) {
	row := func(name string, n int64, wait Spread) []string {
		return []string{name, humanize.Comma(n), wait.Median.String(), wait.P99.String(), wait.Longest.String()}
	}
	priorities, limits := table{{"PRIORITY", "STARTED", "MEDIAN WAIT", "P99", "LONGEST"}}, table{{"LIMIT", "TASKS", "MEDIAN WAIT", "P99", "LONGEST"}}
	for _, p := range r.Priorities {
		priorities = append(priorities, row(strconv.Itoa(p.Priority), p.Started, p.Wait))
	}
	for _, l := range r.Limits {
		limits = append(limits, row(l.Name, l.Tasks, l.Wait))
	}
	for _, t := range []table{priorities, limits} {
		if len(t) > 1 {
			b.WriteByte('\n')
			t.write(b)
		}
	}
}

func (r *Report) writeLimits(b *strings.Builder) {
	spell := func(rate flow.Rate) string {
		if rate.Limit == 0 {
			return "none"
		}
		return rate.String()
	}
	p, buffer := r.limits.Plan, "none"
	if p.Buffer != plan.None {
		buffer = humanize.Comma(int64(p.Buffer))
	}
	fmt.Fprintf(b, "Plan %s: runs %s, runsPerSource %s, buffer %s, stepRate %s\nTask rate limit: %s\n\n",
		p.Name, spell(p.Runs), spell(p.RunsPerSource), buffer, spell(p.StepRate), spell(r.limits.TaskRate))
}

func (r *Report) writeSteps(b *strings.Builder) {
	var mostStarted, mostWaiting int64
	for _, s := range r.Steps {
		mostStarted, mostWaiting = max(mostStarted, s.Started), max(mostWaiting, s.Waiting)
	}
	title := "TIME"
	if r.Origin != nil {
		title += " (UTC)"
	}
	t := table{{title, "ARRIVED", "REFUSED", "STARTED", bar(0, 0), "WAITING", ""}}
	for i, s := range r.Steps {
		if i > 0 && s.At-r.Steps[i-1].At > r.Bucket {
			t = append(t, []string{"...", "", "", "", "", "", ""})
		}
		t = append(t, []string{r.clock(s.At), humanize.Comma(s.Arrived), humanize.Comma(s.Refused),
			humanize.Comma(s.Started), bar(s.Started, mostStarted), humanize.Comma(s.Waiting), bar(s.Waiting, mostWaiting)})
	}
	t.write(b)
}

func (r *Report) writeSources(b *strings.Builder) {
	t := table{{"SOURCE", "ARRIVED", "REFUSED", "STARTED", "PEAK BACKLOG", "MEDIAN WAIT", "P99", "LONGEST"}}
	row := func(name string, o Outcome) {
		waits := []string{"-", "-", "-"}
		if o.Started > 0 {
			waits = []string{o.Wait.Median.String(), o.Wait.P99.String(), o.Wait.Longest.String()}
		}
		t = append(t, append([]string{name, humanize.Comma(o.Arrived), humanize.Comma(o.Refused), humanize.Comma(o.Started), humanize.Comma(o.PeakBacklog)}, waits...))
	}
	for _, s := range r.Sources[:min(len(r.Sources), mostSources)] {
		if strings.ContainsFunc(s.Name, func(c rune) bool { return !strconv.IsPrint(c) }) {
			s.Name = strconv.Quote(s.Name) // or the terminal would obey it
		}
		row(s.Name, s.Outcome)
	}
	if len(r.Sources) > 1 {
		row("(all)", r.Outcome)
	}
	b.WriteByte('\n')
	if t.write(b); len(r.Sources) > mostSources {
		fmt.Fprintf(b, "These are the busiest of %s sources; --json has them all.\n", humanize.Comma(int64(len(r.Sources))))
	}
}

// A table is rows of cells. The first column is set to the left, and the others to the right.
type table [][]string

func (t table) write(b *strings.Builder) {
	widths := make([]int, len(t[0]))
	for _, row := range t {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, row := range t {
		line := fmt.Appendf(nil, "%-*s", widths[0], row[0])
		for i, cell := range row[1:] {
			line = fmt.Appendf(line, "  %*s", widths[i+1], cell)
		}
		b.WriteString(strings.TrimRight(string(line), " ") + "\n")
	}
}

// bar draws in eighths of a cell, rounded up so that anything shows.
func bar(n, most int64) string {
	var text string
	if n > 0 {
		eighths := int((n*barWidth*8+most-1)/most) - 1
		text = strings.Repeat("█", eighths/8) + string([]rune("▏▎▍▌▋▊▉█")[eighths%8])
	}
	return fmt.Sprintf("%-*s", barWidth, text)
}

// clock spells a time as the arrivals did: as a date, or as an offset.
func (r *Report) clock(at Seconds) string {
	d, fraction := time.Duration(at), ""
	if time.Duration(r.Bucket)%time.Second != 0 {
		fraction = ".000"
	}
	if r.Origin != nil {
		return r.Origin.Add(d).Format(time.DateTime + fraction)
	}
	return fmt.Sprintf("%d:%s", d/time.Hour, epoch.Add(d).Format("04:05"+fraction))
}

// String rounds to what a reader can take in, such as 9m, 1m12s or 250ms.
func (s Seconds) String() string {
	d := time.Duration(s)
	switch {
	case d >= time.Hour:
		d = d.Round(time.Minute)
	case d >= time.Minute:
		d = d.Round(time.Second)
	case d >= time.Second:
		d = d.Round(100 * time.Millisecond)
	case d >= time.Millisecond:
		d = d.Round(time.Millisecond)
	default:
		d = d.Round(time.Microsecond)
	}
	return config.SpellDuration(d)
}
