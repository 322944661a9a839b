package config

import (
	"fmt"
	"strings"
	"testing"
)

// Whatever a setting accepts, it accepts again as it is reported, with the same meaning.
func FuzzSetting(f *testing.F) {
	for i, row := range new(Settings).table() {
		f.Add(uint8(i), row.initial)
		for _, seed := range []string{"1.5 GB", "2 Days", "1h30m", "[::1]:80", "http://u:p@proxy:3128", "*.a.test, b.test"} {
			f.Add(uint8(i), seed)
		}
	}
	f.Fuzz(func(t *testing.T, i uint8, text string) {
		table := new(Settings).table()
		row := table[int(i)%len(table)]
		if strings.HasPrefix(row.field.allowed, "a readable file") || !row.field.set(text) {
			return
		}
		shown := fmt.Sprint(row.field.get())
		if !row.field.set(shown) || fmt.Sprint(row.field.get()) != shown {
			t.Fatalf("%s took %q as %q, and that as %v", row.key, text, shown, row.field.get())
		}
	})
}
