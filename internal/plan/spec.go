package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/client"
)

// maxAncestors bounds a chain of extends.
const maxAncestors = 32

// Specs holds the definitions of custom plans, by name.
type Specs map[string]client.PlanSpec

// Names lists the built-in plans and then the custom ones.
func (specs Specs) Names() []string {
	return append([]string{"standard", "paid", "trial"}, slices.Sorted(maps.Keys(specs))...)
}

// Resolve works out the limits of a built-in plan or of one of these.
func (specs Specs) Resolve(name string) (*Plan, error) {
	chain, base, err := specs.ancestry(name)
	switch {
	case err != nil:
		return nil, err
	case Builtin[base] == nil:
		return nil, noPlan(base, specs.Names())
	case len(chain) == 0:
		return Builtin[base], nil
	}
	p := *Builtin[base]
	p.Name = name
	for _, f := range p.fields() {
		for _, link := range chain {
			if quota, ok := specs[link].Limits[f.name]; ok {
				if !f.set(quota) {
					return nil, fmt.Errorf("the plan %s: %s", link, f.refusal(string(quota)))
				}
				break
			}
		}
	}
	return &p, nil
}

// ancestry follows extends from a plan, up to the first that is not one of these.
func (specs Specs) ancestry(name string) (chain []string, base string, err error) {
	for {
		spec, custom := specs[name]
		switch {
		case !custom:
			return chain, name, nil
		case slices.Contains(chain, name):
			return nil, "", fmt.Errorf("plans cannot extend each other in a circle: %s", strings.Join(append(chain, name), " extends "))
		case len(chain) == maxAncestors:
			return nil, "", fmt.Errorf("the plan %s is at the end of a chain of more than %d custom plans; extend an earlier one", chain[0], maxAncestors)
		}
		chain, name = append(chain, name), cmp.Or(spec.Extends, Standard.Name)
	}
}

func (f field) refusal(text string) string {
	return fmt.Sprintf("%s is %.40q, but must be %s, or null for no limit", f.name, text, f.allowed)
}

func noPlan(name string, known []string) error {
	return fmt.Errorf("there is no plan %.80q; %s", name, advise(name, known))
}
