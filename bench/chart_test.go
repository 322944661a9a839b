package main

import (
	"encoding/xml"
	"slices"
	"testing"

	"github.com/weir/weir/bench/internal/trial"
)

func TestBarsAreToScaleAndLeaveOutWhoDidNotRun(t *testing.T) {
	c := comparison{workloads[1], map[string][]trial.Result{"weir": {{PerSecond: 900}, {PerSecond: 800}, {PerSecond: 100}}, "restate": {{PerSecond: 200}, {PerSecond: 200}, {PerSecond: 200}}}}
	var panel struct {
		Texts []string `xml:"g>text"`
		Bars  []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"g>rect"`
	}
	if err := xml.Unmarshal([]byte(chart(engines, []comparison{c})), &panel); err != nil {
		t.Fatal(err)
	}
	want := []string{"steps, runs/s", "More is better. Weir's lead: 4.00x. Target: 15x Restate.", "Weir", "800", "Restate", "200"}
	if !slices.Equal(panel.Texts, want) || len(panel.Bars) != 2 || panel.Bars[0].Width != 4*panel.Bars[1].Width {
		t.Errorf("got %+v", panel)
	}
}
