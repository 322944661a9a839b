package main

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/weir/weir/bench/internal/stats"
)

// The chart's measures, in pixels.
const (
	panelWidth, nameWidth, barWidth = 420, 70, 260
	margin, titleHeight, rowHeight  = 20, 44, 22
	columns                         = 2
)

// chart draws a panel of bars for each measure, each on a scale of its own that begins at zero.
func chart(compared []engine, comparisons []comparison) string {
	var all []measure
	for _, c := range comparisons {
		all = append(all, c.measures()...)
	}
	var svg strings.Builder
	panelHeight := titleHeight + rowHeight*len(compared) + margin
	width, height := margin+columns*panelWidth, margin+(len(all)+columns-1)/columns*panelHeight
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">`+"\n", width, height)
	svg.WriteString("<title>Weir beside its peers</title>\n" + `<rect width="100%" height="100%" rx="6" fill="#fff"/>` + "\n")
	for i, m := range all {
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)">`+"\n", margin+i%columns*panelWidth, margin+i/columns*panelHeight)
		m.draw(&svg, compared)
		svg.WriteString("</g>\n")
	}
	return svg.String() + "</svg>\n"
}

func (m measure) draw(svg *strings.Builder, compared []engine) {
	direction, verdict := "More is better.", ""
	if m.lessIsBetter {
		direction = "Less is better."
	}
	if m.lead != "" {
		verdict = fmt.Sprintf(" Weir's lead: %s.", m.lead)
	}
	fmt.Fprintf(svg, `<text y="12" font-size="14" font-weight="600">%s</text>`+"\n", html.EscapeString(m.label))
	fmt.Fprintf(svg, `<text y="30" font-size="12" fill="#59636e">%s</text>`+"\n", html.EscapeString(direction+verdict+" Target: "+m.target+"."))
	compared = slices.DeleteFunc(slices.Clone(compared), func(e engine) bool { return m.rounds[e.name] == nil })
	var longest float64
	for _, e := range compared {
		longest = max(longest, stats.Median(m.rounds[e.name]))
	}
	for i, e := range compared {
		value, y := stats.Median(m.rounds[e.name]), titleHeight+i*rowHeight
		length, paint := max(1, barWidth*value/longest), `fill="#afb8c1"`
		switch e.name {
		case weirEngine.name:
			paint = `fill="#0969da"`
		case ceilingEngine.name: // not a rival
			paint = `fill="none" stroke="#afb8c1" stroke-dasharray="3 2"`
		}
		fmt.Fprintf(svg, `<text y="%d">%s</text><rect x="%d" y="%d" width="%.1f" height="15" %s/><text x="%.1f" y="%[1]d">%[8]s</text>`+"\n",
			y+12, e.title, nameWidth, y, length, paint, nameWidth+length+6, figure(value))
	}
}
