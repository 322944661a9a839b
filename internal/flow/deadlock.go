package flow

import "slices"

// A Wait is a run that cannot end until its claims are met, with the holds that
// cannot be freed before then: its own, and those of the runs that await it.
type Wait struct {
	Run    int64
	Claims []Claim
	Pins   []Hold
}

// A Link of a cycle is a wait, and its claim on what the next one pins.
type Link struct {
	Run   int64
	Claim Claim
}

type pinned struct {
	rule, key string
	loan      int64
}

// Deadlock returns a cycle of waits of which none can ever be met, or nil. It
// begins with its youngest run. Limits gives each rule's. Escapes says whether a
// wait may yet be given up, though the claims that are blocked stay so.
//
// It supposes that all are stuck, and lets go of each that could be met if every
// holder that is not stuck ended. Those that are left wait only for one another.
func Deadlock(waits []Wait, limits func(rule string) Limit, escapes func(wait int, blocked func(Claim) bool) bool) []Link {
	pinners := map[pinned][]int{} // the waits that pin a key or a loan
	claimants := map[pinned][]int{}
	for i, w := range waits {
		for _, h := range w.Pins {
			pinners[pinOf(h)] = append(pinners[pinOf(h)], i)
		}
		for _, c := range w.Claims {
			for _, p := range slices.Compact([]pinned{{c.Rule, c.Key, 0}, {c.Rule, c.Key, c.Loan}}) {
				claimants[p] = append(claimants[p], i)
			}
		}
	}
	// Several waits may pin one slot, which counts once.
	type pinnedSlot struct {
		pinned
		slot int64
	}
	pins, taken := map[pinnedSlot]int{}, map[pinned]int64{}
	count := func(h Hold, n int) (changed bool) {
		s := pinnedSlot{pinOf(h), h.Slot}
		if pins[s] += n; pins[s] == 0 || pins[s] == n {
			taken[s.pinned] += int64(n) * max(h.Size, 1)
			return true
		}
		return false
	}
	blocked := func(c Claim) bool {
		limit := limits(c.Rule)
		full := limit.Concurrency > 0 && taken[pinned{c.Rule, c.Key, 0}]+limit.size(c.cost()) > limit.Concurrency
		return full && (c.Loan == 0 || taken[pinned{c.Rule, c.Key, c.Loan}] > 0)
	}
	var doubtful []int
	for i, w := range waits {
		doubtful = append(doubtful, i)
		for _, h := range w.Pins {
			count(h, 1)
		}
	}
	free := make([]bool, len(waits))
	letGo := func(i int) {
		free[i] = true
		for _, h := range waits[i].Pins {
			if count(h, -1) {
				doubtful = append(doubtful, claimants[pinOf(h)]...)
			}
		}
	}
	for again := true; again; {
		for again = false; len(doubtful) > 0; doubtful = doubtful[1:] {
			if i := doubtful[0]; !free[i] && !slices.ContainsFunc(waits[i].Claims, blocked) {
				letGo(i)
			}
		}
		for i := range waits {
			if !free[i] && escapes(i, blocked) {
				letGo(i)
				again = true
			}
		}
	}

	var path []Link
	reached := map[int]int{}
	for i := slices.Index(free, false); i >= 0; {
		if at, ok := reached[i]; ok {
			return fromYoungest(path[at:])
		}
		c := waits[i].Claims[slices.IndexFunc(waits[i].Claims, blocked)]
		reached[i], path = len(path), append(path, Link{waits[i].Run, c})
		next := pinners[pinned{c.Rule, c.Key, c.Loan}]
		at := slices.IndexFunc(next, func(j int) bool { return !free[j] })
		if at < 0 {
			break // its cost is above the limit, which is not a cycle
		}
		i = next[at]
	}
	return nil
}

func pinOf(h Hold) pinned {
	if h.Kind == Borrowed {
		return pinned{h.Rule, h.Key, h.Slot}
	}
	return pinned{h.Rule, h.Key, 0}
}

func fromYoungest(cycle []Link) []Link {
	first := 0
	for i, link := range cycle {
		if link.Run > cycle[first].Run {
			first = i
		}
	}
	return slices.Concat(cycle[first:], cycle[:first])
}
