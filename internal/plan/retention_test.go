package plan

import (
	"fmt"
	"strings"
	"testing"
)

func TestRetentionAsUsersSpellIt(t *testing.T) {
	for text, want := range map[string]string{
		"30d": "30d", " 30 Days ": "30d", "1 day": "1d", "2555d": "2555d", "48h": "2d", "1h30m": "90min", "90min": "90min", "1s": "1s", "Forever": "forever",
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

func TestARetentionThatCouldBeMonthsIsRefused(t *testing.T) {
	for text, refused := range map[string]bool{"6m": true, "18 M": true, "6min": false, "1m0s": false, "1h30m": false} {
		mistakes := new(Declared).Read("orgs.yaml", []byte("orgs: {acme: {retention: "+text+"}}"))
		if strings.Contains(fmt.Sprint(mistakes), "minutes or months") != refused {
			t.Errorf("%s gives %v", text, mistakes)
		}
	}
}
