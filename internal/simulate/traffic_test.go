package simulate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/workflow"
)

func TestTimesAreReadAsPeopleWriteThem(t *testing.T) {
	date := time.Date(2027, 3, 21, 14, 5, 0, 0, time.UTC).Sub(epoch)
	for want, spellings := range map[time.Duration][]string{
		90 * time.Second: {"90", "90.0", "90,0", "1m30s", "1M 30S", "0:01:30"},
		date: {
			"2027-03-21T14:05:00Z", "2027-03-21t14:05:00.000000z", "2027-03-21T15:05:00+01:00", "2027-03-21 15:05:00+01",
			"2027-03-21T09:05:00-0500", "2027-03-21 14:05:00 UTC", "2027-03-21 15:05:00 +0100 CET", "2027-03-21 14:05",
			"2027/03/21 14:05:00", "21.03.2027 14:05", "21/03/2027 14:05", "3/21/2027 2:05:00 pm", "Mar 21, 2027, 2:05 PM",
			"Sun, 21 Mar 2027 14:05:00 GMT", "20270321T140500Z", "1805637900", "1805637900000", "1805637900000000",
		},
		date + 250*time.Millisecond: {"1805637900.25", "1805637900250", "2027-03-21 14:05:00,250"},
	} {
		c := newCalendar()
		for _, text := range spellings {
			if got, _, err := c.read(text); got != want || err != nil {
				t.Errorf("%s is off by %v: %v", text, got-want, err)
			}
		}
	}
}

func TestFieldNamesMatchInAnyCase(t *testing.T) {
	for _, text := range []string{
		"At;SOURCE;Count;Note\r\n90;a;2;x\r\n",
		"created_at,source,count,tasks,Note\n1m30s, a ,2.0,,x\n",
		`[{"Timestamp": 90, "source": "a", "count": 2, "workflow": null, "Note": {}}]`,
		`{"at": "90", "time": 1, "createdAt": 2, "source": "a", "count": "2", "Note": 1}`,
	} {
		traffic, err := read(text)
		if err != nil {
			t.Fatal(err)
		}
		if a := traffic.arrivals[0]; a.at != 90*time.Second || a.source.name != "a" || a.count != 2 || a.tasks != 1 || !slices.Equal(traffic.Ignored(), []string{"Note"}) {
			t.Errorf("%q gave %+v and ignored %v", text, a, traffic.Ignored())
		}
	}
}

func TestDoubtfulArrivalsAreRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		`{"at": "01/02/2027 09:00"}`:        `"01/02/2027 09:00" is an ambiguous date`,
		`{"at": "21/03/27"}`:                "ambiguous date",
		`{"at": "1:30"}`:                    "could be minutes and seconds",
		`{"at": "2027-03-01 09:00:00 CST"}`: "is not a time",
		`{"at": 20270301}`:                  "is not a time",
		`{"at": "1,500"}`:                   "is not a time",
		`{"at": 0, "count": 1.5}`:           `count is "1.5"`,
		`{"at": -1}`:                        "is not a time",
		`{"at": "NaN"}`:                     "is not a time",
		`{"at": "0001-01-01T00:00:00Z"}`:    "out of range",
		`{"at": 5} {"at": 1805637900}`:      "the first arrival has an offset",
		`{"at": "2027-03-01 09:00Z"} {"at": "2027-03-01 09:00"}`: "without a time zone",
		`{"when": 0}`:                            "no time",
		`{"time": 0, "timestamp": 1}`:            `"time" and "timestamp" mean the same`,
		`{"at": 0, "count": 1, "Count": 2}`:      "mean the same",
		`{"at": 0, "count": "1.000"}`:            `count is "1.000"`,
		`{"at": 0, "tasks": -2}`:                 `tasks is "-2"`,
		`{"at": 0, "source": []}`:                "source is an array",
		`[0]`:                                    "it is a number",
		`{"at": 0} {"at": 0, "count": 10000000}`: "more than 10000000 runs",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}

func TestDefinitionsGiveTasksAndSources(t *testing.T) {
	define := func(name, source string, tasks int) *workflow.Definition {
		text := fmt.Sprintf("document: {dsl: 1.0.0, namespace: ops, name: %s, version: 1.0.0, metadata: {weir: {source: '%s'}}}\ndo:\n", name, source)
		for i := range tasks {
			text += fmt.Sprintf("- t%d: {set: {a: 1}}\n", i)
		}
		d, err := workflow.Compile([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	definitions := []*workflow.Definition{define("fix", "${ .monitor }", 2), define("scan", "nightly", 3)}
	for fields, want := range map[string]string{
		`"monitor": "m"`: "m 2",
		`"source": "s", "input": {"monitor": "m"}`: "m 2",
		`"source": "s", "input": {}`:               "s 2",
		`"source": "s", "workflow": "ops/fix"`:     "s 2",
		`"tasks": 7`:                               "api 7",
		`"source": "s", "workflow": "scan"`:        "nightly 3",
		`"workflow": "ops/scan@1.0.0", "tasks": 0`: "nightly 3",
		`"workflow": "other", "tasks": 4`:          "api 4",
		`"workflow": "dev/scan"`:                   `no file defines the workflow "dev/scan"`,
		`"input": {"monitor": []}`:                 "metadata.weir.source of fix gives an array",
		`"input": 1`:                               "metadata.weir.source of fix fails",
	} {
		traffic, err := read(`{"at": 0, `+fields+`}`, definitions...)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %d", traffic.arrivals[0].source.name, traffic.arrivals[0].tasks)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", fields, got, want)
		}
	}
}
