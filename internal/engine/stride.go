package engine

import "time"

// A stride is how many of an org's runs go into one commit, whether from a large
// batch or from its backlog. Long ones cost less for each run, and hold up the
// commits of other orgs for longer.
const (
	shortStride = 64
	longStride  = 256
	// solitude is how long an org must have had the writer to itself for a long one.
	solitude = 10 * time.Second
)

// strides follows who uses the writer.
type strides struct {
	last   *tenant
	shared time.Time // when it last went from one org to another
	long   bool
}

func (s *strides) note(batch []*change, now time.Time) {
	for _, c := range batch {
		if c.tenant != nil && c.tenant != s.last {
			if s.last != nil {
				s.shared = now
			}
			s.last = c.tenant
		}
	}
	s.long = now.Sub(s.shared) > solitude
}

func (s *strides) of(t *tenant) int {
	if s.last == nil || s.long && s.last == t {
		return longStride
	}
	return shortStride
}
