package cache

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// counting takes a second to load one more than the expired value.
func counting(life time.Duration, loads *int) Load[int] {
	return func(ctx context.Context, expired int) Item[int] {
		select {
		case <-ctx.Done():
			return Item[int]{Value: -1}
		case <-time.After(time.Second):
		}
		*loads++
		return Item[int]{Value: expired + 1, Size: 1, Life: life}
	}
}

func expect(t *testing.T, c *Cache[string, int], key string, load Load[int], want int) {
	t.Helper()
	if got, err := c.Get(t.Context(), key, load); got != want || err != nil {
		t.Errorf("Get(%s) = %d, %v; want %d", key, got, err, want)
	}
}

func TestCallersShareALoadUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, loads := New[string, int](10), 0
		load := counting(time.Minute, &loads)
		var callers sync.WaitGroup
		for range 100 {
			callers.Go(func() { expect(t, c, "a", load, 1) })
		}
		callers.Wait()
		time.Sleep(59 * time.Second)
		expect(t, c, "a", load, 1)
		time.Sleep(time.Second)
		expect(t, c, "a", load, 2)
		c.Expire("a", func(v int) bool { return v == 1 })
		expect(t, c, "a", load, 2)
		c.Expire("a", func(v int) bool { return v == 2 })
		expect(t, c, "a", load, 3)
		if loads != 3 {
			t.Errorf("%d loads, want 3", loads)
		}
	})
}

func TestWhatIsKept(t *testing.T) {
	for _, tc := range []struct {
		name, keys string
		life       time.Duration
		loads      int
	}{
		{"nothing without a life", "aaa", 0, 3},
		{"the recently used", "abacaca", time.Hour, 3},
		{"no more than fits", "abacb", time.Hour, 4},
	} {
		synctest.Test(t, func(t *testing.T) {
			c, loads := New[string, int](2), 0
			for _, key := range tc.keys {
				expect(t, c, string(key), counting(tc.life, &loads), 1)
			}
			if loads != tc.loads {
				t.Errorf("%s: %d loads, want %d", tc.name, loads, tc.loads)
			}
		})
	}
}

func TestAnOversizedValuePushesNothingOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, loads := New[string, int](2), 0
		expect(t, c, "a", counting(time.Hour, &loads), 1)
		expect(t, c, "b", func(context.Context, int) Item[int] { return Item[int]{7, 3, time.Hour} }, 7)
		if expect(t, c, "a", counting(time.Hour, &loads), 1); loads != 1 {
			t.Errorf("%d loads", loads)
		}
	})
}

func TestALoadLastsAsLongAsAnyoneWaits(t *testing.T) {
	for stayers := range 2 {
		synctest.Test(t, func(t *testing.T) {
			c, loads := New[string, int](2), 0
			load := counting(time.Hour, &loads)
			for range stayers {
				time.AfterFunc(time.Millisecond, func() { expect(t, c, "a", load, 1) })
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
			defer cancel()
			if _, err := c.Get(ctx, "a", load); err == nil {
				t.Error("the caller that started the load could not leave")
			}
			time.Sleep(time.Minute)
			synctest.Wait()
			if loads != stayers {
				t.Errorf("%d loads finished for %d callers", loads, stayers)
			}
		})
	}
}
