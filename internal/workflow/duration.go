package workflow

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/syntax"
)

const day = 24 * time.Hour

var (
	isoDuration = sync.OnceValue(func() *regexp.Regexp {
		const n = `(\d+(?:[.,]\d+)?)`
		return regexp.MustCompile(`^P(?:` + n + `Y)?(?:` + n + `M)?(?:` + n + `W)?(?:` + n + `D)?` +
			`(?:T(?:` + n + `H)?(?:` + n + `M)?(?:` + n + `S)?)?$`)
	})
	isoUnits = []time.Duration{365 * day, 30 * day, 7 * day, day, time.Hour, time.Minute, time.Second}

	unitNames = []string{"days", "hours", "minutes", "seconds", "milliseconds"}
	units     = []time.Duration{day, time.Hour, time.Minute, time.Second, time.Millisecond}

	errNotISO  = errors.New("is not an ISO 8601 duration; write it like PT30S, PT1H30M or P2D")
	errTooLong = errors.New("is too long; a duration is at most 290 years")
)

// ParseDuration reads an ISO 8601 duration. A day is 24 hours, a month 30 days
// and a year 365 days.
func ParseDuration(text string) (time.Duration, error) {
	d, err := parseISO(text)
	if err != nil {
		return 0, fmt.Errorf("%.80q %w", text, err)
	}
	return d, nil
}

func parseISO(text string) (total time.Duration, err error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	amounts := isoDuration().FindStringSubmatch(text)
	if amounts == nil || text == "P" || strings.HasSuffix(text, "T") {
		return 0, errNotISO
	}
	for i, amount := range amounts[1:] {
		if amount == "" {
			continue
		}
		n, _ := strconv.ParseFloat(strings.Replace(amount, ",", ".", 1), 64) // too large gives +Inf
		if total, err = addUnits(total, n, isoUnits[i]); err != nil {
			return 0, err
		}
	}
	return total, nil
}

func addUnits(total time.Duration, n float64, unit time.Duration) (time.Duration, error) {
	if float64(total)+n*float64(unit) > float64(290*365*day) {
		return 0, errTooLong
	}
	whole, fraction := math.Modf(n)
	return total + time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit))), nil
}

func asDuration(v any) (total time.Duration, err error) {
	if text, ok := v.(string); ok {
		return parseISO(text)
	}
	amounts, _ := v.(map[string]any)
	if len(amounts) == 0 {
		return 0, mustBe(v, "a duration, such as PT30S or {seconds: 30}")
	}
	for name, amount := range amounts {
		i := slices.Index(unitNames, name)
		if i < 0 {
			return 0, fmt.Errorf("has the unknown unit %.80q; use %s", name, either(unitNames))
		}
		n, err := asAmount(amount)
		if err != nil {
			return 0, fmt.Errorf("has %s that %w", name, err)
		}
		if total, err = addUnits(total, n, units[i]); err != nil {
			return 0, err
		}
	}
	return total, nil
}

func asAmount(v any) (float64, error) {
	n, ok := asNumber(v)
	if !ok {
		return 0, mustBe(v, "a number")
	}
	if n < 0 {
		return 0, errors.New("is negative; it must be 0 or more")
	}
	return n, nil
}

func (c *compiler) duration(n *node) Duration {
	if n == nil {
		return nil
	}
	if n.is(syntax.Object) {
		before := c.mistakes
		for _, amount := range c.fields(n, unitNames...).byName {
			check(c, amount, asAmount)
		}
		if c.mistakes > before {
			return fixed(time.Duration(0))
		}
	}
	return typed(c, n, asDuration)
}

// knownDuration returns the length of a valid duration with no expression.
func knownDuration(n *node) (time.Duration, bool) {
	if n == nil {
		return 0, false
	}
	d, err := asDuration(n.Value())
	return d, err == nil
}
