package simulate

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A notation is a way to give times. Those of two notations cannot be compared.
type notation string

const (
	offset   notation = "an offset"
	zoned    notation = "a date with a time zone"
	zoneless notation = "a date without a time zone"
)

const lastDate = 130 * 365 * 24 * time.Hour // late in 2099

var errTime = errors.New("is not a time; write a date such as 2027-03-01T09:00:00Z, Unix seconds or milliseconds, or an offset such as 90 or 1m30s")

// A calendar reads times.
type calendar struct {
	decimalComma, stopwatch, numericDate *regexp.Regexp
	layouts                              []string // the last to match comes first
}

func newCalendar() calendar {
	return calendar{
		decimalComma: regexp.MustCompile(`^\d+,(\d\d?|\d{4,})$`), // three digits could be thousands
		stopwatch:    regexp.MustCompile(`^(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$`),
		numericDate:  regexp.MustCompile(`^(\d\d?)[-/](\d\d?)[-/](\d{4}|\d\d\b)(.*)`),
		layouts:      layouts(),
	}
}

// read returns an offset, or the time since the Unix epoch.
func (c *calendar) read(text string) (time.Duration, notation, error) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return sinceEpoch(t, zoned)
	}
	if c.decimalComma.MatchString(text) {
		text = strings.Replace(text, ",", ".", 1)
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return readNumber(number)
	}
	if m := c.stopwatch.FindStringSubmatch(text); m != nil {
		if m[3] == "" {
			return 0, "", errors.New("could be minutes and seconds or hours and minutes; write H:MM:SS, or units as in 1m30s")
		}
		text = m[1] + "h" + m[2] + "m" + m[3] + "s"
	}
	if d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", ""))); err == nil && d >= 0 && d < lastDate {
		return d, offset, nil
	}
	return c.readDate(strings.ToUpper(strings.Join(strings.Fields(text), " ")))
}

// readNumber tells units by size. Their ranges lie far apart, and what falls
// between them, such as 20270301, is refused.
func readNumber(n float64) (time.Duration, notation, error) {
	if n >= 0 && n < 1e7 {
		return time.Duration(n*1e9 + 0.5), offset, nil
	}
	for perSecond := 1.0; perSecond <= 1e9; perSecond *= 1000 {
		if seconds := n / perSecond; seconds >= 9e8 && seconds < lastDate.Seconds() {
			return time.Duration(n*1e6/perSecond+0.5) * time.Microsecond, zoned, nil
		}
	}
	return 0, "", errTime
}

func (c *calendar) readDate(text string) (time.Duration, notation, error) {
	if m := c.numericDate.FindStringSubmatch(text); m != nil {
		month, _ := strconv.Atoi(m[1])
		day, _ := strconv.Atoi(m[2])
		if len(m[3]) == 2 || month <= 12 && day <= 12 && month != day {
			return 0, "", errors.New("is an ambiguous date, for it does not say which number is the day; write year-month-day, as in 2027-03-01 09:00:00")
		}
		text = m[3] + "-" + strconv.Itoa(min(month, day)) + "-" + strconv.Itoa(max(month, day)) + m[4]
	}
	for i, layout := range c.layouts {
		if t, err := time.Parse(layout, text); err == nil {
			copy(c.layouts[1:i+1], c.layouts[:i])
			c.layouts[0] = layout
			if slices.ContainsFunc(zones, func(zone string) bool { return strings.HasSuffix(layout, zone) }) {
				return sinceEpoch(t, zoned)
			}
			return sinceEpoch(t, zoneless)
		}
	}
	return 0, "", errTime
}

// Other abbreviations are left out, because CST or IST each name several zones.
var zones = []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", " -0700 MST"}

func layouts() (all []string) {
	for _, date := range []string{
		"2006-1-2", "2006/1/2", "2.1.2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006",
		"Jan 2, 2006", "January 2, 2006", "Mon, 2 Jan 2006",
	} {
		all = append(all, date)
		for _, gap := range []string{" ", "T", ", "} {
			for _, clock := range []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM"} {
				all = append(all, date+gap+clock)
				for _, zone := range zones {
					all = append(all, date+gap+clock+zone)
				}
			}
		}
	}
	return append(all, "20060102T150405Z0700")
}

func sinceEpoch(t time.Time, n notation) (time.Duration, notation, error) {
	if d := t.Sub(epoch); d >= 0 && d < lastDate {
		return d, n, nil
	}
	return 0, "", errors.New("is out of range; dates go from 1970 to 2099")
}
