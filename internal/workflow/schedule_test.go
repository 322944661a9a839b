package workflow_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/workflow"
)

func TestCron(t *testing.T) {
	const newYork = "America/New_York"
	for _, test := range []struct{ name, cron, zone, from, want string }{
		{"a skipped time fires at the jump", "30 2 * * *", newYork, "2026-03-07T00:00:00Z",
			"03-07 02:30-05, 03-08 03:00-04, 03-09 02:30-04"},
		{"a repeated time fires the first time", "30 1 * * *", newYork, "2026-10-31T00:00:00Z",
			"10-31 01:30-04, 11-01 01:30-04, 11-02 01:30-05"},
		{"also when asked in the repeated hour", "30 1 * * *", newYork, "2026-11-01T06:10:00Z", "11-02 01:30-05"},
		{"hourly goes through the repeated hour", "30 * * * *", newYork, "2026-11-01T04:00:00Z",
			"11-01 00:30-04, 11-01 01:30-04, 11-01 01:30-05, 11-01 02:30-05"},
		{"hourly gains no tick in spring", "30 * * * *", newYork, "2026-03-08T06:00:00Z", "03-08 01:30-05, 03-08 03:30-04"},
		{"each minute goes through it too", "* * * * *", newYork, "2026-11-01T05:58:00Z",
			"11-01 01:59-04, 11-01 01:00-05, 11-01 01:01-05"},
		{"a skipped midnight", "@daily", "America/Santiago", "2026-09-05T12:00:00Z", "09-06 01:00-03, 09-07 00:00-03"},
		{"a shift of half an hour", "45 1 * * *", "Australia/Lord_Howe", "2026-04-04T00:00:00Z", "04-05 01:45+11, 04-06 01:45+10"},
		{"day of month or weekday", "0 0 13 * FRI", "UTC", "2026-01-08T00:00:00Z", "01-09 00:00+00, 01-13 00:00+00"},
		{"the end of a leap year", "0 9 29 2 *", newYork, "2040-12-31T12:00:00Z", "02-29 09:00-05"},
		{"seconds come first", "0 15 10 L * ?", "UTC", "2026-02-01T00:00:00Z", "02-28 10:15+00"},
	} {
		def, err := workflow.Compile(fmt.Appendf(nil, `{do: [], schedule: {cron: %q},
  document: {dsl: 1.0.0, namespace: a, name: b, version: 1.0.0, metadata: {weir: {timezone: %s}}}}`, test.cron, test.zone))
		if err != nil {
			t.Fatal(err)
		}
		zone, _ := time.LoadLocation(test.zone)
		at, _ := time.Parse(time.RFC3339, test.from)
		var ticks []string
		for range strings.SplitSeq(test.want, ", ") {
			at = def.Schedule.Cron.Next(at)
			ticks = append(ticks, at.In(zone).Format("01-02 15:04-07"))
		}
		if got := strings.Join(ticks, ", "); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}
