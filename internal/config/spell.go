package config

import (
	"strconv"
	"strings"
	"time"
)

// SpellSize writes a size exactly, in the largest unit that divides it.
func SpellSize(bytes int64) string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if scale := int64(1) << (30 - 10*i); bytes > 0 && bytes%scale == 0 {
			return strconv.FormatInt(bytes/scale, 10) + unit
		}
	}
	return strconv.FormatInt(bytes, 10) + "B"
}

// SpellDuration writes a duration without the zeros at its end.
func SpellDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
