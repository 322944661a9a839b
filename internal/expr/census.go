package expr

import (
	"cmp"
	"encoding/json"
	"math/big"
	"math/bits"
	"reflect"
	"slices"
	"sort"
	"unsafe"
)

// What Go spends on values, in bytes.
const (
	slotSize   = 16 // an item of an array, or the box around a string
	memberSize = 56 // a member of a large object, at the usual load
	cursorSize = 40 // an item that .[] has yet to produce
)

func arraySize(items int) int { return 24 + items*slotSize }

func objectSize(members int) int { return max(336, members*memberSize) }

// ownSize is the memory of a value without its children.
func ownSize(v any) int {
	switch v := v.(type) {
	case string:
		return slotSize + len(v)
	case json.Number:
		return slotSize + len(v)
	case *big.Int:
		return 64 + v.BitLen()/8
	case []any:
		return arraySize(len(v))
	case map[string]any:
		return objectSize(len(v))
	case int, float64:
		return 8
	}
	return 0
}

// A loop is a .[] in progress, which holds all its items until the end.
type loop struct {
	forks     int // how many the machine had before it
	container any
}

// iterate pays for .[], which lists and sorts the items before it produces one.
func (m *meter) iterate(container any) {
	n := count(container)
	if n < 2 {
		return
	}
	m.reserve(n * cursorSize)
	if _, object := container.(map[string]any); object {
		m.work(sorting(n))
	}
	m.endLoops()
	m.loops = append(m.loops, loop{len(m.machine.forks), container})
}

func (m *meter) endLoops() {
	for n := len(m.loops); n > 0 && m.loops[n-1].forks >= len(m.machine.forks); n-- {
		m.loops = slices.Delete(m.loops, n-1, n)
	}
}

func count(container any) int {
	switch v := container.(type) {
	case []any:
		return len(v)
	case map[string]any:
		return len(v)
	}
	return 0
}

// sorting is the work of sorting n short strings.
func sorting(n int) int { return n * bits.Len(uint(n)) }

// A cut is a string or array of which a part was taken. The part shares its
// memory, and so keeps the whole alive.
type cut struct {
	start, end uintptr
	whole      any
}

func (m *meter) cutting(whole any) {
	c := cut{start: address(whole), whole: whole}
	switch v := whole.(type) {
	case string:
		if len(v) < 64 {
			return
		}
		c.end = c.start + uintptr(len(v))
	case []any:
		c.end = c.start + uintptr(cap(v)*slotSize)
	default:
		return
	}
	if n := len(m.cuts); n == 0 || c.start < m.cuts[n-1].start || c.end > m.cuts[n-1].end {
		m.reserve(4 * int(unsafe.Sizeof(c)))
		m.cuts = append(m.cuts, c)
	}
}

// address identifies the memory behind a value, and is 0 if there is none.
func address(v any) uintptr {
	switch v.(type) {
	case string, json.Number, *big.Int, []any, map[string]any:
		return reflect.ValueOf(v).Pointer()
	}
	return 0
}

// An addressSet has a bit for each word of memory, which is far smaller and
// faster than a map with an entry for each value.
type addressSet struct {
	pages map[uintptr]*[128]uint64
}

func newAddressSet() *addressSet { return &addressSet{pages: map[uintptr]*[128]uint64{}} }

func (s *addressSet) has(at uintptr) bool {
	page := s.pages[at>>16]
	return page != nil && page[at>>9%128]&(1<<(at>>3%64)) != 0
}

func (s *addressSet) add(at uintptr) {
	page := s.pages[at>>16]
	if page == nil {
		page = new([128]uint64)
		s.pages[at>>16] = page
	}
	page[at>>9%128] |= 1 << (at >> 3 % 64)
}

// A tally adds up memory, counting what is shared once.
type tally struct {
	meter   *meter
	skip    *addressSet
	seen    *addressSet
	cuts    []cut // sorted and disjoint
	bytes   int
	waiting []any // too deep to recurse into
}

func (t *tally) add(v any) {
	t.visit(v, 0)
	for len(t.waiting) > 0 {
		last := len(t.waiting) - 1
		v, t.waiting = t.waiting[last], t.waiting[:last]
		t.visit(v, 0)
	}
}

func (t *tally) visit(v any, depth int) {
	t.meter.work(2)
	at := address(v)
	if at == 0 {
		t.bytes += ownSize(v)
		return
	}
	if depth > 100 {
		t.waiting = append(t.waiting, v)
		return
	}
	if i := sort.Search(len(t.cuts), func(i int) bool { return t.cuts[i].end > at }); i < len(t.cuts) && t.cuts[i].start <= at {
		if at != t.cuts[i].start {
			t.bytes += slotSize
		}
		v, at = t.cuts[i].whole, t.cuts[i].start
	}
	if t.skip.has(at) || t.seen.has(at) {
		return
	}
	t.seen.add(at)
	t.bytes += ownSize(v)
	switch v := v.(type) {
	case []any:
		t.bytes += (cap(v) - len(v)) * slotSize
		for _, item := range v {
			t.visit(item, depth+1)
		}
	case map[string]any:
		for name, member := range v {
			if len(name) < 32 {
				t.bytes += len(name)
			} else {
				t.visit(name, depth+1)
			}
			t.visit(member, depth+1)
		}
	}
}

// measureGiven sets the input and the variables apart, and raises the limit by
// their size: a job on much data needs room for a changed copy.
func (m *meter) measureGiven() {
	if m.outside == nil {
		t := tally{meter: m, skip: newAddressSet(), seen: newAddressSet()}
		t.add(m.given)
		m.outside = t.seen
		m.limit += 2 * t.bytes
	}
}

// census measures what the evaluation holds and returns what is left of its limit.
func (m *meter) census() int {
	m.measureGiven()
	t := tally{meter: m, skip: m.outside, seen: newAddressSet(), cuts: widest(m.cuts)}
	t.bytes = 2 * m.machine.size() // they are copied whenever they grow
	m.machine.held(t.add)
	t.add(m.results)
	m.endLoops()
	for _, l := range m.loops {
		t.bytes += count(l.container) * cursorSize
		t.add(l.container)
	}
	m.cuts = slices.DeleteFunc(t.cuts, func(c cut) bool { return !t.seen.has(c.start) && !m.outside.has(c.start) })
	return m.limit - t.bytes
}

// widest sorts cuts and drops those that lie inside another.
func widest(cuts []cut) []cut {
	slices.SortFunc(cuts, func(a, b cut) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end)) })
	var end uintptr
	return slices.DeleteFunc(cuts, func(c cut) bool {
		inside := c.end <= end
		end = max(end, c.end)
		return inside
	})
}
