package trigger

import (
	"slices"
	"sync"
)

// A claim names something that one request at a time may look up and then write.
type claim struct {
	org        int64
	space, key string
}

// claims makes requests that share a claim take turns, and lets all others share a commit.
type claims struct {
	mu   sync.Mutex
	held map[claim]chan struct{}
}

// take waits until it can have all the claims at once, which rules out deadlock among them.
func (c *claims) take(wanted ...claim) (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		i := slices.IndexFunc(wanted, func(w claim) bool { return c.held[w] != nil })
		if i < 0 {
			break
		}
		theirs := c.held[wanted[i]]
		c.mu.Unlock()
		<-theirs
		c.mu.Lock()
	}
	if c.held == nil {
		c.held = map[claim]chan struct{}{}
	}
	mine := make(chan struct{})
	for _, w := range wanted {
		c.held[w] = mine
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, w := range wanted {
			delete(c.held, w)
		}
		close(mine)
	}
}
