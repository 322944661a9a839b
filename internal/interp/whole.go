package interp

import (
	"strconv"
	"strings"

	"github.com/weir/weir/internal/value"
)

// Whole reads a whole number within bounds. Text counts too, since a CSV's cells are text.
func Whole(v any, least, most int64) (int64, bool) {
	text, _ := value.Text(v)
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return int64(n), err == nil && n >= float64(least) && n <= float64(most) && n == float64(int64(n))
}
