package plan

import "testing"

func TestRetentionAsUsersSpellIt(t *testing.T) {
	for text, want := range map[string]string{
		"30d": "30d", " 30 Days ": "30d", "1 day": "1d", "2555d": "2555d", "48h": "2d", "1h30m": "90m", "1s": "1s", "Forever": "forever",
		"30": "", "0": "", "0d": "", "-1d": "", "d": "", "never": "", "1.5s": "", "99999d": "", "": "", "6mo": "",
	} {
		if got := parseKeep(text).String(); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
	if got := (Retention{Ended: 400 * day}).InForce().Faulted; got != 400*day {
		t.Errorf("faulted runs would go after %v, sooner than the others", got)
	}
}
