package trigger

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/topic"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// matchLife is how long a partial match waits for its other events.
const matchLife = 7 * 24 * time.Hour

// A digest stands in for a correlation's value, which may be a secret.
type digest [16]byte

func digestOf(parts ...any) digest {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x", parts))
	return digest(sum[:16])
}

// scope is the same for versions with the same filters, so their partial matches carry over.
func scope(w *catalog.Workflow) []byte {
	sum := digestOf(fmt.Sprint(w.Family), value.Of(declared(w, "on")).Encoded())
	return sum[:]
}

// A partial is the events that schedule.on.all has so far for one run. The cbor keys are a stored format.
type partial struct {
	// Events has a place for each filter, which is 0 while that is open.
	Events []eventRef        `cbor:"1,keyasint"`
	Bound  map[string]digest `cbor:"2,keyasint"`
	Depth  int64             `cbor:"3,keyasint"`

	first eventRef
	until int64
}

// takes reports whether the filter is open, and the event agrees with the others.
func (m *partial) takes(f fit) bool {
	for name, key := range f.keys {
		if bound, ok := m.Bound[name]; ok && bound != digestOf(key) {
			return false
		}
	}
	return m.Events[f.filter] == 0
}

// older puts stored matches before those of this intake, whose references count down.
func older(a, b *partial) int {
	if a.first > 0 && b.first > 0 {
		return cmp.Compare(a.first, b.first)
	}
	return cmp.Compare(b.first, a.first)
}

// A gathering is one trigger's partial matches as a publication sees them: what
// is stored, under what the publication has changed.
type gathering struct {
	scope   []byte
	filters []*workflow.Filter
	changed map[eventRef]*partial
	byKey   map[digest][]*partial
	// passed is how far the stored matches under a key are all in changed.
	passed map[digest]int64
}

// keys returns where a match could wait for an event of a filter, the most
// exact first: under all the filter's correlations, under one, or under none.
// A match is filed under the first for which it has values, and an event looks under all.
func (g *gathering) keys(filter int, bound map[string]digest) (keys []digest) {
	place, all := fmt.Sprint(filter), []any{}
	correlations := g.filters[filter].Correlate
	for _, c := range correlations {
		name := topic.Binding(g.filters[filter], c)
		if key, ok := bound[name]; ok && c.Expect == nil {
			keys, all = append(keys, digestOf(g.scope, place, name, key[:])), append(all, name, key[:])
		}
	}
	shared := len(slices.DeleteFunc(slices.Clone(correlations), func(c workflow.Correlation) bool { return c.Expect != nil }))
	if len(keys) == shared && shared > 1 {
		keys = slices.Insert(keys, 0, digestOf(g.scope, place, all))
	}
	return append(keys, digestOf(g.scope, place))
}

func (g *gathering) openKeys(m *partial) (keys []digest) {
	for filter, event := range m.Events {
		if event == 0 {
			keys = append(keys, g.keys(filter, m.Bound)[0])
		}
	}
	return keys
}

func digests(keys topic.Bound) map[string]digest {
	bound := make(map[string]digest, len(keys))
	for name, key := range keys {
		bound[name] = digestOf(key)
	}
	return bound
}

func gatherClaims(hits []hit) (wanted []claim) {
	for _, h := range hits {
		if t := h.trigger; t.gathers() {
			wanted = append(wanted, claim{t.row.Org, "gather", t.row.ID})
		}
	}
	return wanted
}

// gather adds an event to the oldest match that lacks it, or begins one.
func (p *publication) gather(h hit) error {
	t, ref := h.trigger, ^eventRef(h.event)
	g := p.gathering(t)
	m, chosen := (*partial)(nil), h.fits[0]
	for _, f := range h.fits {
		for _, key := range g.keys(f.filter, digests(f.keys)) {
			found, err := p.oldestUnder(g, key, f)
			if err != nil {
				return err
			} else if found != nil && (m == nil || older(found, m) < 0) {
				m, chosen = found, f
			}
		}
	}
	if m == nil {
		m = &partial{Events: make([]eventRef, len(g.filters)), Bound: map[string]digest{}, first: ref, until: p.now.Add(matchLife).UnixMicro()}
	}
	m.Events[chosen.filter], m.Depth, g.changed[m.first] = ref, max(m.Depth, p.depth), m
	maps.Copy(m.Bound, digests(chosen.keys))
	open := g.openKeys(m)
	for _, key := range open {
		g.byKey[key] = append(g.byKey[key], m)
	}
	if open == nil {
		return p.launch(t, m.Events, h.event, m.Depth)
	}
	return nil
}

func (p *publication) gathering(t *trigger) *gathering {
	if p.gatherings == nil {
		p.gatherings = map[*trigger]*gathering{}
	}
	g := p.gatherings[t]
	if g == nil {
		g = &gathering{scope(t.workflow), t.strategy().Filters, map[eventRef]*partial{}, map[digest][]*partial{}, map[digest]int64{}}
		p.gatherings[t] = g
		p.writes = append(p.writes, func(r engine.Receipt, ops *store.Ops) {
			ops.ForgetMatches(p.now.UnixMicro(), 4*len(g.changed)*len(g.filters))
			g.write(t.row.ID, r, ops)
		})
	}
	return g
}

func (p *publication) oldestUnder(g *gathering, key digest, f fit) (oldest *partial, _ error) {
	unbroken := true
	for row, err := range p.engine.Store.Matches(key[:], g.passed[key], p.now.UnixMicro()) {
		m := &partial{first: eventRef(row.First), until: row.Until}
		if err != nil {
			return nil, err
		} else if g.changed[m.first] != nil {
			if unbroken {
				g.passed[key] = row.First
			}
			continue
		}
		if err := cbor.Unmarshal(row.Data, m); err != nil {
			return nil, err
		}
		if unbroken = false; m.takes(f) {
			oldest = m
			break
		}
	}
	for _, m := range g.byKey[key] {
		if (oldest == nil || older(m, oldest) < 0) && m.takes(f) {
			oldest = m
		}
	}
	return oldest, nil
}

func (g *gathering) write(trigger string, r engine.Receipt, ops *store.Ops) {
	for _, m := range g.changed {
		first := m.first.resolve(r)
		if m.first > 0 {
			ops.DeleteMatch(g.scope, first)
		}
		var keys [][]byte
		for _, key := range g.openKeys(m) {
			keys = append(keys, key[:])
		}
		if keys == nil {
			continue
		}
		stored := partial{Events: slices.Clone(m.Events), Bound: m.Bound, Depth: m.Depth}
		for i, ref := range m.Events {
			if ref < 0 {
				stored.Events[i] = eventRef(ref.resolve(r))
				ops.HoldEvent(ref.resolve(r), trigger, g.scope, first)
			}
		}
		data, _ := cbor.Marshal(stored) // this type always encodes
		ops.InsertMatch(store.Match{Scope: g.scope, First: first, Until: m.until, Data: data}, keys)
	}
}
