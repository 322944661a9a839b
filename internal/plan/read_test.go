package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/flow"
)

func TestSpellings(t *testing.T) {
	for text, want := range map[string]client.PlanLimit{
		"runs: 200/1m":             "200/1m",
		"runs: 200 / minute":       "200/1m",
		"runs: 200/60s":            "200/1m",
		"emails: 10000/day":        "10000/24h",
		"Runs_Per_Source: 5/20m":   "5/20m",
		"runs: null":               client.NoLimit,
		"buffer: ~":                client.NoLimit,
		"buffer: 0":                "0",
		`buffer: "500"`:            "500",
		"steps: 20000":             "20000",
		"runTime: 1d":              "24h",
		"runTime: 1h30m":           "90m",
		"outputSize: 500KB":        "500KiB",
		"outputSize: 15 mb":        "15MiB",
		"outputSize: 1.5MiB":       "1536KiB",
		"outputSize: 1000":         "1000B",
		"outputSize: 256MiB":       "256MiB",
		"stepOutputsSize: 2GB":     "2GiB",
		"scriptSize: 2MiB":         "2MiB",
		`{"actionInputSize":"1k"}`: "1KiB",
	} {
		spec, err := ParsePlan([]byte(text))
		if got := slices.Collect(maps.Values(spec.Limits)); err != nil || !slices.Equal(got, []client.PlanLimit{want}) {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestRefusedPlans(t *testing.T) {
	for text, want := range map[string]string{
		"runs: 200":                    `1:7: runs is "200", but must be a count of 1 or more for a period`,
		"emails: 0/24h":                "or null for no limit",
		"runs: ''":                     `runs is ""`,
		"runs: [1]":                    `runs is "an array"`,
		"runs:":                        "runs has no value",
		"buffer: -1":                   "from 0 to",
		"buffer: 1,000":                "without separators",
		"buffer: 1.000":                "without separators",
		"steps: 20001":                 "from 1 to 20000",
		"scriptSize: 2097153":          "to 2MiB",
		"actionOutputSize: 268435457":  "to 256MiB",
		"outputSize: 1,5MB":            "must be a size",
		"runTime: 24":                  "with a unit",
		"extends: paid\nrnus: 1/1s":    `2:1: a plan has no field "rnus"; did you mean "runs"?`,
		"colour: red":                  "use one of creates, runs,",
		"runTime: 1h\nrun_time: 2h":    "also set on line 1",
		"extends: a b":                 "cannot name a plan",
		"[]":                           "a plan must be a map",
		`{"runs": "1/1s"`:              "1:",
		"steps: 0\niterations: plenty": "\n2:13: iterations",
	} {
		if _, err := ParsePlan([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %s", text, err, want)
		}
	}
}

// A field that was missing from the table, or spelt inexactly, would not survive the trip.
func TestEveryLimitSurvivesSpelling(t *testing.T) {
	if got, want := len(Fields()), reflect.TypeFor[Plan]().NumField()-1; got != want {
		t.Fatalf("%d fields are read, of %d", got, want)
	}
	for name, want := range Builtin {
		for base := range Builtin {
			text, _ := json.Marshal(client.PlanSpec{Extends: base, Limits: want.Limits()})
			spec, err := ParsePlan(text)
			if err != nil {
				t.Fatal(err)
			}
			got, err := Specs{"copy": spec}.Resolve("copy")
			if err != nil {
				t.Fatal(err)
			}
			if got.Name = name; *got != *want {
				t.Errorf("%s over %s:\n got %+v\nwant %+v", name, base, got, want)
			}
		}
	}
}

func TestOrgs(t *testing.T) {
	got, err := ParseOrg([]byte("plan: trial\nshell: yes\negress: [10.2.0.7, 127.0.0.1/8, '::1', '::ffff:10.2.0.7']"))
	want := client.OrgSpec{Plan: "trial", Weight: 1, Shell: true, Egress: []string{"10.2.0.7/32", "127.0.0.0/8", "::1/128"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for text, want := range map[string]string{
		"weight: 0":             "from 1 to 1000",
		"weight: 1001":          "from 1 to 1000",
		"shell: maybe":          "true or false",
		"egress: [db.internal]": `1:10: "db.internal" in egress is not a CIDR`,
		"egress: 10.0.0.0/33":   "not a CIDR",
		"plan:":                 "name is missing",
		"plan: ''":              "name is missing",
		"pln: paid":             `did you mean "plan"?`,
	} {
		if _, err := ParseOrg([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %s", text, err, want)
		}
	}
}

func TestFilesReferToEachOther(t *testing.T) {
	var d Declared
	mistakes := slices.Concat(
		d.Read("a.yaml", []byte("orgs:\n  acme: {plan: big}\n  bare:\nplans:\n  big: {extends: team, runs: null, steps: 150}\n")),
		d.Read("b.json", []byte(`{"plans": {"team": {"extends": "paid", "runs": "400/1m", "stepRate": "1/1s"}}}`)))
	if len(mistakes) > 0 || len(d.Check(nil)) > 0 {
		t.Fatal(mistakes, d.Check(nil))
	}
	want := *Builtin["paid"]
	want.Name, want.Runs, want.Steps, want.StepRate = "big", flow.Rate{}, 150, flow.Rate{Limit: 1, Period: time.Second}
	if got, err := d.Plans.Resolve(d.Orgs["acme"].Plan); err != nil || *got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	if got := d.Plans.InOrder(); !slices.Equal(got, []string{"team", "big"}) {
		t.Errorf("order: %v", got)
	}
	if got := d.Orgs["bare"].Plan; got != "standard" {
		t.Errorf("an org without settings is on %q", got)
	}
}

func TestMistakesInFiles(t *testing.T) {
	var d Declared
	if mistakes := d.Read("a.yaml", []byte("plans:\n  a: {extends: b}\n  b: {extends: a}\n")); mistakes != nil {
		t.Fatal(mistakes)
	}
	got := d.Read("b.yaml", []byte("plans:\n  a: {}\n  Paid: {}\norg: {}\norgs:\n  x/y: {}\n  acme: {plan: trail}\n  beta: {plan: kept}\n")).Error()
	checked := d.Check([]string{"kept"})
	got += fmt.Sprintf("\n%v\n%v", checked["a.yaml"], checked["b.yaml"])
	lines := strings.Split(got, "\n")
	want := []string{
		"2:3: the plan a is also declared at a.yaml:2",
		"3:3: the plan paid is built in",
		`4:1: the file has no field "org"; did you mean "orgs"?`,
		`6:3: "x/y" cannot name an org`,
		"2:16: plans cannot extend each other in a circle: b extends a extends b",
		"3:16: plans cannot extend each other in a circle: a extends b extends a",
		`7:16: there is no plan "trail"; did you mean "trial"?`,
	}
	if !slices.EqualFunc(lines, want, strings.HasPrefix) {
		t.Errorf("got\n%s", got)
	}
	if got := d.Undeclared(); !slices.Equal(got, []string{"kept", "trail"}) {
		t.Errorf("undeclared: %v", got)
	}
}

func TestDeclares(t *testing.T) {
	for text, want := range map[string]bool{
		"plans: {}": true, "\ufeffOrgs:\r\n": true, `{"orgs": {}}`: true,
		"": false, "[plans]": false, "document: {}\nplans: {}": false, "do: []": false,
	} {
		if got := Declares([]byte(text)); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
