package config

import (
	"fmt"
	"testing"
)

var rates = map[string][2]int{
	"100/1s": {100, 1}, "100/s": {100, 1}, "100": {100, 1}, "0": {0, 1}, "1/5s": {1, 5}, "200/1m": {200, 60},
	"10000/24h": {10000, 86400}, "5 / Minute": {5, 60}, "5/1m30s": {5, 90}, "5/day": {5, 86400}, "1/365d": {1, MaxRateLimitPeriod},
}

func TestParseRate(t *testing.T) {
	for rate, want := range rates {
		if limit, period, err := ParseRate(rate); err != nil || [2]int{limit, period} != want {
			t.Errorf("%q: got %d/%d, %v", rate, limit, period, err)
		}
	}
	for _, rate := range []string{"", "fast", "-1", "0.5/s", "1,000/s", "5/", "5/60", "5/0s", "5/500ms", "5/1.5s", "5/-1s", "1/366d", "5/month", "5/s/s", "99999999999999999999"} {
		if limit, period, err := ParseRate(rate); err == nil {
			t.Errorf("%q: got %d/%d", rate, limit, period)
		}
	}
}

func TestCheckRate(t *testing.T) {
	if err := CheckRate(0, MaxRateLimitPeriod, 4); err != nil {
		t.Error(err)
	}
	want := "rateLimit is -1, but must be a whole number from 0 to 1000000000; threadCount is 5, but must be a whole number from 1 to 4"
	if err := CheckRate(-1, 1, 5); fmt.Sprint(err) != want {
		t.Errorf("got %v", err)
	}
}

// A rate that parses is in range, and reads the same once spelt in seconds.
func FuzzParseRate(f *testing.F) {
	for rate := range rates {
		f.Add(rate)
	}
	f.Fuzz(func(t *testing.T, rate string) {
		limit, period, err := ParseRate(rate)
		if err != nil {
			return
		}
		if err := CheckRate(limit, period, 1); err != nil {
			t.Fatal(err)
		}
		if l, p, err := ParseRate(fmt.Sprintf("%d/%ds", limit, period)); err != nil || l != limit || p != period {
			t.Fatalf("%d/%ds became %d/%ds, %v", limit, period, l, p, err)
		}
	})
}
