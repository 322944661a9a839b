package workflow

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // so that a definition means the same on a host without zone files

	"github.com/netresearch/go-cron"
)

func (c *compiler) schedule(n *node) *Schedule {
	if n == nil {
		return nil
	}
	f := c.fields(n, "every", "cron", "after", "on", "read")
	if !f.has("every") && !f.has("cron") && !f.has("after") {
		f.one("every", "cron", "after", "on")
	}
	s := &Schedule{Read: Read(c.choice(f.get("read"), reads...))}
	if every := c.interval(f.get("every")); every != nil {
		if s.Every = *every; s.Every < time.Millisecond {
			c.errorf(f.get("every"), `"every" is too short; it must be a millisecond or more`)
		}
	}
	s.After = c.interval(f.get("after"))
	s.Cron = literal(c, f.get("cron"), func(v any) (Cron, error) { return asCron(v, c.zone) })
	if f.has("on") {
		s.On = c.strategy(f.get("on"), "a schedule")
	} else if f.has("read") {
		c.keyErrorf(f.get("read"), `"read" is for events; add "on" or remove it`)
	}
	return s
}

func (c *compiler) interval(n *node) *time.Duration {
	before := c.mistakes
	c.duration(n)
	if d, known := knownDuration(n); known {
		return &d
	}
	if n != nil && c.mistakes == before {
		c.errorf(n, "%s cannot be an expression, since there is no run yet; write a duration, such as PT5M", n.label())
	}
	return nil
}

func asZone(v any) (*time.Location, error) {
	name, _ := v.(string)
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, errors.New("is not a time zone; use an IANA name, such as Europe/Paris or UTC")
	}
	return zone, nil
}

// A cronSchedule asks the library only about wall clocks, spelled as UTC, and
// itself decides what daylight saving does to them.
type cronSchedule struct {
	text string
	spec *cron.SpecSchedule
	zone *time.Location
}

func asCron(v any, zone *time.Location) (Cron, error) {
	text, ok := v.(string)
	if !ok {
		return nil, mustBe(v, "a string, such as '0 9 * * MON-FRI'")
	}
	const syntax = cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow |
		cron.Descriptor | cron.Extended | cron.DowOrDom
	// The fifth Monday of February comes round every 28 years.
	parsed, err := cron.MustNewParser(syntax).WithMaxSearchYears(40).Parse(strings.TrimSpace(text))
	if err != nil {
		return nil, fmt.Errorf("is invalid (%w); give minute, hour, day, month and weekday, such as '0 9 * * MON-FRI'", err)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, errors.New(`names no times of day; use "every" for an interval`)
	}
	if spec.Location != time.Local { // a CRON_TZ= prefix
		zone = spec.Location
	}
	spec.Location = time.UTC
	if spec.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("never fires; check its day and month")
	}
	return &cronSchedule{text, spec, zone}, nil
}

func (s *cronSchedule) String() string { return s.text }

// Next looks through the periods in which the zone keeps one offset. A schedule
// for every hour follows the clock as it is. For any other, a skipped time
// fires when the clock jumps, and a repeated one fires the first time round.
func (s *cronSchedule) Next(t time.Time) time.Time {
	const allHours = 1<<24 - 1
	for at, from := t, t; ; {
		offset := s.offset(at)
		start, end := at.In(s.zone).ZoneBounds()
		if !end.IsZero() && !end.After(at) { // as ZoneBounds answers on the last day of a leap year
			end = at.Add(time.Hour)
		}
		after := from.Add(offset)
		if s.spec.Hour&allHours != allHours && !start.IsZero() {
			eve := start.Add(-1)
			if reached := eve.Add(s.offset(eve)); from.Before(start) || reached.After(after) {
				after = reached
			}
		}
		wall := s.spec.Next(after.UTC())
		if wall.IsZero() {
			return wall
		}
		tick := wall.Add(-offset)
		if tick.Before(start) {
			tick = start
		}
		if end.IsZero() || tick.Before(end) {
			return tick.In(t.Location())
		}
		at, from = end, end.Add(-1)
	}
}

func (s *cronSchedule) offset(t time.Time) time.Duration {
	_, seconds := t.In(s.zone).Zone()
	return time.Duration(seconds) * time.Second
}
