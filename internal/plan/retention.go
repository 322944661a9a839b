package plan

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/syntax"
)

// A Keep is how long something is kept. Zero is the default.
type Keep time.Duration

const (
	// Forever turns retention off.
	Forever Keep = math.MaxInt64

	day     = Keep(24 * time.Hour)
	maxKeep = 36500 * day
)

// Retention is how long an org's runs are kept after they have ended.
type Retention struct{ Ended, Faulted Keep }

// InForce fills in the defaults. Unless it is set so, a faulted run is not removed sooner than others.
func (r Retention) InForce() Retention {
	ended := cmp.Or(r.Ended, 30*day)
	return Retention{ended, cmp.Or(r.Faulted, max(ended, 90*day))}
}

func (k Keep) String() string {
	switch {
	case k == 0:
		return ""
	case k == Forever:
		return "forever"
	case k%day == 0:
		return fmt.Sprintf("%dd", k/day)
	}
	return strings.Replace(flow.Spell(time.Duration(k)), "m", "min", 1)
}

// parseKeep undoes String. It returns zero for anything else.
func parseKeep(text string) Keep {
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "forever" {
		return Forever
	}
	// Days go beyond the year at which the period of a rate stops.
	number, inDays := strings.CutSuffix(strings.TrimSuffix(strings.TrimSuffix(text, "s"), "ay"), "d")
	if days, err := strconv.Atoi(strings.TrimSpace(number)); inDays && err == nil && days > 0 && days <= int(maxKeep/day) {
		return Keep(days) * day
	}
	if _, seconds, err := config.ParseRate("1/" + text); err == nil && strings.ContainsAny(text, "123456789") {
		return Keep(seconds) * Keep(time.Second)
	}
	return 0
}

func (r *reader) keep(name string, n *syntax.Node) string {
	if !given(n) {
		return ""
	}
	keep := parseKeep(text(n))
	if keep == 0 {
		r.errorf(n, "%s is %.40q, but must be forever, or whole seconds from 1s to %v with a unit, such as 30d or 12h", name, text(n), maxKeep)
	} else if mayBeMonths(text(n)) {
		r.errorf(n, "%s is %.40q, which could be minutes or months; write %v, or days such as 180d", name, text(n), keep)
	}
	return keep.String()
}

// mayBeMonths finds 6m, which as minutes would delete at once what was meant to be kept.
func mayBeMonths(text string) bool { return strings.EqualFold(strings.Trim(text, "0123456789. "), "m") }

// RetentionOf reads the two fields of an org's settings.
func RetentionOf(ended, faulted string) Retention {
	return Retention{parseKeep(ended), parseKeep(faulted)}
}
