package plan_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/weir/weir/internal/plan"
)

// A plan is stored as it is shown, so its rates, durations and sizes must read back the same.
func FuzzParsePlan(f *testing.F) {
	f.Add(`{"extends": "paid", "runs": "200/1m", "runTime": "7d", "outputSize": "1.5MiB", "buffer": 0, "emails": null}`)
	f.Add("stepRate: 5 / Minute\nrunTime: 1h30m\nscriptSize: 10 kb\nsteps: 1e3")
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := plan.ParsePlan([]byte(text))
		if err != nil {
			return
		}
		shown, _ := json.Marshal(spec)
		if again, err := plan.ParsePlan(shown); err != nil || !reflect.DeepEqual(again, spec) {
			t.Fatalf("%s became %+v, %v", shown, again, err)
		}
	})
}

// Any file of plans, orgs and limits is read, or has mistakes with their places.
func FuzzDeclared(f *testing.F) {
	f.Add("plans: {team: {extends: paid, runs: 4/s}}\norgs: {a: {plan: team, weight: 2, egress: [10.0.0.0/8], shell: true}}")
	f.Add("limits: {cmdb: {rate: 20/1s, concurrency: 5, adaptive: true, giveUpAfter: 1h}}")
	f.Fuzz(func(t *testing.T, text string) {
		for _, mistake := range new(plan.Declared).Read("file", []byte(text)) {
			if mistake.Line < 1 || mistake.Message == "" {
				t.Fatalf("%+v", mistake)
			}
		}
	})
}
