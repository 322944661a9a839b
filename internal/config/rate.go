package config

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
)

// The keys that a rate such as 100/1s sets.
const (
	KeyRateLimit       = "task_worker_rate_limit"
	KeyRateLimitPeriod = "task_worker_rate_limit_period"
)

// The upper ends of the task rate limit's ranges. The limit starts at 0, and
// the others at 1.
const (
	MaxRateLimit       = 1_000_000_000
	MaxRateLimitPeriod = 365 * 24 * 60 * 60
	MaxThreadCount     = 4
)

var (
	limitRange  = span{0, MaxRateLimit}
	periodRange = span{1, MaxRateLimitPeriod}
	threadRange = span{1, MaxThreadCount}
)

// CheckRate reports each value that is out of range, by its name in the API.
func CheckRate(limit, period, threads int) error {
	var faults []string
	check := func(name string, n int, within span) {
		if !within.holds(n) {
			faults = append(faults, fmt.Sprintf("%s is %d, but must be %v", name, n, within))
		}
	}
	check("rateLimit", limit, limitRange)
	check("rateLimitPeriod", period, periodRange)
	check("threadCount", threads, threadRange)
	if faults == nil {
		return nil
	}
	return errors.New(strings.Join(faults, "; "))
}

// ParseRate reads COUNT/PERIOD, as in 100/1s, 100/s or 10000/24h. A bare count
// is per second, and 0 is no limit.
func ParseRate(rate string) (limit, periodSeconds int, err error) {
	count, per, hasPeriod := strings.Cut(rate, "/")
	limit, ok := limitRange.parse(strings.TrimSpace(count))
	if !ok {
		return 0, 0, fmt.Errorf("%.40q is not a rate; write COUNT/PERIOD, such as 100/1s or 1/5s, where the count is %v", rate, limitRange)
	}
	if !hasPeriod {
		return limit, 1, nil
	}
	if per = strings.TrimSpace(per); strings.IndexFunc(per, unicode.IsLetter) == 0 {
		per = "1" + per
	}
	period, err := parseDuration(per)
	if err != nil || period%time.Second != 0 || period < time.Second || period > MaxRateLimitPeriod*time.Second {
		return 0, 0, fmt.Errorf("the period of %.40q must be whole seconds from 1s to 365d, with its unit, as in 100/1s, 200/1m or 10000/24h", rate)
	}
	return limit, int(period / time.Second), nil
}

// parseDuration reads Go's durations, and also days and spelt-out units.
func parseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(text)
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	unit := text[len(number):]
	number = strings.TrimSpace(number)
	switch unit {
	case "sec", "secs", "second", "seconds", "min", "mins", "minute", "minutes", "hr", "hrs", "hour", "hours":
		unit = unit[:1]
	case "d", "day", "days":
		days, ok := span{0, 100_000}.parse(number)
		if !ok {
			return 0, errors.New("not a number of days")
		}
		return time.Duration(days) * 24 * time.Hour, nil
	}
	return time.ParseDuration(number + unit)
}
