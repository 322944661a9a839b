package expr

import (
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

// dateGuard keeps the host's clock and time zone out: the time is Env.Now, and
// local time is UTC.
func dateGuard(name string) guard {
	switch name {
	case "now":
		return func(m *meter, _ native, _ any, _ []any) any {
			return float64(m.env.Now.Unix()) + fraction(m.env.Now)
		}
	case "localtime":
		return func(m *meter, _ native, input any, args []any) any {
			return linear(m, borrowed()["gmtime"], input, args)
		}
	case "mktime":
		return priced(func(m *meter, input any, _ []any) { m.written(input, 0) })
	case "strftime", "strflocaltime":
		return func(m *meter, _ native, input any, args []any) any {
			format, _ := args[0].(string)
			const widestField = 1024
			m.reserve(m.written(input, 0) + len(format) + strings.Count(format, "%")*widestField)
			return borrowed()["strftime"](input, args)
		}
	case "strptime":
		return strptime
	}
	return nil
}

// strptime differs from gojq's in not looking up %Z in the host's zone.
func strptime(m *meter, fn native, input any, args []any) any {
	text, ok := input.(string)
	format, both := args[0].(string)
	if !ok || !both {
		return fn(input, args)
	}
	m.reserve(arraySize(16) + 4*(len(text)+len(format)))
	t, err := timefmt.ParseInLocation(text, format, time.UTC)
	if err != nil {
		return complaint("strptime cannot parse the string in this format")
	}
	broken := borrowed()["gmtime"](float64(t.Unix()), nil)
	if fields, ok := broken.([]any); ok {
		fields[5] = float64(t.Second()) + fraction(t)
	}
	return broken
}

func fraction(t time.Time) float64 { return float64(t.Nanosecond()) / 1e9 }
