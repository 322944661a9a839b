package flow

import (
	"encoding/binary"
	"time"

	"github.com/gammazero/deque"
)

const (
	// awakeKeys is how many keys of a rule have a pace before the quiet ones are put to rest.
	awakeKeys = 1024
	// restingMarks is the most moments that a window may have to be put to rest.
	restingMarks = 32
)

// A rest holds the windows of a rule's quiet keys, packed into a few bytes each.
// Forgetting one would refill it, so they go only when a whole generation has expired.
type rest struct {
	paced       deque.Deque[*key]
	epoch       time.Time
	generations [2]map[uint64]string // the newer first
	last        [2]time.Time         // when each was last added to
}

// find returns a key if anything is known of it besides its slots.
func (r *rule) find(now time.Time, name string) *key {
	if k := r.keys[name]; k != nil {
		return k
	}
	for _, generation := range r.rest.generations {
		packed, ok := generation[hash(name)]
		if !ok {
			continue
		}
		delete(generation, hash(name))
		k := r.newKey(now, name)
		p := k.paced(now)
		for data := []byte(packed); len(data) > 0; {
			at, i := binary.Varint(data)
			n, j := binary.Uvarint(data[i:])
			p.restore(now, Grant{r.rest.epoch.Add(time.Duration(at)), int64(n)})
			data = data[i+j:]
		}
		return k
	}
	return nil
}

func (r *rule) newKey(now time.Time, name string) *key {
	r.sweep(now)
	r.keys[name] = &key{rule: r, name: name}
	return r.keys[name]
}

func (r *rule) pace(now time.Time, name string) *pace { return r.key(now, name).paced(now) }

func (k *key) paced(now time.Time) *pace {
	if k.pace == nil {
		k.pace = &pace{whole: Window{memory: k.rule.sent.memory}}
		k.pace.set(now, k.rule.Limit)
		k.rule.rest.paced.PushBack(k)
	}
	return k.pace
}

// sweep looks at two keys for each new one.
func (r *rule) sweep(now time.Time) {
	s := &r.rest
	if s.paced.Len() <= awakeKeys {
		return
	}
	if s.epoch.IsZero() {
		s.epoch = now
	}
	if now.Sub(s.last[1]) >= r.sent.memory {
		s.generations, s.last = [2]map[uint64]string{{}, s.generations[0]}, [2]time.Time{now, s.last[0]}
	}
	for range 2 {
		k := s.paced.PopFront()
		if k.lanes > 0 || k.stirred || !k.pace.quiet(now) || k.pace.whole.marks.Len() > restingMarks {
			s.paced.PushBack(k)
			continue
		}
		var packed []byte
		for _, g := range k.pace.whole.Grants(now, restingMarks) {
			packed = binary.AppendUvarint(binary.AppendVarint(packed, int64(g.At.Sub(s.epoch))), uint64(g.N))
		}
		if delete(r.keys, k.name); len(packed) > 0 {
			s.generations[0][hash(k.name)], s.last[0] = string(packed), now
		}
	}
}
