package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/workflow"
)

// A keyedRule is a rule of one workflow, with a way in which its key was written.
type keyedRule struct{ name, keyText string }

// nameRules gives each concurrency entry of a new version its rule. Versions
// share rules, so that applying one frees no slot. The names are stored, and
// depend only on the versions before it in the order of their ids.
func (s *shelf) nameRules(w *Workflow) {
	entries, earlier := w.Def.Concurrency, s.keyed[w.Name]
	w.Rules = make([]string, len(entries))
	for i, entry := range entries {
		switch {
		case entry.Scope != "" && entry.Key != nil:
			w.Rules[i] = entry.Scope + "#key"
		case entry.Scope != "":
			w.Rules[i] = entry.Scope
		case entry.Key == nil:
			w.Rules[i] = w.Name
		}
	}
	for _, byText := range []bool{true, false} {
		for _, rule := range earlier {
			for i, entry := range entries {
				if w.Rules[i] == "" && (!byText || entry.KeyText == rule.keyText) && !slices.Contains(w.Rules, rule.name) {
					w.Rules[i] = rule.name
				}
			}
		}
	}
	var latest []keyedRule
	for i, entry := range entries {
		// An entry is left over only once every earlier rule is taken.
		for n, name := 2, w.Name+"#key"; w.Rules[i] == ""; n, name = n+1, fmt.Sprintf("%s#key%d", w.Name, n) {
			if !slices.Contains(w.Rules, name) {
				w.Rules[i] = name
			}
		}
		if entry.Scope == "" && entry.Key != nil {
			latest = append(latest, keyedRule{w.Rules[i], entry.KeyText})
		}
	}
	s.keyed[w.Name] = slices.Concat(latest, slices.DeleteFunc(earlier, func(rule keyedRule) bool { return slices.Contains(latest, rule) }))
}

// Rules gives the limit of each of an org's concurrency rules, which is that of
// the newest version that has the rule. Of workflows that share a scope, the
// lowest counts. The map is shared and never changes.
func (c *Catalog) Rules(org int64) map[string]int64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if s := c.orgs[org]; s != nil && s.rules != nil {
		return s.rules()
	}
	return nil
}

func (s *shelf) liveRules() map[string]int64 {
	current, retired := map[string]int64{}, map[string]int64{}
	for _, versions := range s.families {
		limits, seenIn := current, map[string]*Workflow{}
		for _, w := range slices.Backward(versions) {
			for i, rule := range w.Rules {
				if seenIn[rule] == nil || seenIn[rule] == w {
					seenIn[rule] = w
					lower(limits, rule, w.Def.Concurrency[i])
				}
			}
			limits = retired
		}
	}
	maps.Copy(retired, current)
	return retired
}

func lower(limits map[string]int64, rule string, entry workflow.Concurrency) {
	limits[rule] = min(cmp.Or(limits[rule], entry.Limit), entry.Limit)
}
