package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

// simulated runs the command in a folder of sample files, and returns all that it says.
func simulated(t *testing.T, args, arrivals string) string {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"arrivals":        arrivals,
		"burst.csv":       "at,count\n0,100\n",
		"team.yaml":       "plans: {team: {extends: paid, runsPerSource: 10/1m}}",
		"tiny.yaml":       "plans: {tiny: {extends: paid, steps: 1}}",
		"broken.yaml":     "plans: {odd: {extends: gold}}",
		"node.properties": "task_worker_rate_limit=7\n",
		"two.yaml": "document: {dsl: 1.0.0, namespace: ops, name: two, version: 1.0.0, metadata: {weir: {source: nightly}}}\n" +
			"do:\n- a: {set: {x: 1}}\n- b: {set: {x: 2}}\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	cmd := simulateCommand()
	cmd.SilenceUsage = true
	cmd.SetArgs(strings.Fields(args))
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	_ = cmd.Execute() // it prints the error
	return out.String()
}

func TestSimulateGivesTheWorkedExamples(t *testing.T) {
	for args, want := range map[string]string{
		"--plan paid --arrivals arrivals":   "{450 [{0 50} {60 50} {120 50} {180 50} {240 50} {300 50} {360 50} {420 50} {480 50} {540 50}]}",
		"--plan trial --arrivals burst.csv": "{80 [{0 20} {60 20} {120 10} {1200 20} {1260 20} {1320 10}]}",
	} {
		var report struct {
			PeakBacklog int
			Steps       []struct{ AtSeconds, Started int }
		}
		out := simulated(t, args+" --json", `{"at": 0, "count": 500}`)
		if err := json.Unmarshal([]byte(out), &report); err != nil || fmt.Sprint(report) != want {
			t.Errorf("%s: %s", args, out)
		}
	}
}

func TestSimulateTakesLimitsFromFlagsAndFiles(t *testing.T) {
	for args, want := range map[string]string{
		"":                                     "Plan standard",
		"team.yaml":                            "Plan team: runs 200/1m, runsPerSource 10/1m",
		"team.yaml tiny.yaml":                  "choose one with --plan",
		"team.yaml tiny.yaml --plan tiny":      "Plan tiny",
		"--plan gold":                          "gold",
		"broken.yaml":                          "broken.yaml:1:",
		"two.yaml tiny.yaml":                   "two.yaml:4:",
		"two.yaml":                             "nightly",
		"two.yaml --rate 1/1s":                 "All is done at 0:03:20",
		"--config node.properties":             "Task rate limit: 7/1s",
		"--config node.properties --rate 2/5s": "Task rate limit: 2/5s",
		"--rate fast":                          "is not a rate",
		"--plan trial --bucket 1h":             "0:00:00      100        0      100",
		"--bucket 0":                           "1ms or longer",
	} {
		if out := simulated(t, "--arrivals burst.csv "+args, ""); !strings.Contains(out, want) {
			t.Errorf("%s: no %q in\n%s", args, want, out)
		}
	}
}

func TestSimulateNamesWhatItCannotUse(t *testing.T) {
	for arrivals, want := range map[string]string{
		"at\n2027-01-02\n01/02/2027\n": `arrivals:3: "01/02/2027" is an ambiguous date`,
		"at,cuont\n0,5\n":              `Ignored fields: cuont`,
	} {
		if out := simulated(t, "--arrivals arrivals", arrivals); !strings.Contains(out, want) {
			t.Errorf("no %q in\n%s", want, out)
		}
	}
}
